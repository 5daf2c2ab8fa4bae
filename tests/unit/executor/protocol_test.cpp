#include "common/protocol.hpp"

#include "common/json_reader.hpp"
#include "tests/support/catch.hpp"

namespace rota {
namespace {

template <class Read>
std::string refusal_of(Read read) {
  try {
    read();
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("every field of the protocol survives the wire") {
  const std::string heartbeat =
      R"({"group":"g","id":"a","incarnation":"i","replaces":"h","beat":2,"installation":"n",)"
      R"("epoch":3,"sequence":4,"presence":"draining","holding":[5],"profile":{"slots":1,)"
      R"("inline_slots":2,"weight":3,"labels":{"a":"b"},"tasks":["http"],"interpreters":["sh"],)"
      R"("handlers":["x"],"inline_handlers":["noop"],"abilities":["env"],"version":"1"}})";
  CHECK(encode(decode_heartbeat(heartbeat)) == heartbeat);

  const std::string orders =
      R"({"installation":"n","epoch":1,"starts":[{"sequence":1,"run":2,"job":3,"job_name":"j",)"
      R"("scheduled_at":4,"task":{"http":{"url":"http://h/","method":"PUT","headers":{"A":"b"},)"
      R"("body":"c"}},"attempt":2,"shard_total":3,"shard_index":1,"params":"p","timeout":5,)"
      R"("env":{"A":"1"},"secret_env":{"B":"2"},"secret_headers":{"C":"3"},"workdir":"/",)"
      R"("user":"u","scheduled_date":"2027-03-01","flow":9,"flow_params":"f","item":"",)"
      R"("inputs":{"up":"o"},"max_output":67108864}],"stops":[{"run":7,"job":8}]})";
  CHECK(encode(decode_orders(orders)) == orders);

  const std::string report =
      R"({"group":"g","id":"a","installation":"n","logs":[{"run":1,"offset":2,"text":"t"}],)"
      R"("outputs":[{"run":3,"offset":4,"text":"u"}],)"
      R"("progress":[{"run":1,"percent":40,"message":"m"}],"results":[{"run":1,"sequence":2,)"
      R"("outcome":"failed","started_at":3,"finished_at":4,"exit_code":0,"message":"m",)"
      R"("output":"o"},{"run":3,"outcome":"succeeded","output_size":5}]})";
  CHECK(encode(decode_report(report)) == report);
}

TEST_CASE("a start that cannot be read spoils no other") {
  const Orders orders = decode_orders(R"({"installation":"n","epoch":1,"starts":[
      {"sequence":1,"run":11,"task":{"command":"a","shell":"zsh"}},
      {"sequence":2,"run":12,"task":{"container":"b"}},
      {"sequence":3,"run":13,"task":{"command":"c"},"colour":"red"}],"stops":[{"run":7}]})");
  REQUIRE(orders.starts.size() == 3);
  CHECK(orders.starts[0].unreadable.find("shell") != std::string::npos);
  CHECK((orders.starts[1].run == 12 && !orders.starts[1].unreadable.empty()));
  CHECK((orders.starts[2].unreadable.empty() && orders.starts[2].task == Task(CommandTask{"c"})));
  CHECK(orders.stops.size() == 1);
}

TEST_CASE("an input may be far longer than a variable") {
  const std::string text(1 << 20, 'x');
  const Orders orders{
      .starts = {{.sequence = 1, .run = 1, .task = CommandTask{"a"}, .inputs = {{"up", text}}},
                 {.sequence = 2, .run = 2, .task = CommandTask{"a"}, .env = {{"A", text}}}}};
  const Orders read = decode_orders(encode(orders));
  CHECK((read.starts.at(0).inputs == orders.starts[0].inputs));
  CHECK_THAT(read.starts.at(1).unreadable, mentions("65536"));
}

TEST_CASE("a heartbeat's profile is bounded, and a stored one loads whatever its size") {
  const auto verdict = [](const ExecutorProfile& profile) {
    CHECK((decode_profile(encode(profile)) == profile));
    Heartbeat heartbeat{.group = "g", .id = "a", .incarnation = "i"};
    heartbeat.profile = profile;
    return refusal_of([&] { decode_heartbeat(encode(heartbeat)); });
  };
  const auto names = [](std::size_t count, std::size_t bytes) {
    return std::vector(count, std::string(bytes, 'x'));
  };
  const std::string half(32 << 10, 'x');
  CHECK(verdict({.handlers = names(2000, 32)}) == "accepted");
  CHECK_THAT(verdict({.handlers = names(2000, 1), .inline_handlers = {"a"}}), mentions("2000"));
  CHECK_THAT(verdict({.handlers = names(300, 255)}), mentions("65536 bytes"));
  CHECK_THAT(verdict({.labels = {{"a", half}, {"b", half}}}), mentions("65536 bytes"));
}

TEST_CASE("a profile may offer what the scheduler has never heard of") {
  const ExecutorProfile profile =
      decode_profile(R"({"tasks":["container","http"],"abilities":["teleport","env"]})");
  CHECK(profile.tasks == std::vector{TaskKind::http});
  CHECK(profile.abilities == std::vector{Ability::env});
  CHECK(decode_profile("{}").abilities.size() == 4);
  CHECK(decode_profile(R"({"abilities":[]})").abilities.empty());
}

TEST_CASE("a long message is cut, and its report is taken") {
  Report report{.group = "g", .id = "a"};
  report.results.push_back({.run = 1, .message = std::string(5000, '\0')});
  CHECK(decode_report(encode(report)).results.at(0).message == std::string(max_message_bytes, ' '));
}

TEST_CASE("a bad heartbeat is refused with its field") {
  const auto refusal = [](const std::string& fields) {
    return refusal_of(
        [&] { decode_heartbeat(R"({"group":"g","incarnation":"i",)" + fields + "}"); });
  };
  CHECK(refusal(R"("id":"a","new_field":[],"holding":null)") == "accepted");
  CHECK(refusal(R"("id":"a b")").starts_with("id: "));
  CHECK(refusal(R"("id":"a","profile":{"weight":101})") == "profile.weight: must be at most 100");
  CHECK(refusal(R"("id":"a","holding":[1,"2"])") == "holding[1]: must be a whole number");
}

TEST_CASE("a bad task is refused with its field") {
  const auto refusal = [](std::string_view json) {
    return refusal_of([json] { read_task(JsonDocument().parse(json)); });
  };
  CHECK(refusal(R"({"http":{"url":"HTTPS://h","method":"post"}})") == "accepted");
  CHECK(refusal(R"({"command":"a","handler":"b"})").find("exactly one of") != std::string::npos);
  CHECK(refusal(R"({"command":" "})") == "command: must not be empty");
  CHECK(refusal(R"({"command":"a","interpreter":"sh"})").starts_with("interpreter: "));
  CHECK(refusal(R"({"http":{"url":"file:///etc/hosts"}})").starts_with("http.url: "));
  CHECK(refusal(R"({"http":{"url":"http:///path"}})") == "http.url: must name a host");
  CHECK(refusal(R"({"http":{"url":"http://h","headers":{"A":"b\r\nC: d"}}})") ==
        "http.headers.A: must not contain a line break");
}

}  // namespace rota
