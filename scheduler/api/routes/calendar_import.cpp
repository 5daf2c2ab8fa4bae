#include "scheduler/api/call.hpp"
#include "scheduler/api/holidays/import.hpp"
#include "scheduler/api/responses.hpp"
#include "scheduler/api/routes/routes.hpp"
#include "scheduler/core/members.hpp"

namespace rota::api {
namespace {

constexpr std::size_t max_import_bytes = 4 << 20;
constexpr Duration longest_import = 5s;

void import_holidays(Call& call) {
  const Now start = read_clocks();
  const auto checkpoint = [&] {
    call.give_up_if_abandoned();
    if (read_clocks().steady - start.steady < longest_import) return;
    throw holidays::refusal(Phrase("import_too_slow",
                                   "it takes over {limit} to read; import a part of it at a time",
                                   format_duration(longest_import)));
  };
  const std::chrono::year_month_day today(std::chrono::floor<std::chrono::days>(start.wall));
  const std::string text = JsonMembers(call.body(), {"text"}).at("text").text(max_import_bytes);
  const auto days = holidays::read_holidays(text, static_cast<int>(today.year()), checkpoint);
  call.send(object_response([&](JsonWriter& json) {
    json.field("holidays", days.holidays()).field("workdays", days.workdays());
  }));
}

}  // namespace

Routes calendar_import_routes() {
  const auto on_worker = [](Call& call) { call.work([&call] { import_holidays(call); }); };
  // JSON's escapes make the body longer than the text.
  return {{.method = "POST",
           .path = "/calendars/import",
           .access = signed_in,
           .handle = on_worker,
           .max_body_bytes = 2 * max_import_bytes,
           .only_reads = true}};
}

}  // namespace rota::api
