#include "common/json_reader.hpp"
#include "common/json_writer.hpp"
#include "tests/support/catch.hpp"

namespace rota {

TEST_CASE("a reader's errors carry the path of the value") {
  JsonDocument document;
  const JsonValue root = document.parse(R"({"jobs": [{}, {"retry": {"max": "3", "typo": 1}}]})");
  std::vector<JsonValue> jobs;
  root.at("jobs").each_item([&](JsonValue job) { jobs.push_back(job); });
  const JsonValue retry = jobs.at(1).at("retry");

  CHECK_THROWS_WITH(retry.at("max").integer(), "jobs[1].retry.max: must be a whole number");
  CHECK_THROWS_WITH(retry.allow_only({"max"}), mentions("jobs[1].retry.typo: unknown field"));
  CHECK_THROWS_WITH(jobs[0].at("name"), "jobs[0].name: is required");
}

TEST_CASE("malformed JSON is refused with its place") {
  JsonDocument document;
  CHECK_THROWS_WITH(document.parse("{\n  \"a\": }"), mentions("line 2"));
  CHECK_THROWS_WITH(document.parse(""), mentions("nothing"));
  CHECK_THROWS_WITH(document.parse(std::string(5000, '[') + std::string(5000, ']')),
                    mentions("nested deeper"));
  CHECK_THROWS_WITH(document.parse(R"({"a":1,"a":2})").allow_only({"a"}), mentions("twice"));
  CHECK(document.parse("\xEF\xBB\xBF{\"a\":1}").at("a").integer() == 1);
}

TEST_CASE("whatever bytes are written come out as valid JSON") {
  JsonWriter json;
  json.begin_object().field("text", std::string("\"\\\n\0\xff中\xe4", 9)).field("flag", true);
  json.field("none", std::optional<int>()).field_if_set("zero", 0).field("wait", Duration(90s));
  const std::string text = json.end_object().take();

  JsonDocument document;
  CHECK(document.parse(text).at("text").view() == std::string("\"\\\n\0�中�", 13));
  CHECK(text.ends_with(R"("flag":true,"none":null,"wait":"1m30s"})"));
}

}  // namespace rota
