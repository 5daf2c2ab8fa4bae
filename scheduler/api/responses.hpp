#pragma once

#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/http/message.hpp"
#include "common/json_writer.hpp"
#include "scheduler/store/queries.hpp"

namespace rota::api {

/// Adds the headers that keep a browser from caching the response or taking it for a page.
http::Response guarded(http::Response response);
http::Response refusal_response(const Error& error);
http::Response no_content();
Error run_not_found(RunId run);
Error from_not_before_to();

/// For a field that is null when it is empty or zero.
template <class T>
std::optional<T> unless_empty(const T& value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

/// An object whose members `write(json, item)` gives.
template <class Item, class Write>
std::string object_json(const Item& item, Write write) {
  JsonWriter json;
  write(json.begin_object(), item);
  return json.end_object().take();
}

template <class Item, std::invocable<JsonWriter&, const Item&> Write>
http::Response object_response(const Item& item, Write write, int status = 200) {
  return http::json_response(object_json(item, write), status);
}

/// An object whose members `write(json)` gives.
template <std::invocable<JsonWriter&> Write>
http::Response object_response(Write write, int status = 200) {
  JsonWriter json;
  write(json.begin_object());
  return http::json_response(json.end_object().take(), status);
}

/// A member that is an array of objects, whose members `write(json, item)` gives.
template <class Items, class Write>
void write_objects(JsonWriter& json, std::string_view name, const Items& items, Write write) {
  json.key(name).begin_array();
  for (const auto& item : items) {
    write(json.begin_object(), item);
    json.end_object();
  }
  json.end_array();
}

template <class Item, class Write>
void write_page(JsonWriter& json, const store::Page<Item>& page, Write write) {
  write_objects(json, "items", page.items, write);
  json.field("next_cursor", unless_empty(page.next_cursor));
}

/// A page of items from memory, whose size shows only as they are written.
template <class Item>
struct KeyedPage : store::Page<Item> {
  std::function<std::string(const Item&)> cursor_after;
};

template <class Item, class Write>
void write_page(JsonWriter& json, const KeyedPage<Item>& page, Write write) {
  json.key("items").begin_array();
  auto item = page.items.begin();
  for (; item != page.items.end() && json.size() < store::full_page_bytes; ++item) {
    write(json.begin_object(), *item);
    json.end_object();
  }
  const std::string cursor =
      item == page.items.end() ? page.next_cursor : page.cursor_after(*std::prev(item));
  json.end_array().field("next_cursor", unless_empty(cursor));
}

template <class Page, class Write>
http::Response page_response(const Page& page, Write write, int status = 200) {
  return object_response([&](JsonWriter& json) { write_page(json, page, write); }, status);
}

/// One page of items in order of their `key`, a member or a function, which serves as the cursor.
template <class Item, class Key>
KeyedPage<Item> page_of(std::vector<Item> items, const store::Paging& paging, Key key) {
  std::erase_if(items, [&](const Item& item) { return std::invoke(key, item) <= paging.cursor; });
  std::ranges::sort(items, {}, key);
  if (items.size() <= paging.limit) return {{std::move(items), {}}, key};
  items.resize(paging.limit);
  std::string cursor = std::invoke(key, items.back());
  return {{std::move(items), std::move(cursor)}, key};
}

}  // namespace rota::api
