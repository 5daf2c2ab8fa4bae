#include "scheduler/core/live/agenda.hpp"

#include "common/error.hpp"
#include "common/match.hpp"
#include "scheduler/core/live/admission.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fan_outs.hpp"
#include "scheduler/core/live/flows.hpp"
#include "scheduler/core/live/pools.hpp"

namespace rota::core {
namespace {

template <class T>
T& take_last(std::vector<T*>& items) {
  T& item = *items.back();
  items.pop_back();
  item.on_agenda = false;
  return item;
}

bool goes_later(const Move& a, const Move& b) { return a.rank > b.rank; }

void offer(State& state, const Move& move) {
  state.agenda.moves.push_back(move);
  std::ranges::push_heap(state.agenda.moves, goes_later);
}

/// What a mover has next can change while it waits for its turn, so it is ranked again then.
/// Returns false, having put it back, if another should now go first.
bool has_its_turn(State& state, const Move& move) {
  const std::vector<Move>& others = state.agenda.moves;
  if (others.empty() || !goes_later(move, others.front())) return true;
  offer(state, move);
  return false;
}

void offer_job(State& state, LiveJob& job) {
  if (const std::optional<Rank> rank = next_admission(state, job))
    offer(state, {*rank, job.job.id});
}

void offer_slots(State& state, const FreeSlots& slots) {
  if (const LiveRun* next = next_for(slots)) offer(state, {next->rank, slots});
}

void offer_pool(State& state, LivePool& pool) {
  if (const LiveRun* next = next_in_pool(state, pool)) offer(state, {next->rank, &pool});
}

void offer_item(State& state, RunId id) {
  LiveFanOut* fan_out = state.find_fan_out(id);
  if (fan_out == nullptr) return;
  fan_out->on_agenda = false;
  state.job_in_hand = fan_out->fire->job->job.id;
  if (!fan_out->fire->job->set_aside) prepare_items(state, *fan_out);
  fan_out = state.find_fan_out(id);
  if (const auto rank = fan_out != nullptr ? next_item_rank(state, *fan_out) : std::nullopt)
    offer(state, {*rank, NextItem{id}});
}

void make_best_move(State& state) {
  std::vector<Move>& moves = state.agenda.moves;
  std::ranges::pop_heap(moves, goes_later);
  const auto mover = moves.back().mover;
  moves.pop_back();
  match(
      mover,
      [&](JobId id) {
        LiveJob& job = state.jobs.at(id);
        state.job_in_hand = id;
        const std::optional<Rank> rank = next_admission(state, job);
        if (!rank || !has_its_turn(state, {*rank, id})) return;
        admit_next(state, job);
        if (job.backlog || !job.queued.empty()) mark_for_admission(state, job);
      },
      [&](FreeSlots slots) {
        LiveRun* next = next_for(slots);
        if (next == nullptr || !has_its_turn(state, {next->rank, slots})) return;
        // A run that still cannot go joins a line again, and must then be passed over.
        slots.after = next->rank;
        place(state, *next);
        offer_slots(state, slots);
      },
      [&](LivePool* pool) {
        LiveRun* next = next_in_pool(state, *pool);
        if (next != nullptr && has_its_turn(state, {next->rank, pool})) place(state, *next);
      },
      [&](NextItem item) {
        LiveFanOut* fan_out = state.find_fan_out(item.fan_out);
        const auto rank = fan_out != nullptr ? next_item_rank(state, *fan_out) : std::nullopt;
        if (rank && has_its_turn(state, {*rank, item})) start_next_item(state, *fan_out);
      });
}

/// Returns false if there was nothing.
bool do_next_item(State& state) {
  Agenda& agenda = state.agenda;
  if (!agenda.groups.empty()) {
    reroute(state, take_last(agenda.groups));
  } else if (!agenda.steps.empty()) {
    const auto [flow, position] = agenda.steps.front();
    agenda.steps.pop_front();
    take_step_in_turn(state, flow, position);
  } else if (!agenda.jobs.empty()) {
    LiveJob* job = state.find_job(state.job_in_hand = agenda.jobs.front());
    agenda.jobs.pop_front();
    if (job == nullptr) return true;
    if (!job->set_aside) prepare_admission(state, *job);
    job->on_agenda = false;
    if (!job->set_aside) offer_job(state, *job);
  } else if (!agenda.executors.empty()) {
    LiveExecutor& executor = take_last(agenda.executors);
    for (const SlotKind kind : {process_slot, inline_slot}) offer_slots(state, {&executor, kind});
  } else if (!agenda.pools.empty()) {
    offer_pool(state, take_last(agenda.pools));
  } else if (!agenda.fan_outs.empty()) {
    const RunId fan_out = agenda.fan_outs.back();
    agenda.fan_outs.pop_back();
    offer_item(state, fan_out);
  } else if (!agenda.moves.empty()) {
    make_best_move(state);
  } else if (!agenda.backlogs.empty()) {
    LiveJob* job = state.find_job(state.job_in_hand = agenda.backlogs.back());
    agenda.backlogs.pop_back();
    if (job == nullptr || !job->backlog) return true;
    job->backlog->on_agenda = false;
    review_backlog(state, *job);
  } else {
    return false;
  }
  return true;
}

}  // namespace

// All that could move is gathered before anything does, so that the run of the best rank goes first
// whether it waited in a job's queue, in the backlog, for a slot or for a pool.
void settle(State& state) try {
  while (do_next_item(state)) {
  }
  state.job_in_hand = 0;
} catch (const Error& error) {
  // Callers take an Error to mean that nothing has changed.
  throw std::logic_error(error.what());
}

}  // namespace rota::core
