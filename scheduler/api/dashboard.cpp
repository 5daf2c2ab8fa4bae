#include "scheduler/api/dashboard.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "common/embedded.hpp"
#include "scheduler/api/access/secrets.hpp"

namespace rota {
EmbeddedFiles dashboard_files();
}

namespace rota::api {
namespace {

constexpr std::string_view content_security_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'";

std::string_view media_type(std::string_view name) {
  constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".txt", "text/plain; charset=utf-8"},
      {".svg", "image/svg+xml"},
      {".woff2", "font/woff2"},
  });
  for (const auto& [ending, type] : types) {
    if (name.ends_with(ending)) return type;
  }
  return "application/octet-stream";
}

const EmbeddedFile* find_embedded(std::string_view name) {
  const EmbeddedFiles files = dashboard_files();
  const auto found = std::ranges::find(files, name, &EmbeddedFile::name);
  return found == files.end() ? nullptr : &*found;
}

}  // namespace

std::optional<http::Response> dashboard_file(const http::Request& request) {
  const std::string name = request.path == "/" ? "index.html" : request.path.substr(1);
  const EmbeddedFile* file = find_embedded(name);
  if (file == nullptr) return std::nullopt;

  http::Response response;
  const auto set = [&](const char* header, std::string_view value) {
    response.headers.emplace_back(header, value);
  };
  set("Content-Type", media_type(name));
  set("Content-Security-Policy", content_security_policy);
  set("X-Content-Type-Options", "nosniff");
  set("Referrer-Policy", "no-referrer");
  set("Vary", "Accept-Encoding");
  // An asset's name has a hash of its content.
  if (name.starts_with("assets/")) {
    set("Cache-Control", "public, max-age=31536000, immutable");
  } else {
    const std::string tag = '"' + digest(file->content).substr(0, 16) + '"';
    set("Cache-Control", "no-cache");
    set("ETag", "W/" + tag);
    if (request.header("If-None-Match").find(tag) != std::string_view::npos) {
      response.status = 304;
      return response;
    }
  }
  const EmbeddedFile* twin = find_embedded(name + ".gz");
  if (twin != nullptr && request.header("Accept-Encoding").find("gzip") != std::string_view::npos) {
    set("Content-Encoding", "gzip");
    file = twin;
  }
  response.body = file->content;
  return response;
}

}  // namespace rota::api
