#include "scheduler/store/flow_store.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "common/log.hpp"
#include "scheduler/store/batches.hpp"
#include "scheduler/store/select.hpp"

namespace rota::store {
namespace {

constexpr std::size_t bytes_in_shape_row = 32 << 10;
constexpr std::size_t most_output_bytes_shown = 16 << 20;
/// PostgreSQL's client holds the whole result of a statement.
constexpr std::int32_t steps_in_read = 1024;

void write_shape(Database& db, const FlowShape& shape) {
  static const Table table = Table::of("flow_shapes", "id position nodes:text");
  Rows rows(db, table);
  for (std::size_t next = 0; next < shape.nodes.size();) {
    const auto first = static_cast<std::int64_t>(next);
    std::string text;
    for (; next < shape.nodes.size() && text.size() < bytes_in_shape_row; ++next) {
      const FlowNode& node = shape.nodes[next];
      text.append(text.empty() ? "" : "\n").append(fmt::format_int(node.job).c_str());
      text.append(" ").append(node.group) += ' ';
      for (const FlowEdge& edge : node.after) {
        text.append(fmt::format_int(edge.from).c_str()).append(" ");
        text.append(
            fmt::format_int(code_of(edge.on) | int{edge.lists_items} << 2 | code_of(node.join) << 3)
                .c_str()) += ' ';
      }
      text.append(";").append(node.name);
    }
    rows.add({shape.id, first, rows.keep(std::move(text))});
  }
  rows.flush();
}

/// Takes the text up to `separator` off the front.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

template <class Number>
Number take_number(std::string_view& text) {
  const std::string_view word = take_until(text, ' ');
  Number number = 0;
  if (std::from_chars(word.data(), word.data() + word.size(), number).ec != std::errc())
    throw std::out_of_range("a number is missing");
  return number;
}

FlowNode node_from(std::string_view line) {
  std::string_view words = take_until(line, ';');
  FlowNode node{take_number<JobId>(words), std::string(take_until(words, ' ')), std::string(line)};
  while (!words.empty()) {
    const auto from = take_number<std::int32_t>(words);
    const int codes = take_number<int>(words);
    node.after.push_back({from, static_cast<Condition>(codes & 3), (codes & 4) != 0});
    node.join = static_cast<Join>(codes >> 3);
  }
  return node;
}

/// Retention may have taken what the core still has, so the store asks itself.
std::set<std::int64_t> stored_among(Connection& db, std::string_view table,
                                    const std::vector<std::int64_t>& ids) {
  std::set<std::int64_t> stored;
  if (ids.empty()) return stored;
  Select(db).where_in("id", ids).run(fmt::format("SELECT DISTINCT id FROM {}", table), "",
                                     [&](Fields& row) { stored.insert(row.number()); });
  return stored;
}

}  // namespace

void write_flow_graphs(Database& db, const Batch& batch) {
  std::vector<std::int64_t> ids;
  for (const auto& shape : batch.flow_shapes) ids.push_back(shape->id);
  std::set<std::int64_t> stored = stored_among(db, "flow_shapes", ids);
  for (const auto& shape : batch.flow_shapes) {
    if (stored.insert(shape->id).second) write_shape(db, *shape);
  }

  for (const FlowGraph& graph : batch.reopened_flows) {
    if (!stored_among(db, "flows", {graph.flow.id}).empty()) continue;
    db.post("DELETE FROM leftover_flows WHERE flow = $1", {graph.flow.id});
    Rows steps(db, tables::flow_steps());
    for (const FlowStep& step : graph.steps) add_row(steps, step);
    steps.flush();
  }

  for (const auto& [flow, pending] : batch.flow_resets) {
    db.post(R"(INSERT INTO flow_resets (flow, pending) VALUES ($1, $2)
               ON CONFLICT (flow) DO UPDATE SET pending = excluded.pending)",
            {flow, pending});
  }
}

std::shared_ptr<const FlowShape> FlowReader::shape(std::int64_t id) {
  const auto [entry, is_new] = shapes_.try_emplace(id);
  if (!is_new) return entry->second;
  std::vector<std::string> rows;
  db_.query("SELECT nodes FROM flow_shapes WHERE id = $1 ORDER BY position", {id},
            [&](const sql::Row& row) { rows.emplace_back(row.text(0)); });
  try {
    std::vector<FlowNode> nodes;
    for (std::string_view text : rows) {
      while (!text.empty()) nodes.push_back(node_from(take_until(text, '\n')));
    }
    entry->second = std::make_shared<const FlowShape>(id, std::move(nodes));
  } catch (const std::out_of_range&) {
    log::error("the stored graph {} is damaged", id);
  }
  return entry->second;
}

