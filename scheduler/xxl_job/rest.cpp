#include "scheduler/xxl_job/rest.hpp"

#include <nlohmann/json.hpp>

namespace rota::xxl_job {

http::Response Rest::call(http::Request request) const {
  http::Response response = transport_(std::move(request));
  if (response.status >= 300) throw http::response_error(response);
  return response;
}

Json Rest::get(const std::string& path) const { return send("GET", path, nullptr); }

Json Rest::send(const std::string& method, const std::string& path, const Json& body,
                const http::Fields& headers) const {
  http::Request request{method, path, headers};
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = to_text(body);
  }
  const std::string answer = call(std::move(request)).body;
  return answer.empty() ? Json() : Json::parse(answer);
}

void Rest::each(const std::string& path, const std::function<bool(Json&)>& visit) const {
  const std::string first = path + (path.find('?') == std::string::npos ? "?" : "&") + "limit=1000";
  std::string cursor;
  do {
    Json page = get(cursor.empty() ? first : first + "&cursor=" + http::url_encode(cursor));
    for (Json& item : page["items"]) {
      if (!visit(item)) return;
    }
    cursor = text_in(page, "next_cursor");
  } while (!cursor.empty());
}

Json Rest::all(const std::string& path) const {
  Json items = Json::array();
  each(path, [&](Json& item) {
    items.push_back(std::move(item));
    return true;
  });
  return items;
}

std::string text_in(const Json& object, const std::string& key) {
  const auto member = object.find(key);
  if (member == object.end() || member->is_null()) return {};
  return member->is_string() ? member->get<std::string>() : to_text(*member);
}

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rota::xxl_job
