#include "executor/channel.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cstring>

#include "common/log.hpp"

namespace rota::executor {
namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

/// The letter, and the length of the text in this machine's byte order.
constexpr std::size_t message_head_bytes = 1 + sizeof(std::uint32_t);
constexpr std::size_t channel_block_bytes = 64 << 10;
constexpr const char* socket_file = "socket";

std::size_t length_in(const char* head) {
  std::uint32_t length = 0;
  std::memcpy(&length, head + 1, sizeof length);
  return length;
}

/// Calls bind(2) or connect(2) by way of a descriptor of the folder, since an address is short.
File socket_in(const std::filesystem::path& folder,
               int (*attach)(int, const sockaddr*, socklen_t)) {
  const File place(folder, O_PATH | O_DIRECTORY);
  File socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path, "/proc/self/fd/{}/{}", place.descriptor(), socket_file);
  if (!place ||
      attach(socket.descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return socket;
}

}  // namespace

struct Channel::State : std::enable_shared_from_this<State> {
  State(http::Loop& loop, File file, OnMessage message, std::function<void()> close)
      : socket(loop.context(), file.release()),
        on_message(std::move(message)),
        on_close(std::move(close)) {}

  void when(Descriptor::wait_type ready, void (State::*go_on)()) {
    socket.async_wait(ready, [self = shared_from_this(), go_on](const boost::system::error_code&) {
      if (self->socket.is_open()) ((*self).*go_on)();
    });
  }

  void read() {
    std::array<char, channel_block_bytes> block;
    const ssize_t count = ::recv(socket.native_handle(), block.data(), block.size(), MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
      return when(Descriptor::wait_read, &State::read);
    if (count > 0) input.append(block.data(), static_cast<std::size_t>(count));
    if (count > 0 && deliver()) return when(Descriptor::wait_read, &State::read);
    if (!socket.is_open()) return;
    socket.close();
    on_close();
  }

  /// Returns whether it goes on.
  bool deliver() try {
    std::string_view rest = input;
    while (socket.is_open() && rest.size() >= message_head_bytes &&
           rest.size() >= message_head_bytes + length_in(rest.data())) {
      const std::string_view text = rest.substr(message_head_bytes, length_in(rest.data()));
      on_message(rest.front(), text);
      rest.remove_prefix(message_head_bytes + text.size());
    }
    if (rest.size() < input.size()) std::string(rest).swap(input);
    // Growing by steps would copy a large message many times.
    if (input.size() >= message_head_bytes)
      input.reserve(message_head_bytes + length_in(input.data()) + channel_block_bytes);
    return socket.is_open();
  } catch (const std::exception& error) {
    log::error("a message between the agent and a keeper could not be taken: {}", error.what());
    return false;
  }

  void write() {
    if (!write_some()) when(Descriptor::wait_write, &State::write);
  }

  /// Returns whether nothing is left.
  bool write_some() {
    if (output.empty()) return true;
    const ssize_t count = ::send(socket.native_handle(), output.data() + written,
                                 output.size() - written, MSG_DONTWAIT | MSG_NOSIGNAL);
    // If the peer has gone, reading finds that out.
    const bool failed = count < 0 && errno != EAGAIN && errno != EINTR;
    written += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (!failed && written < output.size()) return false;
    std::string().swap(output);
    written = 0;
    return true;
  }

  Descriptor socket;
  OnMessage on_message;
  std::function<void()> on_close;
  std::string input;
  std::string output;
  std::size_t written = 0;
};

Channel::Channel(http::Loop& loop, File socket, OnMessage on_message,
                 std::function<void()> on_close)
    : state_(std::make_shared<State>(loop, std::move(socket), std::move(on_message),
                                     std::move(on_close))) {
  state_->when(Descriptor::wait_read, &State::read);
}

Channel::~Channel() {
  // A large start may still be on its way when the agent leaves.
  pollfd writable{.fd = state_->socket.native_handle(), .events = POLLOUT};
  while (state_->socket.is_open() && !state_->write_some() && ::poll(&writable, 1, 1000) > 0) {
  }
  boost::system::error_code ignored;
  state_->socket.close(ignored);
}

void Channel::send(char kind, std::string_view text) {
  if (!state_->socket.is_open()) return;
  const bool was_idle = state_->output.empty();
  const auto length = static_cast<std::uint32_t>(text.size());
  state_->output.append(1, kind)
      .append(reinterpret_cast<const char*>(&length), sizeof length)
      .append(text);
  if (was_idle) state_->write();
}

std::string Channel::receive(const File& socket) {
  const auto take = [&socket](std::size_t count) {
    std::string bytes(count, '\0');
    if (::recv(socket.descriptor(), bytes.data(), count, MSG_WAITALL) !=
        static_cast<ssize_t>(count))
      throw std::runtime_error("only an executor can start a keeper");
    return bytes;
  };
  return take(length_in(take(message_head_bytes).data()));
}

struct Doorway::State {
  Descriptor listener;
};

Doorway::Doorway(http::Loop& loop, const std::filesystem::path& folder) {
  ::unlink((folder / socket_file).c_str());
  File socket = socket_in(folder, ::bind);
  if (!socket || ::listen(socket.descriptor(), 4) != 0)
    throw_errno("cannot listen in " + folder.string());
  state_ = std::make_unique<State>(State{{loop.context(), socket.release()}});
}

Doorway::~Doorway() = default;

void Doorway::await(std::function<void(File)> admit) {
  state_->listener.async_wait(Descriptor::wait_read, [this, admit = std::move(admit)](
                                                         const boost::system::error_code& failure) {
    if (failure) return;
    File socket(::accept4(state_->listener.native_handle(), nullptr, nullptr, SOCK_CLOEXEC));
    socket ? admit(std::move(socket)) : await(admit);
  });
}

bool Doorway::is_in(const std::filesystem::path& folder) {
  return ::access((folder / socket_file).c_str(), F_OK) == 0;
}

File Doorway::enter(const std::filesystem::path& folder) { return socket_in(folder, ::connect); }

}  // namespace rota::executor
