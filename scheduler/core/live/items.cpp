#include "scheduler/core/live/items.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/fan_outs.hpp"

namespace rota::core {
namespace {

/// For all groups together. Checking this much of the densest list takes about 10 ms.
constexpr std::size_t list_bytes_in_batch = 256 << 10;
/// More is read once less than this is left, which is room for the longest item.
constexpr std::size_t low_list_bytes = 2 * max_item_bytes;

bool is_redoing(const FanOut& record) { return record.redo_from < record.reached; }

void want_items(State& state, LiveFanOut& fan_out) {
  if (!std::exchange(fan_out.reading, true))
    state.wanted_items[fan_out.fire->job->spec().group].push_back(fan_out.id);
}

std::optional<std::string> next_in_list(State& state, LiveFanOut& fan_out) {
  const FanOut& record = fan_out.record();
  ItemList& list = fan_out.list;
  if (fan_out.list_is_damaged)
    throw Error(Cause::invalid, Phrase("list_damaged", "the database has lost a part of it"));
  if (!record.list && !list.has_all_pieces()) list.add(record.list_text, true);
  std::optional<std::string> item = list.next();
  if (!list.has_all_pieces() && (!item || list.unread_bytes() < low_list_bytes))
    want_items(state, fan_out);
  return item;
}

}  // namespace

void find_next_item(State& state, LiveFanOut& fan_out, FanOut& record) {
  if (!record.total) {
    while (next_in_list(state, fan_out)) {
    }
    if (!fan_out.list.is_exhausted()) return;
    record.total = std::exchange(fan_out.list, {}).count();
    fan_out.cursor = {};
  }
  if (is_redoing(record) && fan_out.has_read_all_to_redo) record.redo_from = record.reached;
  if (is_redoing(record)) {
    if (fan_out.to_redo.empty()) return want_items(state, fan_out);
    ItemResult& earlier = fan_out.to_redo.front();
    fan_out.next = {earlier.index, std::move(earlier.item), earlier.state};
    return fan_out.to_redo.pop_front();
  }
  if (record.reached == *record.total) return;
  if (!record.has_list) return void(fan_out.next = {record.reached});
  // After a restart the list is read from its beginning, so that no place in it need be stored.
  while (std::optional<std::string> text = next_in_list(state, fan_out)) {
    if (fan_out.list.count() > record.reached)
      return void(fan_out.next = {record.reached, std::move(*text)});
  }
  if (fan_out.list.is_exhausted())
    throw Error(Cause::invalid, Phrase("list_changed", "it has changed since it was counted"));
}

std::size_t bytes_to_buffer(const FanOut& record) {
  const std::size_t whole = record.list ? record.list->bytes : 2 * record.list_text.size();
  return std::min(whole, low_list_bytes + list_bytes_in_batch);
}

void move_item_reads_to_batch(State& state) {
  const std::size_t groups = state.wanted_items.size();
  for (auto group = state.wanted_items.begin(); group != state.wanted_items.end();) {
    std::deque<RunId>& wanted = group->second;
    for (std::size_t left = list_bytes_in_batch / groups + 1; left > 0 && !wanted.empty();
         wanted.pop_front()) {
      const auto found = state.fan_outs.find(wanted.front());
      if (found == state.fan_outs.end()) continue;
      const LiveFanOut& fan_out = found->second;
      const FanOut& record = fan_out.record();
      ItemRead read{fan_out.id, fan_out.step().flow, record.id, record.list, fan_out.cursor, left};
      if (is_redoing(record))
        read = {read.fire, read.flow, record.id, {}, {record.redo_from}, left};
      const std::int64_t at_most =
          read.list ? read.list->bytes : bytes_of_item_row * record.reached;
      left -= std::min<std::size_t>(left, at_most + bytes_like_a_row);
      state.batch.questions.items.push_back(read);
    }
    group = wanted.empty() ? state.wanted_items.erase(group) : std::next(group);
  }
}

void take_item_answer(State& state, ItemAnswer answer) {
  const auto found = state.fan_outs.find(answer.fire);
  if (found == state.fan_outs.end()) return;
  LiveFanOut& fan_out = found->second;
  fan_out.reading = false;
  mark_for_items(state, fan_out);
  if (is_redoing(fan_out.record())) {
    fan_out.has_read_all_to_redo = answer.unsuccessful.empty();
    return void(std::ranges::move(answer.unsuccessful, std::back_inserter(fan_out.to_redo)));
  }
  fan_out.list_is_damaged = answer.part.is_damaged;
  fan_out.list.add(answer.part.text, !answer.part.next);
  fan_out.cursor = answer.part.next.value_or(OutputCursor());
}

}  // namespace rota::core
