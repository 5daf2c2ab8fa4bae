#include "scheduler/core/codec.hpp"
#include "scheduler/core/codec_parts.hpp"

namespace rota {
namespace {

constexpr std::size_t max_addresses = 1000;

std::string read_address(JsonValue json) {
  std::string address = read_line(json, 255);
  const bool web = address.starts_with("http://") || address.starts_with("https://");
  if (!web || address.ends_with("//") || address.find(' ') != std::string::npos) {
    json.fail(
        Phrase("bad_executor_url", "must be an executor's URL, such as http://10.0.0.1:9999/"));
  }
  return address;
}

}  // namespace

std::string read_group_token(JsonValue json) {
  std::string token = json.text(512);
  if (token == "default_token") {
    json.fail(Phrase(
        "group_token_public",
        "is XXL-JOB's public default; choose another, or leave it out to have one generated"));
  }
  if (token.empty())
    json.fail(Phrase("group_token_empty", "is empty; leave it out to have one generated"));
  const auto fits_a_header = [](char c) { return c >= ' ' && c <= '~'; };
  if (!std::ranges::all_of(token, fits_a_header) || token.front() == ' ' || token.back() == ' ') {
    json.fail(Phrase("bad_group_token",
                     "must be printable ASCII, with no space or line break at either end"));
  }
  return token;
}

Group read_group(JsonValue json) {
  const JsonMembers members(json, {"name", "description", "token", "ring", "alerts", "addresses",
                                   "max_waiting", "max_waiting_bytes", "created_at", "status"});
  Group group;
  group.name = read_group_name(members.at("name"));
  if (const auto v = members.find("description"))
    group.description = v->text(max_description_bytes);
  if (const auto v = members.find("token")) group.token = read_group_token(*v);
  if (const auto v = members.find("ring")) group.ring = read_ring(*v);
  if (const auto v = members.find("alerts")) group.alerts = read_alert_rules(*v);
  if (const auto v = members.find("addresses")) {
    group.addresses = read_distinct(*v, max_addresses, read_address);
  }
  if (const auto v = members.find("max_waiting")) group.max_waiting = v->integer(1, 1'000'000'000);
  if (const auto v = members.find("max_waiting_bytes"))
    group.max_waiting_bytes = v->integer(1024, std::int64_t{1} << 48);
  return group;
}

void write_group_members(JsonWriter& json, const Group& group) {
  json.field("name", group.name).field("description", group.description);
  write_ring(json.key("ring"), group.ring);
  write_alert_rules(json.key("alerts"), group.alerts);
  json.field("addresses", group.addresses).field("max_waiting", group.waiting_limit());
  json.field("max_waiting_bytes", group.waiting_bytes_limit());
}

RingSpec read_ring(JsonValue json) {
  json.allow_only({"scheme", "virtual_nodes", "max_load_factor"});
  RingSpec ring;
  if (const auto scheme = json.find("scheme")) ring.scheme = scheme->choice<RingScheme>();
  if (const auto nodes = json.find("virtual_nodes")) {
    const int least = ring.scheme == RingScheme::fnv1 ? 0 : 1;
    ring.virtual_nodes = static_cast<int>(nodes->integer(least, max_virtual_nodes));
  }
  if (const auto factor = json.find("max_load_factor")) {
    ring.max_load_factor = factor->number();
    if (*ring.max_load_factor < 1 || *ring.max_load_factor > 100) {
      factor->fail(Phrase("bad_load_factor", "must be from 1 to 100, such as 1.25"));
    }
  }
  return ring;
}

void write_ring(JsonWriter& json, const RingSpec& ring) {
  json.begin_object().field("scheme", ring.scheme);
  json.field_if_set("virtual_nodes", ring.virtual_nodes);
  json.field_if_set("max_load_factor", ring.max_load_factor).end_object();
}

}  // namespace rota
