#include "scheduler/store/postgres.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "common/error.hpp"
#include "scheduler/store/postgres_values.hpp"

namespace rota::store {
namespace {

// Plans are made once, often while the tables are still small, so they are kept off table scans.
// The search path is narrowed to the schema that has the installation, if one has: by default, a
// schema that is later named after the role would come before it.
constexpr const char* session_settings = R"(
  SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off; SET bytea_output = hex;
  SET lock_timeout = '1s'; SET idle_in_transaction_session_timeout = '60s';
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off';
  SELECT set_config('search_path', quote_ident(name), false) FROM (
    SELECT name FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (name, place)
      JOIN pg_attribute ON attrelid = to_regclass(quote_ident(name) || '.installation')
    WHERE attname = 'peer_secret' ORDER BY place LIMIT 1) AS home)";

/// For libpq. The URL overrides what comes before it.
struct ConnectionOptions {
  ConnectionOptions(const std::string& url, bool needs_primary)
      : values{"2",         "5000", "2", "1", "rota", needs_primary ? "read-write" : "any",
               url.c_str(), "UTF8"} {}

  static constexpr std::array<const char*, 9> names{
      "connect_timeout",           "tcp_user_timeout",     "keepalives_idle", "keepalives_interval",
      "fallback_application_name", "target_session_attrs", "dbname",          "client_encoding"};
  std::array<const char*, 9> values;
};

std::string_view field_of(const PGresult* result, int field) {
  const char* text = PQresultErrorField(result, field);
  return text ? text : "";
}

/// As the server last reported, which costs no round trip.
bool is_read_only(const PGconn* connection) {
  return std::ranges::any_of(std::array{"in_hot_standby", "default_transaction_read_only"},
                             [&](const char* name) {
                               const char* value = PQparameterStatus(connection, name);
                               return value && std::string_view(value) == "on";
                             });
}

class PostgresRow final : public sql::Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  bool is_null(int column) const override { return PQgetisnull(result_, row_, column) != 0; }
  std::int64_t integer(int column) const override {
    const char* digits = PQgetvalue(result_, row_, column);
    return *digits == 't' ? 1 : std::strtoll(digits, nullptr, 10);
  }
  std::string_view text(int column) const override {
    const char* value = PQgetvalue(result_, row_, column);
    auto size = static_cast<std::size_t>(PQgetlength(result_, row_, column));
    if (PQftype(result_, column) != wire::type_of(ColumnType::bytes).element) return {value, size};
    unsigned char* bytes = PQunescapeBytea(reinterpret_cast<const unsigned char*>(value), &size);
    if (!bytes) throw std::bad_alloc();
    decoded_.emplace_back(bytes, PQfreemem);
    return {reinterpret_cast<const char*>(bytes), size};
  }

 private:
  const PGresult* result_;
  int row_;
  mutable std::vector<std::unique_ptr<void, void (*)(void*)>> decoded_;
};

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

/// libpq's own complaints about a URL quote parts of it, which may be parts of the password.
void check_url(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parts(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool usable = parts && (url.starts_with("postgresql://") || url.starts_with("postgres://"));
  for (const PQconninfoOption* part = parts.get(); usable && part->keyword; ++part) {
    const std::string_view name = part->keyword;
    const bool shown = name == "host" || name == "port" || name == "dbname";
    usable = !shown || !part->val || std::string_view(part->val).find('@') == std::string::npos;
  }
  if (usable) return;
  throw Error(Cause::invalid,
              "must look like postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or % in the "
              "password percent-encoded",
              "database");
}

/// Makes rows of one array for each column.
std::string select_arrays(const Table& table) {
  std::string select = "SELECT unnest($1)";
  for (std::size_t i = 2; i <= table.columns.size(); ++i) select += fmt::format(", unnest(${})", i);
  return select;
}

Error error_of(const PGresult* result, bool held_back) {
  const std::string_view code = field_of(result, PG_DIAG_SQLSTATE);
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string_view state = held_back ? "" : code;
  const std::string reason = first_line(primary ? primary : PQresultErrorMessage(result));
  constexpr std::string_view not_permitted = "42501";
  // A prepared statement of another session is there, or one of this session is not.
  if (code == "42P05" || code == "26000") return pooler_error();
  if (code == "XX001" || code == "XX002") return damage_error(reason);
  if (state.starts_with("23")) return data_refused(Cause::conflict, reason);
  if (state.starts_with("22")) return data_refused(Cause::invalid, reason);
  if (state.starts_with("54")) return data_refused(Cause::too_large, reason);
  if (state.starts_with("21") || state == "25P02" ||
      (state.starts_with("42") && state != not_permitted)) {
    return {Cause::internal, Phrase("postgres_refused_statement",
                                    "PostgreSQL refused a statement: {reason}", reason)};
  }
  return {Cause::unavailable,
          Phrase("postgres_unavailable", "cannot use the PostgreSQL database: {reason}", reason)};
}

}  // namespace

