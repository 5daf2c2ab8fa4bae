#include "common/http/proxy.hpp"

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <boost/url/parse.hpp>
#include <cstdlib>

#include "common/error.hpp"
#include "common/text.hpp"

namespace rota::http {
namespace {

/// As in curl, which HTTP tasks use, a name also counts in capitals, except for `http_proxy`.
std::string proxy_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr && name != "http_proxy") value = std::getenv(in_capitals(name).c_str());
  return value == nullptr ? "" : value;
}

bool is_in_network(const boost::asio::ip::address& address, const std::string& range) {
  namespace ip = boost::asio::ip;
  boost::system::error_code fault;
  if (address.is_v4()) {
    const auto network = ip::make_network_v4(range, fault);
    return !fault &&
           ip::network_v4(address.to_v4(), network.prefix_length()).network() == network.network();
  }
  const auto network = ip::make_network_v6(range, fault);
  return !fault &&
         ip::network_v6(address.to_v6(), network.prefix_length()).network() == network.network();
}

bool is_reached_directly(const std::string& host) {
  boost::system::error_code is_name;
  const auto address = boost::asio::ip::make_address(host, is_name);
  const std::string capitals = in_capitals(host);
  const std::string list = in_capitals("localhost,127.0.0.0/8,::1," + proxy_variable("no_proxy"));
  return std::ranges::any_of(split_at(list, ','), [&](std::string_view entry) {
    entry = trim_blanks(entry);
    if (entry == "*" || entry == capitals) return true;
    if (!is_name) return is_in_network(address, std::string(entry));
    entry.remove_prefix(std::min(entry.size(), entry.find_first_not_of("*.")));
    return !entry.empty() && (capitals == entry || capitals.ends_with("." + std::string(entry)));
  });
}

}  // namespace

std::optional<Proxy> proxy_from_environment(const std::string& host, bool secure) {
  const std::string name = secure ? "https_proxy" : "http_proxy";
  std::string value = proxy_variable(name);
  if (value.empty() || is_reached_directly(host)) return std::nullopt;
  if (value.find("://") == std::string::npos) value.insert(0, "http://");
  const auto url = boost::urls::parse_uri(value);
  if (!url || url->scheme_id() != boost::urls::scheme::http || url->encoded_host().empty()) {
    // The value is not repeated, since it may hold a password.
    throw Error(Cause::invalid,
                name + " must be http://[USER:PASSWORD@]HOST:PORT, unless no_proxy lists " + host);
  }
  return Proxy{
      url->host_address(), url->has_port() ? std::string(url->port()) : "80",
      url->has_userinfo() ? "Basic " + to_base64(url->user() + ":" + url->password()) : ""};
}

}  // namespace rota::http
