#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/flags.hpp"
#include "common/http/client.hpp"
#include "common/json_reader.hpp"
#include "common/json_writer.hpp"

namespace rota::cli {

/// A JSON value together with the document that it lies in.
class Answer : public JsonValue {
 public:
  /// An empty text is null.
  explicit Answer(std::string_view json);

 private:
  std::shared_ptr<JsonDocument> document_;
};

/// `path` with the parameters that are not empty.
std::string with_query(std::string path, const http::Fields& parameters);

struct ClientSettings {
  std::vector<std::string> urls{"http://127.0.0.1:8080"};
  std::string token;
  std::string ca_file;
  bool json = false;
};

/// The REST API of one installation. Paths leave out `/api/v1`. A refusal is thrown as the Error
/// that the scheduler reported, and no answer as Cause::unavailable.
class Client {
 public:
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  explicit Client(ClientSettings settings);
  ~Client();

  /// Tries each URL in turn. A request that may have arrived is sent again only if that is
  /// harmless: it is a GET, or has an Idempotency-Key.
  http::Response call(http::Request request);

  Answer get(const std::string& path) { return send("GET", path); }
  /// get(), with nothing for what does not exist.
  std::optional<Answer> find(const std::string& path);
  Answer post(const std::string& path, std::string body = {}) {
    return send("POST", path, std::move(body));
  }
  Answer send(std::string method, const std::string& path, std::string body = {},
              http::Fields headers = {});
  /// Visits up to `limit` items of a list, across its pages. Returns whether there may be more.
  bool each(const std::string& path, const std::function<void(JsonValue)>& visit,
            std::size_t limit = all);

  /// From now on, waits this long for a scheduler to come back instead of failing at once.
  void be_patient(Duration patience) { patience_ = patience; }
  /// Whether `--json` was given.
  bool wants_json() const { return settings_.json; }

 private:
  ClientSettings settings_;
  http::Loop loop_;
  std::vector<std::unique_ptr<http::Client>> schedulers_;
  std::size_t current_ = 0;
  Duration patience_{};
};

/// Makes `work` the command's action, and adds `--url`, ROTA_TOKEN, `--ca-file` and `--json`.
/// Call it after adding the command's own options. `work` returns the exit code.
void client_action(flags::Command& command, std::function<int(Client&)> work);

/// For shell completion: `field` of each item in the list at `path`.
std::function<std::vector<std::string>()> suggest_from(std::string path,
                                                       std::string field = "name");

}  // namespace rota::cli
