#include "scheduler/xxl_job/source.hpp"

#include <fmt/core.h>
#include <mysql.h>

#include <boost/url/parse.hpp>
#include <memory>

namespace rota::xxl_job {
namespace {

/// `executor_param` becomes `executorParam`.
std::string console_name(std::string_view column) {
  if (column == "child_jobid") return "childJobId";
  std::string name;
  for (std::size_t i = 0; i < column.size(); ++i) {
    const bool starts_word = i > 0 && column[i - 1] == '_';
    if (column[i] != '_')
      name += starts_word ? static_cast<char>(std::toupper(column[i])) : column[i];
  }
  return name;
}

class Database {
 public:
  Database(std::string_view text, const std::string& password) {
    if (text.starts_with("jdbc:")) text.remove_prefix(5);
    const auto url = boost::urls::parse_uri(text);
    if (!url || (url->scheme() != "mysql" && url->scheme() != "mariadb") ||
        url->encoded_host().empty() || url->segments().size() != 1 || url->has_fragment()) {
      throw Error(Cause::invalid,
                  "--from must look like mysql://USER@HOST:3306/DATABASE; give the password in "
                  "ROTA_SOURCE_PASSWORD, or percent-encode it");
    }
    const std::string database = url->segments().front();
    place_ = fmt::format("{}/{}", std::string(url->encoded_host_and_port()), database);
    std::map<std::string, std::string> settings{{"user", url->user()}, {"password", password}};
    if (url->has_password()) settings["password"] = url->password();
    for (const auto& parameter : url->params()) settings[parameter.key] = parameter.value;

    set_options(settings["sslCa"], settings["useSSL"] == "true");
    if (mysql_real_connect(handle_.get(), url->host_address().c_str(), settings["user"].c_str(),
                           settings["password"].c_str(), database.c_str(), url->port_number(),
                           nullptr, 0) == nullptr) {
      fail();
    }
  }

  std::vector<Form> query(const char* statement) const {
    if (mysql_query(handle_.get(), statement) != 0) fail();
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result(
        mysql_store_result(handle_.get()), mysql_free_result);
    if (mysql_errno(handle_.get()) != 0) fail();
    std::vector<Form> rows;
    while (char* const* cells = result ? mysql_fetch_row(result.get()) : nullptr) {
      const unsigned long* lengths = mysql_fetch_lengths(result.get());
      Form& row = rows.emplace_back();
      for (unsigned i = 0; i < mysql_num_fields(result.get()); ++i) {
        if (cells[i] == nullptr) continue;
        row.values.emplace(console_name(mysql_fetch_field_direct(result.get(), i)->name),
                           std::string(cells[i], lengths[i]));
      }
    }
    return rows;
  }

 private:
  void set_options(const std::string& ca_file, bool use_tls) const {
    const auto set = [&](mysql_option option, const void* value) {
      mysql_options(handle_.get(), option, value);
    };
    const unsigned tcp = MYSQL_PROTOCOL_TCP;
    const unsigned connect_seconds = 10;
    const unsigned read_seconds = 120;
    const unsigned off = 0;
    const my_bool on = 1;
    set(MYSQL_OPT_PROTOCOL, &tcp);
    set(MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
    set(MYSQL_OPT_READ_TIMEOUT, &read_seconds);
    set(MYSQL_OPT_LOCAL_INFILE, &off);  // Otherwise the server may ask for this host's files.
    set(MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (!ca_file.empty()) set(MYSQL_OPT_SSL_CA, ca_file.c_str());
    if (use_tls || !ca_file.empty()) {
      set(MYSQL_OPT_SSL_ENFORCE, &on);
      set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &on);
    }
  }

  [[noreturn]] void fail() const {
    throw Error(Cause::unavailable, fmt::format("cannot read the XXL-JOB database at {}: {}",
                                                place_, mysql_error(handle_.get())));
  }

  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_{mysql_init(nullptr), mysql_close};
  std::string place_;
};

/// Before 3.5, several groups may have one app name. Those with the same executors become one.
/// Registrations go by the plain name, so a group with a fixed list gives way.
void name_groups(std::map<std::int64_t, SourceGroup>& groups) {
  std::map<std::string, const SourceGroup*> holders;
  for (const auto& [id, group] : groups) {
    if (group.addresses.empty()) holders.emplace(group.app, &group);
  }
  for (auto& [id, group] : groups) {
    const SourceGroup& holder = *holders.emplace(group.app, &group).first->second;
    group.name =
        holder.addresses == group.addresses ? group.app : fmt::format("{}-{}", group.app, id);
  }
}

}  // namespace

Source read_source(const std::string& url, const std::string& password) {
  const Database database(url, password);
  database.query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  Source source;
  for (const Form& row : database.query("SELECT * FROM xxl_job_group")) {
    SourceGroup& group = source.groups[row.id("id")];
    group.app = row.word("appName");
    group.title = row.word(row.has("title") ? "title" : "name");
    group.token = row.word("accessToken");
    if (row.number("addressType", 0) != 0) group.addresses = row.list("addressList");
  }
  name_groups(source.groups);
  for (Form& row : database.query("SELECT * FROM xxl_job_info")) {
    row.values.emplace("jobDesc", row.text("name"));
    const std::int64_t id = row.id("id");
    source.jobs.emplace(id, std::move(row));
  }
  // The counter remembers the ids of logs that have been cleared.
  for (const Form& row :
       database.query("SELECT MAX(id) AS id FROM xxl_job_log UNION ALL SELECT auto_increment FROM "
                      "information_schema.tables WHERE table_schema = DATABASE() AND table_name = "
                      "'xxl_job_log'")) {
    source.highest_log_id = std::max(source.highest_log_id, row.number("id", 0));
  }
  return source;
}

}  // namespace rota::xxl_job
