#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/http/loop.hpp"
#include "executor/file.hpp"

namespace rota::executor {

/// Messages over a Unix socket, each a letter and a text. Only the loop's thread may use it, and no
/// callback runs once it has been destroyed, which one may do.
class Channel {
 public:
  using OnMessage = std::function<void(char kind, std::string_view text)>;

  /// `on_close` comes after the last message. An exception from `on_message` closes it.
  Channel(http::Loop& loop, File socket, OnMessage on_message, std::function<void()> on_close);
  ~Channel();

  /// It never blocks.
  void send(char kind, std::string_view text = {});

  /// Blocks for one message, before there is a Channel. Throws if the socket closes first.
  static std::string receive(const File& socket);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The socket in a folder, however long its path is. Only its owner can reach it.
class Doorway {
 public:
  /// Replaces any that was left there. Throws if it cannot.
  Doorway(http::Loop& loop, const std::filesystem::path& folder);
  ~Doorway();

  /// Calls `admit` once, on the loop.
  void await(std::function<void(File)> admit);
  static bool is_in(const std::filesystem::path& folder);
  /// Invalid if nobody is there.
  static File enter(const std::filesystem::path& folder);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rota::executor
