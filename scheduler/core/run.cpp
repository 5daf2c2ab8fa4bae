#include "scheduler/core/run.hpp"

namespace rota {

Inputs Inputs::of(const TextMap& texts) {
  Inputs inputs;
  Values values;
  for (const auto& [name, text] : texts) {
    inputs.bytes += std::ssize(name) + std::ssize(text);
    values.emplace_back(name, std::make_shared<const std::string>(text));
  }
  inputs.values = std::make_shared<const Values>(std::move(values));
  return inputs;
}

TextMap Inputs::texts() const {
  TextMap texts;
  if (!values) return texts;
  for (const auto& [name, text] : *values) texts.emplace_back(name, *text);
  return texts;
}

bool Inputs::operator==(const Inputs& other) const {
  return flow == other.flow && step == other.step && (flow != 0 || texts() == other.texts());
}

std::size_t rows_to_store(const Run& run) {
  if (!run.details.edited()) return 1;
  const RunDetails& details = *run.details;
  constexpr std::size_t bytes_of_executor_id = 32;
  const std::size_t bytes = (details.params ? details.params->size() : 0) +
                            (details.item ? details.item->size() : 0) +
                            bytes_of_executor_id * details.executors.size();
  return 1 + bytes / bytes_like_a_row;
}

Phrase cancelled_by(std::string_view actor) {
  return {"cancelled_by", "Cancelled by {actor}", actor};
}

Phrase waits_for_earlier_run() {
  return {"waits_for_run", "Waiting for an earlier run of the job to end"};
}

Phrase waits_for_earlier_flows() {
  return {"backlog_waits_for_flows", "Waiting for some of the job's earlier flows to end"};
}

Phrase waits_for_maintenance() {
  return {"waits_for_maintenance", "Waiting for the end of the group's maintenance"};
}

Phrase waits_for_resumption() { return {"backlog_paused", "Waiting for the job to be resumed"}; }

Phrase message_of(const Run& run) {
  Phrase message = Phrase::verbatim(run.message);
  message.code = run.details->message_code;
  message.arguments = run.details->message_arguments;
  return message;
}

void set_message(Run& run, Phrase message) {
  run.message = std::move(message.text);
  if (message.code.empty() && run.details->message_code.empty()) return;
  RunDetails& details = run.details.edit();
  details.message_code = std::move(message.code);
  details.message_arguments = std::move(message.arguments);
  if (details == RunDetails{}) run.details = {};
}

}  // namespace rota
