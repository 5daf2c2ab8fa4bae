#include "scheduler/core/live/step_outputs.hpp"

#include <fmt/core.h>

#include "scheduler/core/live/journal.hpp"

namespace rota::core {
namespace {

constexpr std::size_t bytes_in_output_piece = 64 << 10;
// The shards of a broadcast each add a line.
constexpr std::size_t most_output_bytes_in_memory = 16 * small_output_bytes;

void count_stored(LiveFlow& flow, std::size_t bytes) {
  flow.graph.flow.text_bytes += static_cast<std::int64_t>(bytes);
  flow.graph.flow.details.edit().has_stored_parts = true;
}

/// An item's run gets its item in place of the whole list.
template <class Visit>
void each_input(const FlowGraph& graph, std::int32_t position, bool has_item, Visit visit) {
  for (const FlowEdge& edge : graph.shape->at(position).after) {
    const FlowStep& upstream = graph.at(edge.from);
    if (upstream.output_bytes() > 0 && !(has_item && edge.lists_items)) visit(edge, upstream);
  }
}

template <class Visit>
void each_input(const LiveRun& live, Visit visit) {
  const Inputs& inputs = live.run.details->inputs;
  if (inputs.flow == 0 || live.fire == nullptr || live.fire->flow == nullptr) return;
  const FlowGraph& graph = live.fire->flow->graph;
  each_input(graph, inputs.step, live.run.details->item.has_value(),
             [&](const FlowEdge& edge, const FlowStep& upstream) {
               visit(graph.shape->input_name(inputs.step, edge), upstream);
             });
}

}  // namespace

std::size_t max_output_of(const LiveRun& live) {
  const Fire* fire = live.fire;
  if (fire == nullptr || fire->flow == nullptr || live.run.route == Route::broadcast)
    return small_output_bytes;
  const FlowNode& node = fire->flow->graph.shape->at(fire->step);
  // Every response is an output, and most are of no use to anyone.
  const bool is_http = kind_of(fire->job->spec().task) == TaskKind::http;
  return (is_http ? node.lists_items : !node.dependants.empty()) ? max_output_bytes
                                                                 : small_output_bytes;
}

void append_output(State& state, LiveRun& live, const OutputChunk& chunk) {
  const std::int64_t received = live.run.details->output_received;
  const std::int64_t end = chunk.offset + std::ssize(chunk.text);
  const bool may_yet_end = live.run.state == RunState::running || live.run.state == RunState::lost;
  if (!may_yet_end || live.fire == nullptr || live.fire->flow == nullptr ||
      chunk.offset > received || end <= received || std::cmp_greater(end, max_output_bytes) ||
      live.fire->flow->graph.shape->at(live.fire->step).dependants.empty()) {
    return;
  }
  std::string_view text = std::string_view(chunk.text).substr(received - chunk.offset);
  if (continues_character(text.front())) return;
  LiveFlow& flow = *live.fire->flow;
  count_stored(flow, text.size());
  state.batch.flows.push_back(flow.graph.flow);
  while (!text.empty()) {
    const std::string_view piece = utf8_prefix(text, bytes_in_output_piece);
    state.batch.outputs.push_back(
        {live.run.flow, live.run.id, end - std::ssize(text), std::string(piece)});
    text.remove_prefix(piece.size());
  }
  live.run.details.edit().output_received = end;
  touch(state, live);
}

void take_output(State& state, LiveRun& live, Result& result) {
  if (result.output.size() > small_output_bytes && max_output_of(live) > small_output_bytes) {
    result.output_size = std::ssize(result.output);
    append_output(state, live, {live.run.id, 0, std::exchange(result.output, {})});
  }
  if (result.output_size == 0) {
    if (!result.output.empty())
      live.run.details.edit().output = utf8_prefix(result.output, small_output_bytes);
  } else if (result.output_size == live.run.details->output_received) {
    live.run.details.edit().output_size = result.output_size;
  } else if (live.fire != nullptr && result.outcome == Outcome::succeeded) {
    result.outcome = Outcome::failed;
    result.message = fmt::format("only {} of the {} bytes of its output arrived",
                                 live.run.details->output_received, result.output_size);
  }
}

StepOutput output_of_fire(State& state, Fire& fire, std::span<const Run* const> deciding) {
  const Run& first = *deciding.front();
  if (first.details->output_size > 0)
    return {.stored = StoredOutput{first.flow, first.id, false, first.details->output_size}};
  std::string text;
  for (const Run* run : deciding) {
    const std::string& part = run->details->output;
    if (!part.empty()) text.append(text.empty() ? "" : "\n").append(part);
  }
  if (text.size() <= most_output_bytes_in_memory) return {std::move(text)};
  for (const Run* run : deciding) {
    store_item(state, *fire.flow,
               {.flow = run->flow,
                .fan_out = run->fire,
                .index = run->shard_index,
                .run = run->id,
                .output = run->details->output});
  }
  state.batch.flows.push_back(fire.flow->graph.flow);
  return {.stored = StoredOutput{first.flow, first.fire, true, std::ssize(text)}};
}

void store_item(State& state, LiveFlow& flow, ItemResult result) {
  constexpr std::size_t bytes_of_bare_row = 40;
  count_stored(
      flow, bytes_of_bare_row + result.item.size() + result.message.size() + result.output.size());
  state.batch.item_results.push_back(std::move(result));
}

Inputs refer_to_inputs(const FlowGraph& graph, std::int32_t position, const JobSpec& spec) {
  Inputs inputs;
  each_input(graph, position, spec.options->has_for_each,
             [&](const FlowEdge&, const FlowStep& upstream) {
               inputs = {graph.flow.id, position, inputs.bytes + std::ssize(upstream.output)};
             });
  return inputs;
}

std::optional<Phrase> excess_of_inputs(const Fire& fire) {
  if (fire.flow == nullptr || fire.first().run.details->inputs.flow == 0) return std::nullopt;
  std::int64_t bytes = 0;
  each_input(fire.flow->graph, fire.step, fire.job->spec().options->has_for_each,
             [&](const FlowEdge&, const FlowStep& upstream) { bytes += upstream.output_bytes(); });
  if (std::cmp_less_equal(bytes, max_inputs_bytes)) return std::nullopt;
  return Phrase(
      "inputs_too_large",
      "The outputs of its upstream jobs come to {bytes} bytes, and a run can take {limit}", bytes,
      max_inputs_bytes);
}

TextMap inputs_of(const LiveRun& live) {
  TextMap texts = live.run.details->inputs.texts();
  each_input(live, [&](std::string name, const FlowStep& upstream) {
    if (!upstream.output.empty()) texts.emplace_back(std::move(name), upstream.output);
  });
  std::ranges::sort(texts);
  return texts;
}

StoredInputs stored_inputs_of(const LiveRun& live) {
  StoredInputs inputs;
  each_input(live, [&](std::string name, const FlowStep& upstream) {
    if (const auto& stored = upstream.details->stored_output)
      inputs.emplace(std::move(name), *stored);
  });
  return inputs;
}

}  // namespace rota::core