Error pooler_error() {
  return {Cause::unavailable,
          Phrase("postgres_pooled",
                 "a pooler in transaction or statement mode, such as PgBouncer, is in front of "
                 "PostgreSQL, and Rota needs sessions of its own: connect directly")};
}

struct Postgres::Arguments {
  explicit Arguments(std::span<const sql::Parameter> parameters) {
    for (const sql::Value& value : parameters) {
      if (std::holds_alternative<std::nullptr_t>(value)) {
        add(InvalidOid, std::nullopt);  // The server infers its type.
      } else {
        const bool number = std::holds_alternative<std::int64_t>(value);
        add(wire::type_of(number ? ColumnType::integer : ColumnType::text).element,
            wire::encode(value));
      }
    }
  }

  /// An array for each column.
  Arguments(const Table& table, std::span<const sql::Parameter> rows) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      add(wire::type_of(table.columns[i].type).array, wire::encode_column(table, i, rows));
    }
  }

  void add(Oid type, std::optional<std::string> value) {
    types.push_back(type);
    values.push_back(std::move(value));
  }

  std::vector<Oid> types;
  std::vector<std::optional<std::string>> values;
};

void Postgres::Close::operator()(pg_conn* connection) const { PQfinish(connection); }
void Postgres::Close::operator()(pg_result* result) const { PQclear(result); }

Postgres::Postgres(std::string url, Duration patience, std::function<bool()> give_up)
    : url_(std::move(url)), patience_(patience), give_up_(std::move(give_up)) {
  check_url(url_);
}

void Postgres::drop(const std::string& reason) {
  const Phrase message = Phrase(
      "postgres_unreachable", "cannot reach the PostgreSQL database: {reason}", first_line(reason));
  connection_.reset();
  throw Error(Cause::unavailable, message);
}

void Postgres::connect() {
  const ConnectionOptions options(url_, needs_primary_);
  prepared_.clear();
  awaited_.clear();
  connection_.reset(PQconnectdbParams(options.names.data(), options.values.data(), 1));
  PGconn* connection = connection_.get();
  if (PQstatus(connection) != CONNECTION_OK) drop(PQerrorMessage(connection));
  unreplicated_ = false;
  PQsetNoticeReceiver(
      connection,
      [](void* unreplicated, const PGresult* notice) {
        // This warning has no code of its own.
        if (field_of(notice, PG_DIAG_SOURCE_FUNCTION) == "SyncRepWaitForLSN" &&
            field_of(notice, PG_DIAG_SEVERITY_NONLOCALIZED) == "WARNING") {
          *static_cast<bool*>(unreplicated) = true;
        }
      },
      &unreplicated_);
  PQsetnonblocking(connection, 1);
  if (PQsendQuery(connection, session_settings) == 0) drop(PQerrorMessage(connection));
  while (const Result result = next_result()) {
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) drop(PQresultErrorMessage(result.get()));
  }
  PQenterPipelineMode(connection);
}

std::string Postgres::address() {
  ensure_connected();
  const PGconn* connection = connection_.get();
  return fmt::format("postgresql://{}:{}/{}", PQhost(connection), PQport(connection),
                     PQdb(connection));
}

bool Postgres::is_server_away() const {
  const ConnectionOptions options(url_, false);
  const PGPing answer = PQpingParams(options.names.data(), options.values.data(), 1);
  return answer == PQPING_NO_RESPONSE || answer == PQPING_REJECT;
}

void Postgres::ensure_connected() {
  if (in_transaction_) {
    if (!connection_) drop("the connection was lost");
    return;
  }
  if (connection_ && !awaited_.empty()) return;
  // An idle connection has something to read only when the server has closed it.
  pollfd socket{connection_ ? PQsocket(connection_.get()) : -1, POLLIN, 0};
  if (socket.fd < 0 || poll(&socket, 1, 0) != 0 || prepared_.size() > max_prepared_statements) {
    connect();
  }
}

void Postgres::send(std::string_view statement, const Arguments& arguments) {
  ensure_connected();
  PGconn* connection = connection_.get();
  const int count = static_cast<int>(arguments.types.size());
  std::string key(statement);
  key.append(reinterpret_cast<const char*>(arguments.types.data()), count * sizeof(Oid));
  std::string& name = prepared_[key];
  if (name.empty()) {
    name = fmt::format("rota_{}", ++names_used_);
    if (PQsendPrepare(connection, name.c_str(), std::string(statement).c_str(), count,
                      arguments.types.data()) == 0) {
      drop(PQerrorMessage(connection));
    }
    awaited_.push_back(std::move(key));
  }
  std::vector<const char*> values;
  std::vector<int> sizes;
  for (const auto& value : arguments.values) {
    values.push_back(value ? value->data() : nullptr);
    sizes.push_back(value ? static_cast<int>(value->size()) : 0);
  }
  const std::vector<int> binary(count, 1);
  if (PQsendQueryPrepared(connection, name.c_str(), count, values.data(), sizes.data(),
                          binary.data(), 0) == 0) {
    drop(PQerrorMessage(connection));
  }
  awaited_.emplace_back();
}

