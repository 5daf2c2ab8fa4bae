#include "scheduler/store/outputs.hpp"

#include "scheduler/store/batches.hpp"
#include "scheduler/store/select.hpp"
#include "scheduler/store/states.hpp"

namespace rota::store {
namespace {

/// PostgreSQL's client holds the whole result of a statement, and an item can be large.
constexpr std::int64_t item_rows_in_query = 256;

ItemResult item_result_from(Fields& row) {
  return {.flow = row.number(),
          .fan_out = row.number(),
          .index = row.number<std::int32_t>(),
          .state = row.number<RunState>(),
          .run = row.number(),
          .item = std::string(row.text()),
          .message = std::string(row.text()),
          .output = std::string(row.text()),
          .output_size = row.number()};
}

/// Adds the pieces that begin within `most_bytes` of the offset, and moves that on. Returns false
/// if the first is missing.
bool append_pieces(Connection& db, RunId flow, RunId run, std::int64_t& offset,
                   std::size_t most_bytes, std::string& text) {
  const std::int64_t from = offset;
  db.query(R"(SELECT start, content FROM outputs
              WHERE flow = $1 AND run = $2 AND start >= $3 AND start < $4 ORDER BY start)",
           {flow, run, from, from + static_cast<std::int64_t>(most_bytes)},
           [&](const sql::Row& row) {
             if (row.integer(0) != offset) return;
             text += row.text(1);
             offset += std::ssize(row.text(1));
           });
  return offset > from;
}

OutputPart read_item_outputs(Connection& db, const StoredOutput& output, OutputCursor at,
                             std::size_t most_bytes) {
  // Reading a row takes as long as copying so much.
  constexpr std::size_t bytes_like_an_item = 32;
  static const std::string condition =
      fmt::format("flow = $1 AND fan_out = $2 AND position >= $3 AND {} ORDER BY position LIMIT {}",
                  state_is(RunState::succeeded), item_rows_in_query);
  OutputPart part;
  std::size_t rows = 0;
  const auto is_full = [&] { return part.text.size() + rows * bytes_like_an_item >= most_bytes; };
  for (bool more = true; more;) {
    const std::vector<ItemResult> items =
        read_rows(db, tables::item_results(), item_result_from, condition,
                  {output.flow, output.source, at.item});
    for (const ItemResult& item : items) {
      if (is_full()) break;
      ++rows;
      const bool has_text = item.output_size > 0 || !item.output.empty();
      if (has_text && at.offset == 0 && (at.given > 0 || !part.text.empty())) part.text += '\n';
      part.text += item.output;
      if (item.output_size > 0 &&
          !append_pieces(db, output.flow, item.run, at.offset, most_bytes, part.text)) {
        return {.is_damaged = true};
      }
      if (at.offset < item.output_size) {
        at.item = item.index;
        break;
      }
      at = {item.index + 1, 0, at.given};
    }
    if (is_full() || at.offset > 0) {
      part.next = {at.item, at.offset, at.given + std::ssize(part.text)};
      return part;
    }
    more = std::ssize(items) == item_rows_in_query;
  }
  // A rerun may have added to it.
  part.is_damaged = at.given + std::ssize(part.text) < output.bytes;
  return part;
}

}  // namespace

const Table& tables::item_results() {
  static const Table table =
      Table::of("item_results",
                "flow fan_out position state run item:text message:text output:text output_size",
                "flow, fan_out, position", "state");
  return table;
}

void add_row(Rows& rows, const ItemResult& result) {
  rows.add({result.flow, result.fan_out, result.index, code_of(result.state), result.run,
            result.item, result.message, result.output, result.output_size});
}

void write_outputs(Database& db, const std::vector<OutputPiece>& pieces) {
  static const Table table =
      Table::of("outputs", "flow run start content:bytes").with("ON CONFLICT DO NOTHING");
  Rows rows(db, table);
  for (const OutputPiece& piece : pieces)
    rows.add({piece.flow, piece.run, piece.offset, piece.text});
  rows.flush();
}

OutputPart read_output(Connection& db, const StoredOutput& output, OutputCursor from,
                       std::size_t most_bytes) {
  if (output.of_items) return read_item_outputs(db, output, from, most_bytes);
  OutputPart part;
  part.is_damaged =
      !append_pieces(db, output.flow, output.source, from.offset, most_bytes, part.text);
  if (!part.is_damaged && from.offset < output.bytes) part.next = from;
  return part;
}

Page<ItemResult> list_unsuccessful_items(Connection& db, RunId flow, RunId fan_out,
                                         const Paging& paging, std::size_t most_bytes) {
  const std::string statement =
      fmt::format(R"(SELECT {} FROM item_results{}
                     WHERE flow = $1 AND fan_out = $2 AND position >= $3 AND {}
                     ORDER BY position LIMIT {})",
                  tables::item_results().column_list(), indexed_by(db, "item_results_unsuccessful"),
                  in_runs_unsuccessful(), item_rows_in_query);
  Page<ItemResult> page;
  std::int64_t from = paging.cursor.empty() ? 0 : read_cursor_number(paging.cursor);
  std::size_t bytes = 0;
  for (std::int64_t found = item_rows_in_query;
       found == item_rows_in_query && page.next_cursor.empty();) {
    found = 0;
    db.query(statement, {flow, fan_out, from}, [&](const sql::Row& row) {
      ++found;
      if (page.items.size() == paging.limit || bytes >= most_bytes)
        return void(page.next_cursor = std::to_string(from));
      Fields fields(row);
      const ItemResult& item = page.items.emplace_back(item_result_from(fields));
      bytes += bytes_of_item_row + item.item.size() + item.message.size();
      from = item.index + 1;
    });
  }
  return page;
}

ItemAnswer answer_item_read(Connection& db, const ItemRead& read) {
  if (read.list) return {read.fire, read_output(db, *read.list, read.from, read.most_bytes)};
  const Paging paging{read.most_bytes, std::to_string(read.from.item)};
  return {read.fire,
          {},
          list_unsuccessful_items(db, read.flow, read.fan_out, paging, read.most_bytes).items};
}

}  // namespace rota::store
