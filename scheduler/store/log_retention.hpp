#pragma once

#include <limits>
#include <unordered_map>

#include "scheduler/store/usage.hpp"

namespace rota::store {

/// Removes logs of the groups that have more than their share.
///
/// A search goes up the run ids and removes whole logs, but spares those of open runs and of each
/// job's latest failure. If only such logs are left, the longest lose their beginnings. Groups
/// search together, in rounds, as they do for runs. Where each has got to is kept in memory only.
class LogPruner {
 public:
  LogPruner(Database& db, Removal remove) : db_(db), remove_(std::move(remove)) {}

  /// After each commit.
  void note(const Batch& batch);
  /// At the start of an epoch, since another leader may have written meanwhile.
  void forget() { searches_.clear(); }
  /// Removes about `quota` bytes at most, and returns whether more is waiting.
  bool step(ByGroup<std::int64_t> excess, std::int64_t quota, Tick now);

 private:
  struct Chunk {
    RunId run = 0;
    std::int64_t start = 0;
    std::int64_t size = 0;
  };
  struct Owner {
    std::string group;
    bool spared = false;
    std::int64_t log_size = 0;
  };
  /// What is stored of a log that was spared.
  struct Spared {
    RunId run = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    /// Judged by its first chunks.
    std::int64_t usual_chunk = 0;
  };
  struct Search {
    /// The group has no log up to this id.
    RunId none_up_to = 0;
    /// It had only spared logs up to this one.
    RunId passed = 0;
    /// Where a run has closed since the round began.
    RunId go_back_to = std::numeric_limits<RunId>::max();
    /// Nothing says when a failure stops being the latest, so it starts over now and then.
    Tick next_start_over;
    Tick rests_until;
    bool in_round = false;
    /// The round began at `none_up_to`, so `spared` misses nothing.
    bool from_start = false;
    std::vector<Spared> spared;
    /// Once it is set, the logs in `spared` are being cut to this length.
    std::int64_t cut_to = 0;
  };
  /// The chunks to delete, and what that frees.
  struct Doomed {
    std::vector<sql::Parameter> keys;
    ByGroup<std::int64_t> bytes;
  };

  void begin_round();
  /// Reads on from the lowest search in the round.
  void search_on();
  /// Returns false if the rest of this log has to wait for the next step.
  bool consider(std::span<const Chunk> log, const Owner& owner, Doomed& doomed);
  static void pass_to(RunId run, Search& search);
  void end_search(const std::string& group, Search& search);
  void cut_spared(const std::string& group, Search& search);
  std::vector<Chunk> read_chunks(std::string_view condition,
                                 std::initializer_list<sql::Parameter> values);
  std::unordered_map<RunId, Owner> owners_of(const std::vector<Chunk>& chunks);
  void doom(const Chunk& chunk, const std::string& group, Doomed& doomed);
  void remove(const Doomed& doomed);

  Database& db_;
  Removal remove_;
  ByGroup<Search> searches_;
  // Of the step in hand.
  ByGroup<std::int64_t> excess_;
  std::int64_t quota_ = 0;
  Tick now_;
  bool starts_over_ = false;
};

}  // namespace rota::store
