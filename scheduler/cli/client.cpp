#include "scheduler/cli/client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "common/text.hpp"
#include "scheduler/cli/output.hpp"

namespace rota::cli {
namespace {

/// Longer than a takeover, during which the schedulers that are left answer 503.
constexpr Duration takeover_patience = 8s;

int exit_code_for(Cause cause) {
  if (cause == Cause::unavailable) return 3;
  return cause == Cause::unauthenticated || cause == Cause::forbidden ? 4 : 1;
}

/// 502 and 504 are how a proxy says the same.
bool is_unavailable(const http::Response& response) {
  return response.status >= 502 && response.status <= 504;
}

}  // namespace

Answer::Answer(std::string_view json) : document_(std::make_shared<JsonDocument>()) {
  JsonValue::operator=(document_->parse(json.empty() ? "null" : json));
}

std::string with_query(std::string path, const http::Fields& parameters) {
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    path += fmt::format("{}{}={}", path.find('?') == std::string::npos ? '?' : '&', name,
                        http::url_encode(value));
  }
  return path;
}

Client::Client(ClientSettings settings) : settings_(std::move(settings)) {
  if (settings_.token != printable(settings_.token)) {
    throw Error(Cause::invalid, "the token must be one line of text");
  }
  for (const std::string& url : settings_.urls) {
    schedulers_.push_back(std::make_unique<http::Client>(
        loop_, url, http::ClientOptions{.ca_file = settings_.ca_file, .use_proxy = true}));
  }
}

Client::~Client() { loop_.stop(); }

http::Response Client::call(http::Request request) {
  const bool reads = request.method == "GET";
  const bool repeatable = reads || !request.header("Idempotency-Key").empty();
  request.target.insert(0, "/api/v1");
  request.headers.emplace_back("Authorization", "Bearer " + settings_.token);
  if (!request.body.empty()) request.headers.emplace_back("Content-Type", "application/json");

  const Tick start = read_clocks().steady;
  for (Duration patience = patience_;; std::this_thread::sleep_for(250ms)) {
    std::vector<std::string> failures;
    for (; failures.size() < schedulers_.size(); current_ = (current_ + 1) % schedulers_.size()) {
      http::Client& scheduler = *schedulers_[current_];
      http::Reply reply = scheduler.fetch({.request = request, .timeout = repeatable ? 30s : 600s});
      if (reply.answered() && !is_unavailable(reply.response)) {
        if (reply.response.status >= 300) throw http::response_error(reply.response);
        return std::move(reply.response);
      }
      failures.push_back(fmt::format(
          "{}: {}", scheduler.base_url(),
          reply.answered() ? http::response_error(reply.response).what() : reply.failure));
      if (reply.delivery != http::Reply::Delivery::not_sent && !repeatable) {
        throw Error(Cause::unavailable,
                    failures.back() + "\nCheck whether the change was made before you repeat it.");
      }
      if (reply.answered()) patience = std::max(patience, takeover_patience);
    }
    if (read_clocks().steady - start >= patience) {
      throw Error(Cause::unavailable, fmt::format("no scheduler is available; check ROTA_URL\n  {}",
                                                  fmt::join(failures, "\n  ")));
    }
  }
}

Answer Client::send(std::string method, const std::string& path, std::string body,
                    http::Fields headers) {
  const http::Response response =
      call({std::move(method), path, std::move(headers), std::move(body)});
  if (!response.body.empty() && response.header("Content-Type").find("json") == std::string::npos) {
    throw Error(Cause::unavailable, schedulers_[current_]->base_url() +
                                        " does not answer as Rota does; check ROTA_URL");
  }
  return Answer(response.body);
}

std::optional<Answer> Client::find(const std::string& path) {
  try {
    return get(path);
  } catch (const Error& error) {
    if (error.cause() != Cause::not_found) throw;
    return std::nullopt;
  }
}

bool Client::each(const std::string& path, const std::function<void(JsonValue)>& visit,
                  std::size_t limit) {
  std::string cursor;
  do {
    const std::string page_size = std::to_string(std::min<std::size_t>(limit, 1000));
    const Answer page = get(with_query(path, {{"limit", page_size}, {"cursor", cursor}}));
    page.at("items").each_item(visit);
    limit -= std::min(limit, page.at("items").size());
    cursor = text_at(page, "next_cursor");
  } while (!cursor.empty() && limit > 0);
  return !cursor.empty();
}

void client_action(flags::Command& command, std::function<int(Client&)> work) {
  auto& settings = command.keep<ClientSettings>();
  command.option("json", settings.json, "Print JSON, for scripts");
  command.option("url", settings.urls, "The schedulers").value_name("URL,...").from_environment();
  command.secret("token", settings.token, "An API token").required();
  command.option("ca-file", settings.ca_file, "Certificates to trust instead of the system's")
      .value_name("FILE")
      .from_environment();
  command.action([&settings, work = std::move(work)] {
    try {
      if (settings.urls.empty()) throw Error(Cause::invalid, "--url is empty");
      Client client(settings);
      return work(client);
    } catch (const Error& error) {
      note(std::string("rota: ") + error.what());
      return exit_code_for(error.cause());
    }
  });
}

std::function<std::vector<std::string>()> suggest_from(std::string path, std::string field) {
  return [path = std::move(path), field = std::move(field)] {
    std::vector<std::string> values;
    flags::Command lookup("rota", "");
    client_action(lookup, [&](Client& client) {
      client.each(
          path, [&](JsonValue item) { values.push_back(text_at(item, field)); }, 5000);
      return 0;
    });
    const char* const program = "rota";
    flags::run(lookup, 1, &program);
    return values;
  };
}

}  // namespace rota::cli
