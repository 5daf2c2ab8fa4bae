#pragma once

// A step with `for_each` or `shards`, and outputs too large for memory, as the core and the store
// exchange them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/protocol.hpp"

#include "scheduler/core/run.hpp"

namespace rota {

/// An output that only the store has: the pieces that a run sent, or the outputs of a fan-out's
/// items with line breaks between them. It lasts as long as its flow.
struct StoredOutput {
  RunId flow = 0;
  /// The run, or FanOut::id.
  RunId source = 0;
  bool of_items = false;
  std::int64_t bytes = 0;

  bool operator==(const StoredOutput&) const = default;
};

/// By the names under which a run gets them.
using StoredInputs = std::map<std::string, StoredOutput>;

/// Where the reading of a StoredOutput goes on.
struct OutputCursor {
  std::int32_t item = 0;
  std::int64_t offset = 0;
  /// How many bytes the earlier items have given.
  std::int64_t given = 0;
};

struct OutputPart {
  std::string text;
  /// Absent at the end.
  std::optional<OutputCursor> next;
  /// The store lacks some of it.
  bool is_damaged = false;
};

struct OutputPiece {
  RunId flow = 0;
  RunId run = 0;
  std::int64_t offset = 0;
  std::string text;
};

/// How far a fan-out has got. Items start in order, so this and its open runs say it all, however
/// many items it has. A rerun goes on with the same one.
struct FanOut {
  /// Of the fire that began it. Zero for a step that has none.
  RunId id = 0;
  /// The latest fire that has worked on it.
  RunId fire = 0;
  /// Absent until its list has been read through.
  std::optional<std::int32_t> total;
  /// Every item before this one has been started at some time.
  std::int32_t reached = 0;
  /// For a rerun: the unsuccessful items from here up to `reached` have yet to start again.
  std::int32_t redo_from = 0;
  /// Of the items that have ended, and have not started again.
  OutcomeCounts counts;
  /// Of the outputs of those that succeeded, each with its line break.
  std::int64_t output_bytes = 0;
  /// False for `shards`. The list is one of the next two, whatever becomes of the step that gave
  /// it.
  bool has_list = false;
  std::optional<StoredOutput> list;
  std::string list_text;
  /// It began during its job's present pause, which therefore does not hold it.
  bool despite_pause = false;
  /// It starts no more items, and the next three say how it ends. Otherwise they are of the first
  /// of the fire's items that ended most severely.
  bool halted = false;
  RunId worst_run = 0;
  RunState worst_state = RunState::succeeded;
  std::string worst_message;

  bool has_too_much_output() const { return std::cmp_greater(output_bytes - 1, max_output_bytes); }
  bool operator==(const FanOut&) const = default;
};

/// How an item ended. One that succeeded at the first go and has no output needs none.
struct ItemResult {
  RunId flow = 0;
  RunId fan_out = 0;
  std::int32_t index = 0;
  RunState state = RunState::succeeded;
  RunId run = 0;
  /// These two are kept unless it succeeded.
  std::string item;
  std::string message;
  std::string output;
  /// In place of `output`: the run has sent so many bytes as pieces.
  std::int64_t output_size = 0;
};

/// Asks for more of a fan-out's work: its list from `from` on, or else its unsuccessful items from
/// the item `from.item` on.
struct ItemRead {
  /// The fire that asks.
  RunId fire = 0;
  RunId flow = 0;
  RunId fan_out = 0;
  std::optional<StoredOutput> list;
  OutputCursor from;
  std::size_t most_bytes = 0;
};

/// What an item's row counts for in ItemRead::most_bytes, beside its text.
inline constexpr std::size_t bytes_of_item_row = 128;

struct ItemAnswer {
  RunId fire = 0;
  OutputPart part;
  /// Empty if none is left.
  std::vector<ItemResult> unsuccessful;
};

}  // namespace rota