Postgres::Result Postgres::next_result() {
  constexpr Duration slice = 100ms;
  PGconn* connection = connection_.get();
  for (Duration silence{};;) {
    const int unsent = PQflush(connection);
    if (unsent < 0) drop(PQerrorMessage(connection));
    if (PQisBusy(connection) == 0) return Result(PQgetResult(connection));
    pollfd socket{PQsocket(connection), static_cast<short>(unsent ? POLLIN | POLLOUT : POLLIN), 0};
    if (poll(&socket, 1, static_cast<int>(slice.count())) > 0) {
      if (PQconsumeInput(connection) == 0) drop(PQerrorMessage(connection));
      silence = {};
    } else if ((silence += slice) >= patience_ || (give_up_ && give_up_())) {
      drop("it does not answer");
    }
  }
}

Postgres::Result Postgres::collect(bool last_is_wanted) {
  if (PQpipelineSync(connection_.get()) == 0) drop(PQerrorMessage(connection_.get()));
  const std::vector<std::string> awaited = std::exchange(awaited_, {});
  auto statements_left = std::count(awaited.begin(), awaited.end(), "");
  std::optional<Error> failure;
  bool write_refused = false;
  Result result;
  for (const std::string& prepares : awaited) {
    result = next_result();
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      if (!failure) failure = error_of(result.get(), statements_left > 1 || !last_is_wanted);
      write_refused |= field_of(result.get(), PG_DIAG_SQLSTATE) == "25006";
      prepared_.erase(prepares);
    }
    if (prepares.empty()) --statements_left;
    next_result();  // The null that ends a statement's results.
  }
  if (PQresultStatus(next_result().get()) != PGRES_PIPELINE_SYNC) {
    drop(PQerrorMessage(connection_.get()));
  }
  if (unreplicated_) drop("the wait for its synchronous standby was cancelled");
  if (needs_primary_ && (write_refused || is_read_only(connection_.get()))) {
    drop("the server is read-only");
  }
  if (failure) throw Error(*failure);
  return result;
}

std::int64_t Postgres::run(std::string_view statement, std::span<const sql::Parameter> parameters,
                           const sql::RowVisitor& visit) {
  send(statement, Arguments(parameters));
  const Result result = collect(true);
  const std::string_view outcome = PQcmdStatus(result.get());
  if (statement == "COMMIT" && outcome != "COMMIT") {
    throw Error(Cause::internal, Phrase("transaction_rolled_back",
                                        "PostgreSQL rolled the transaction back after an error"));
  }
  for (int row = 0; visit && row < PQntuples(result.get()); ++row) {
    visit(PostgresRow(result.get(), row));
  }
  return outcome.starts_with("SELECT") ? 0 : std::strtoll(PQcmdTuples(result.get()), nullptr, 10);
}

void Postgres::post(std::string_view statement, std::initializer_list<sql::Parameter> values) {
  send(statement, Arguments(std::span(values.begin(), values.size())));
  collect_if_many();
}

void Postgres::put(const Table& table, std::span<const sql::Parameter> values) {
  send(fmt::format("INSERT INTO {} ({}) {} {}", table.name, table.column_list(),
                   select_arrays(table), table.on_conflict),
       Arguments(table, values));
  collect_if_many();
}

void Postgres::erase(const Table& table, std::span<const sql::Parameter> values) {
  // A join could be planned as a walk of the whole index. This looks up each row.
  std::string given;
  for (const Column& column : table.columns)
    given += (given.empty() ? "given." : ", given.") + column.name;
  send(fmt::format(R"(DELETE FROM {0} WHERE ctid = ANY (ARRAY(
                        SELECT (SELECT ctid FROM {0} WHERE ({1}) = ({2})) FROM ({3}) AS given ({1}))))",
                   table.name, table.column_list(), given, select_arrays(table)),
       Arguments(table, values));
  collect_if_many();
}

void Postgres::collect_if_many() {
  // What the server has yet to take waits in memory.
  if (!holds_back_ || awaited_.size() >= 64) collect(!holds_back_);
}

bool Postgres::aborted() const {
  return !connection_ || PQtransactionStatus(connection_.get()) == PQTRANS_INERROR;
}

void Postgres::begin(Access access) {
  post(access == Access::read ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN", {});
  in_transaction_ = true;
  if (access == Access::lazy_write) post("SET LOCAL synchronous_commit = off", {});
}

void Postgres::finish() noexcept {
  try {
    if (connection_ && PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) execute("ROLLBACK");
  } catch (const std::exception&) {
    connection_.reset();
  }
  in_transaction_ = false;
}

}  // namespace rota::store
