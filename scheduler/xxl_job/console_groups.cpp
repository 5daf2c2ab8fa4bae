#include <fmt/format.h>
#include <fmt/ranges.h>

#include "scheduler/xxl_job/console.hpp"

namespace rota::xxl_job::console {
namespace {

std::string group_path(const std::string& name) { return "/groups/" + http::url_encode(name); }

void set_group_fields(Json& group, const Form& form) {
  if (form.has("title") || form.has("name")) {
    group["description"] = form.word(form.has("title") ? "title" : "name");
  }
  if (!form.word("accessToken").empty()) group["token"] = form.word("accessToken");
  if (!form.has("addressType")) return;
  const bool manual = form.number("addressType", 0) != 0;
  group["addresses"] = manual ? form.list("addressList") : std::vector<std::string>();
  if (manual && group["addresses"].empty()) {
    throw Error(Cause::invalid,
                Phrase("xxl_job_addresses_required", "must not be empty when addressType is 1"),
                "addressList");
  }
}

Json group_info(const Rest& rest, const GroupIds& ids, const Json& group) {
  std::vector<std::string> addresses = group.value("addresses", Json::array());
  const bool manual = !addresses.empty();
  if (!manual) {
    for (const Json& executor :
         rest.all("/executors?group=" + http::url_encode(text_in(group, "name")))) {
      if (executor["state"] == "online") addresses.push_back(executor["id"]);
    }
  }
  return {{"id", ids.id_of(group["name"])},
          {"appname", group["name"]},
          {"title", text_in(group, "description")},
          {"name", text_in(group, "description")},
          {"addressType", manual ? 1 : 0},
          {"addressList", fmt::format("{}", fmt::join(addresses, ","))},
          {"registryList", addresses}};
}

}  // namespace

Json add_group(const AdminCall& call) {
  Json group = {{"name", call.form.word("appname")}, {"ring", {{"scheme", "xxl-job"}}}};
  set_group_fields(group, call.form);
  call.rest.send("POST", "/groups", group);
  return nullptr;
}

Json update_group(const AdminCall& call) {
  const std::string name = GroupIds(call.rest).name_of(call.form.id("id"));
  if (call.form.has("appname") && call.form.word("appname") != name) {
    throw Error(Cause::invalid,
                Phrase("xxl_job_app_renamed", "cannot be changed; create another group"),
                "appname");
  }
  Json group = call.rest.get(group_path(name));
  set_group_fields(group, call.form);
  call.rest.send("PUT", group_path(name), group);
  return nullptr;
}

Json remove_group(const AdminCall& call) {
  return call.rest.send("DELETE", group_path(GroupIds(call.rest).name_of(target_id(call.form))),
                        nullptr);
}

Json load_group(const AdminCall& call) {
  const GroupIds ids(call.rest);
  return group_info(call.rest, ids, call.rest.get(group_path(ids.name_of(call.form.id("id")))));
}

Json list_groups(const AdminCall& call) {
  const GroupIds ids(call.rest);
  Page page(call.form);
  for (const Json& group : call.rest.all("/groups")) {
    const std::string title = text_in(group, "description");
    if (matches(call.form, "appname", group["name"]) && matches(call.form, "title", title) &&
        matches(call.form, "name", title)) {
      page.add([&] { return group_info(call.rest, ids, group); });
    }
  }
  return page.reply();
}

}  // namespace rota::xxl_job::console
