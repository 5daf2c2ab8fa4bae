#include "scheduler/xxl_job/logs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/json_reader.hpp"

namespace rota::xxl_job {
namespace {

constexpr std::size_t max_fetched_log_bytes = 16 << 20;
constexpr std::size_t max_cached_log_bytes = 64 << 20;
constexpr std::size_t max_cached_logs = 256;

std::int64_t count_lines(std::string_view text) {
  return std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

}  // namespace

std::string LogText::next_request(RunId run, Time scheduled_at) const {
  return fmt::format(R"({{"logId":{0},"logDateTim":{1},"logDateTime":{1},"fromLineNum":{2}}})", run,
                     to_millis(scheduled_at), lines_ + first_line_);
}

bool LogText::add_page(std::string_view reply) {
  JsonDocument document;
  const JsonValue json = document.parse(reply);
  const auto page = json.find("content") ? json.find("content") : json.find("data");
  if (json.at("code").integer() != 200 || !page) {
    const auto message = json.find("msg");
    excuse_ = message ? utf8_prefix(message->view(), max_message_bytes) : "";
    return false;
  }
  const auto content = page->find("logContent");
  const std::string_view lines = content ? content->view() : "";
  const std::int64_t last = page->at("toLineNum").integer(-1, INT32_MAX);
  // `isEnd` means something else to each executor, so only new lines count as progress.
  if (cut_ || lines.empty() || last <= lines_) {
    excuse_ = utf8_prefix(lines, max_message_bytes);
    return false;
  }
  // The Node executor counts from 0, which shows as a missing line.
  if (first_line_ == 1 && last - count_lines(lines) > lines_) {
    first_line_ = 0;
    return true;
  }
  lines_ = last;
  append(lines);
  return !cut_;
}

void LogText::append(std::string_view lines) {
  constexpr std::string_view html_break = "<br>";
  for (std::size_t at = 0; (at = lines.find(html_break)) != std::string_view::npos;) {
    text_.append(lines.substr(0, at)).append("\n");
    lines.remove_prefix(at + html_break.size());
  }
  text_.append(lines);
  if (!text_.ends_with('\n')) text_ += '\n';
  if (text_.size() <= max_fetched_log_bytes) return;
  text_.resize(utf8_prefix(text_, max_fetched_log_bytes).size());
  text_.append("\n[cut at 16 MiB; the executor has the rest]\n");
  cut_ = true;
}

void Logs::fetch(Request request) {
  Entry* entry = nullptr;
  try {
    entry = &entry_for(request.run);
  } catch (const Error& error) {
    return request.refuse(error);
  }
  entry->waiting.push_back(std::move(request));
  if (entry->served.empty()) begin_fetch(*entry);
}

Logs::Entry& Logs::entry_for(const Run& run) {
  const auto known = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.run == run.id && entry.executor == run.executor;
  });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    return entries_.front();
  }
  std::size_t bytes = 0;
  std::size_t count = 0;
  entries_.remove_if([&](const Entry& entry) {
    bytes += entry.log.text().size();
    return (++count >= max_cached_logs || bytes > max_cached_log_bytes) && entry.served.empty();
  });
  if (entries_.size() >= 2 * max_cached_logs) {
    throw Error(Cause::overloaded, Phrase("xxl_job_too_many_log_fetches",
                                          "too many logs are being fetched; try again shortly"));
  }
  const http::ClientOptions options{
      .ca_file = ca_file_, .max_idle = 3s, .max_response_bytes = max_log_bytes};
  entries_.push_front({run.id, run.executor,
                       std::make_unique<http::Client>(loop_, executor_url(run.executor), options)});
  return entries_.front();
}

void Logs::begin_fetch(Entry& entry) {
  entry.served = std::exchange(entry.waiting, {});
  if (!entry.served.empty()) fetch_page(entry);
}

void Logs::fetch_page(Entry& entry) {
  const Request& request = entry.served.front();
  const std::string body = entry.log.next_request(entry.run, request.run.scheduled_at);
  const auto on_page = [this, &entry](const http::Reply& reply) {
    if (!reply.answered() || reply.response.status != 200) {
      return answer(entry, read_verdict(reply).message);
    }
    try {
      if (entry.log.add_page(reply.response.body)) return fetch_page(entry);
    } catch (const Error& error) {
      return answer(entry, fmt::format("its reply is not a page of a log ({})", error.what()));
    }
    answer(entry, "");
  };
  entry.client->send(executor_call(request.credentials, "/log", body, 10s), on_page);
}

void Logs::answer(Entry& entry, const std::string& failure) {
  const LogText& log = entry.log;
  for (const Request& request : entry.served) {
    if (!failure.empty()) {
      request.refuse(
          Error(Cause::unavailable, Phrase("xxl_job_log_unreachable",
                                           "the log is on the run's executor: {reason}", failure)));
    } else if (log.text().empty() && !log.excuse().empty() && is_finished(request.run.state)) {
      request.read(fmt::format("[the executor has no log of this run: {}]\n", log.excuse()));
    } else {
      request.read(log.text());
    }
  }
  begin_fetch(entry);
}

}  // namespace rota::xxl_job
