#include "executor/masker.hpp"

#include "common/decoder.hpp"

#include <random>

#include "executor/script.hpp"
#include "tests/support/catch.hpp"

namespace rota::executor {

TEST_CASE("secrets are masked, also where they overlap") {
  const Masker masker({"hunter2", "r2d2", "aa"});
  CHECK(masker.mask("a hunter2 b") == "a *** b");
  CHECK(masker.mask("hunter2d2!") == "***!");
  CHECK(masker.mask("aaaaa hunter") == "*** hunter");
}

TEST_CASE("masking does not depend on where the stream is split") {
  std::mt19937 random(7);
  const auto word = [&random](std::size_t most) {
    std::string text(1 + random() % most, 'a');
    for (char& c : text) c = static_cast<char>('a' + random() % 3);
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const std::vector<std::string> secrets{word(5), word(5) + "c"};
    const std::string text = word(60);
    Masker masker(secrets);
    std::string shown;
    for (std::size_t at = 0, size = 0; at < text.size(); at += size) {
      size = 1 + random() % 6;
      shown += masker.feed(std::string_view(text).substr(at, size));
    }
    shown += masker.finish();
    CAPTURE(text, secrets);
    REQUIRE(shown == masker.mask(text));
    for (const std::string& secret : secrets) REQUIRE(shown.find(secret) == std::string::npos);
  }
}

TEST_CASE("only what may be a secret or half a character is held back") {
  Masker masker({"hunter2"});
  CHECK(masker.feed("it is hun") == "it is ");
  CHECK(masker.feed("gry \xE4\xB8") == "hungry ");
  CHECK(masker.feed("\xAD") == "中");
}

TEST_CASE("the lines of a key and the credential of a header are secrets too") {
  const Masker masker(secrets_of({.secret_env = {{"EMPTY", ""}, {"KEY", "{\nline-of-a-key\n}\n"}},
                                  .secret_headers = {{"Authorization", "Bearer abc123"}}}));
  CHECK(masker.mask("{ line-of-a-key, Bearer, abc123 }") == "{ ***, Bearer, *** }");
}

TEST_CASE("NUL and invalid UTF-8 become replacement characters") {
  CHECK(with_escaped_bytes(std::string("a\0b\xFF\xE4", 5)) == R"(a\x00b\xff\xe4)");
}

TEST_CASE("a script saved on Windows runs like any other") {
  CHECK(without_windows_marks("\xEF\xBB\xBF#!/bin/sh\r\nls\r\n") == "#!/bin/sh\nls\n");
  CHECK(without_windows_marks("cat <<E\nkept\r\nE") == "cat <<E\nkept\r\nE");
}

TEST_CASE("the interpreter is the named one, the #! line's or /bin/sh") {
  using Words = std::vector<std::string>;
  CHECK(choose_interpreter("python3 -u", "#!/bin/bash").arguments ==
        Words{"/usr/bin/env", "python3", "-u"});
  CHECK(choose_interpreter("", "\n#! /bin/bash -e\nls").arguments == Words{"/bin/bash", "-e"});
  CHECK(choose_interpreter("", "ls").arguments == Words{"/bin/sh"});
  CHECK(choose_interpreter("pwsh", "ls").file_name == "script.ps1");
}

}  // namespace rota::executor
