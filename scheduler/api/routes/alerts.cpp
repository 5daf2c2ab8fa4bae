#include <fmt/core.h>

#include <memory>

#include "scheduler/alerts/channel_store.hpp"
#include "scheduler/alerts/payload.hpp"
#include "scheduler/api/call.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/store/deliveries.hpp"

namespace rota::api {
namespace {

using alerts::Channel;

/// Those who edit jobs need a channel's name, but not who is behind it.
auto channel_writer(const Call& call) {
  const bool administers = call.caller().roles.allow(Role::administrator, all_groups);
  return [administers](JsonWriter& json, const Channel& channel) {
    write_channel_fields(json, channel,
                         administers ? alerts::Detail::settings : alerts::Detail::name);
  };
}

void list_channels(Call& call) {
  call.read([&call, paging = call.query().paging()](store::Connection& db) {
    const auto page = page_of(alerts::list_channels(db, paging.cursor, paging.limit + 1), paging,
                              [](const Channel& channel) { return channel.name; });
    call.send(page_response(page, channel_writer(call)));
  });
}

void get_channel(Call& call) {
  call.read([&call](store::Connection& db) {
    call.send(object_response(alerts::get_channel(db, call.segment()), channel_writer(call)));
  });
}

void store_channel(Call& call, const Channel& channel, bool is_new) {
  call.change([&call, channel, is_new](Change& change) -> Call::Step {
    const auto saved = std::make_shared<Channel>();
    change.write = [channel, is_new, saved, now = change.core.now().wall](store::Connection& db) {
      const bool exists = alerts::find_channel(db, channel.name).has_value();
      if (!exists && !is_new) throw alerts::channel_not_found(channel.name);
      if (exists && is_new)
        throw Error(Cause::conflict,
                    Phrase("channel_name_taken", "a channel has this name already"), "name");
      *saved = save_channel(db, channel, now);
    };
    change.audit({.name = is_new ? "channel.create" : "channel.update", .target = channel.name});
    return [&call, saved, is_new] {
      call.context().alerts.channel_changed(saved->name);
      call.send(object_response(*saved, channel_writer(call), is_new ? 201 : 200));
    };
  });
}

void create_channel(Call& call) { store_channel(call, alerts::read_channel(call.body()), true); }

void replace_channel(Call& call) {
  const Channel channel = alerts::read_channel(call.body());
  if (channel.name != call.segment()) {
    throw Error(
        Cause::invalid,
        Phrase("channel_renamed", "must be the one in the path: a channel cannot be renamed"),
        "name");
  }
  store_channel(call, channel, false);
}

void delete_channel(Call& call) {
  call.change([&call](Change& change) -> Call::Step {
    change.write = [name = call.segment()](store::Connection& db) {
      alerts::delete_channel(db, name);
    };
    change.audit({.name = "channel.delete", .target = call.segment()});
    return [&call] {
      call.context().alerts.channel_changed(call.segment());
      call.send(no_content());
    };
  });
}

void write_receipt(JsonWriter& json, const alerts::Receipt& receipt) {
  json.field("delivered", receipt.verdict == alerts::Receipt::Verdict::delivered);
  json.field("error", unless_empty(receipt.error));
}

void test_channel(Call& call) {
  call.change([&call](Change& change) -> Call::Step {
    change.write = [name = call.segment()](store::Connection& db) {
      alerts::get_channel(db, name);
    };
    change.audit({.name = "channel.test", .target = call.segment()});
    return [&call] {
      call.context().alerts.test(call.segment(),
                                 [call = call.shared_from_this()](const alerts::Receipt& receipt) {
                                   call->send(object_response(receipt, write_receipt));
                                 });
    };
  });
}

void write_delivery(JsonWriter& json, const store::Delivery& delivery) {
  alerts::write_alert_fields(json, delivery.id, delivery.alert);
  json.field("channel", delivery.channel).field("state", delivery.state);
  json.field("attempts", delivery.attempts).field("error", delivery.error);
  json.field("next_attempt_at", delivery.next_attempt_at);
  json.field("delivered_at", delivery.delivered_at);
}

void list_alerts(Call& call) {
  const Query query = call.query();
  const store::DeliveryFilter filter{.groups = call.groups(),
                                     .job = query.integer("job", 1),
                                     .channel = query.text("channel"),
                                     .state = query.choice<store::DeliveryState>("state"),
                                     .event = query.choice<AlertEvent>("event")};
  call.read([&call, filter, paging = query.paging()](store::Connection& db) {
    call.send(page_response(store::list_deliveries(db, filter, paging), write_delivery));
  });
}

store::Delivery get_delivery(store::Connection& db, std::int64_t id) {
  if (auto found = store::find_delivery(db, id)) return std::move(*found);
  throw Error(Cause::not_found, Phrase("alert_not_found", "there is no alert {alert}", id));
}

void requeue_delivery(store::Connection& db, store::Delivery& delivery, Time now) {
  alerts::get_channel(db, delivery.channel);
  const bool requeued = store::requeue_failed(db, delivery.id, now);
  delivery = get_delivery(db, delivery.id);
  if (requeued) return;
  throw Error(Cause::conflict, Phrase("alert_not_failed",
                                      "only a failed alert can be resent, and this one is {state}",
                                      name_of(delivery.state)));
}

void resend_alert(Call& call) {
  call.read([&call](store::Connection& reader) {
    const auto delivery = std::make_shared<store::Delivery>(get_delivery(reader, call.id()));
    call.require(delivery->alert.group);
    call.change([&call, delivery](Change& change) -> Call::Step {
      change.write = [delivery, now = change.core.now().wall](store::Connection& db) {
        requeue_delivery(db, *delivery, now);
      };
      const Alert& alert = delivery->alert;
      change.audit({.name = "alert.resend",
                    .group = alert.group,
                    .target = alert.job != 0 ? alert.job_name : alert.group,
                    .job = alert.job,
                    .detail = fmt::format("alert {} to {}", delivery->id, delivery->channel)});
      return [&call, delivery] {
        call.context().alerts.alert_requeued();
        call.send(object_response(*delivery, write_delivery));
      };
    });
  });
}

}  // namespace

Routes alert_routes() {
  return {
      {"GET", "/channels", group_operator, list_channels, {"limit", "cursor"}},
      {"POST", "/channels", administrator, create_channel},
      {"GET", "/channels/{name}", group_operator, get_channel},
      {"PUT", "/channels/{name}", administrator, replace_channel},
      {"DELETE", "/channels/{name}", administrator, delete_channel},
      {"POST", "/channels/{name}/test", administrator, test_channel},
      {"GET",
       "/alerts",
       group_viewer,
       list_alerts,
       {"group", "job", "channel", "state", "event", "limit", "cursor"}},
      {"POST", "/alerts/{id}/resend", group_operator, resend_alert},
  };
}

}  // namespace rota::api