std::optional<FlowGraph> FlowReader::find(RunId id, Outputs outputs) {
  std::vector<Flow> flows = read_rows(db_, tables::flows(), flow_from, "id = $1", {id});
  const auto nodes = flows.empty() ? nullptr : shape(flows.front().shape);
  if (!nodes || std::ssize(nodes->nodes) != flows.front().step_count) return std::nullopt;
  FlowGraph graph = FlowGraph::of(std::move(flows.front()), nodes);
  std::size_t bytes = 0;
  for (std::int32_t from = 0; from < graph.flow.step_count; from += steps_in_read) {
    for (FlowStep& step :
         read_rows(db_, tables::flow_steps(), flow_step_from,
                   "flow = $1 AND position >= $2 AND position < $3 ORDER BY position",
                   {id, from, std::min(from + steps_in_read, graph.flow.step_count)})) {
      bytes += step.output.size();
      const bool wanted = outputs == Outputs::passed_on
                              ? !nodes->at(step.position).dependants.empty()
                              : outputs == Outputs::to_show && bytes <= most_output_bytes_shown;
      step.output_omitted = !wanted && !step.output.empty();
      if (!wanted) std::string().swap(step.output);
      graph.at(step.position) = std::move(step);
    }
  }
  if (graph.flow.reruns == 0) return graph;
  db_.query("SELECT pending FROM flow_resets WHERE flow = $1", {id}, [&](const sql::Row& row) {
    graph.apply({id, std::string(row.text(0))});
  });
  return graph;
}

std::string FlowReader::output_of(const FlowStep& step) {
  std::string output;
  db_.query("SELECT output FROM flow_steps WHERE flow = $1 AND position = $2",
            {step.flow, step.position}, [&](const sql::Row& row) { output = row.text(0); });
  return output;
}

std::shared_ptr<const FlowGraph> FlowReader::to_rerun(RunId id) {
  const auto [entry, is_new] = graphs_.try_emplace(id);
  if (!is_new || id == 0) return entry->second;
  if (std::optional<FlowGraph> graph = find(id, Outputs::passed_on)) {
    bytes_to_rerun_ += graph->flow.details->params.size();
    for (const FlowStep& step : graph->steps)
      bytes_to_rerun_ += sizeof step + step.output.size() + step.details->fan_out.list_text.size();
    entry->second = std::make_shared<const FlowGraph>(std::move(*graph));
  }
  return entry->second;
}

void FlowReader::show_inputs(Run& run) {
  const Inputs& inputs = run.details->inputs;
  if (inputs.flow == 0 || inputs.values) return;
  const auto id = query_integer(db_, "SELECT shape FROM flows WHERE id = $1", {inputs.flow});
  const auto nodes = id ? shape(*id) : nullptr;
  if (!nodes || inputs.step >= std::ssize(nodes->nodes)) return;
  const std::vector<FlowEdge>& after = nodes->at(inputs.step).after;
  std::vector<std::int64_t> unread;
  for (const FlowEdge& edge : after) {
    if (outputs_.try_emplace({inputs.flow, edge.from}).second) unread.push_back(edge.from);
  }
  if (!unread.empty()) {
    Select(db_)
        .where("flow = {} AND output <> ''", {inputs.flow})
        .where_in("position", unread)
        .run("SELECT position, fire, output FROM flow_steps", "", [&](Fields& row) {
          Output& output = outputs_[{inputs.flow, row.number<std::int32_t>()}];
          output = {row.number(), std::make_shared<const std::string>(row.text())};
        });
  }
  Inputs::Values values;
  for (const FlowEdge& edge : after) {
    const Output& output = outputs_.at({inputs.flow, edge.from});
    if (output.text && output.fire < run.fire && !(edge.lists_items && run.details->item))
      values.emplace_back(nodes->input_name(inputs.step, edge), output.text);
  }
  std::ranges::sort(values, {}, &Inputs::Values::value_type::first);
  run.details.edit().inputs.values = std::make_shared<const Inputs::Values>(std::move(values));
}

}  // namespace rota::store
