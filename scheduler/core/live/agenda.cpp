#include "scheduler/core/live/agenda.hpp"

#include "common/error.hpp"
#include "scheduler/core/live/dispatch.hpp"
#include "scheduler/core/live/fires.hpp"
#include "scheduler/core/live/flows.hpp"

namespace rota::core {
namespace {

template <class T>
T& take_last(std::vector<T*>& items) {
  T& item = *items.back();
  items.pop_back();
  item.on_agenda = false;
  return item;
}

}  // namespace

// The order is one of fairness: runs that already wait for a slot go before new fires.
void settle(State& state) try {
  Agenda& agenda = state.agenda;
  for (;;) {
    if (!agenda.groups.empty()) {
      reroute(state, take_last(agenda.groups));
    } else if (!agenda.executors.empty()) {
      refill(state, take_last(agenda.executors));
    } else if (!agenda.jobs.empty()) {
      LiveJob* job = state.find_job(agenda.jobs.front());
      agenda.jobs.pop_front();
      if (job == nullptr) continue;
      job->on_agenda = false;
      if (job->set_aside) continue;
      place_all(state, job->blocked);
      admit_fires(state, *job);
    } else if (!agenda.steps.empty()) {
      const auto [flow, position] = agenda.steps.front();
      agenda.steps.pop_front();
      take_step(state, flow, position);
    } else {
      state.job_in_hand = 0;
      return;
    }
  }
} catch (const Error& error) {
  // Callers take an Error to mean that nothing has changed.
  throw std::logic_error(error.what());
}

}  // namespace rota::core
