#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/http/loop.hpp"
#include "common/time.hpp"

// Bytes over TCP or TLS. Private to the server and the client, and confined to the loop's thread.

namespace rota::http {

/// The certificates and settings that TLS connections share.
struct TlsContext;
/// Both throw an Error that names the file at fault.
std::shared_ptr<TlsContext> server_tls(const std::string& certificate, const std::string& key);
std::shared_ptr<TlsContext> client_tls(const std::string& ca_file);

/// One socket with an input buffer, an output queue and a deadline. Its pending operations keep
/// it alive until close().
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  /// The most input that is buffered. Reading stops there until some is consumed.
  static constexpr std::size_t max_input = 131072;

  /// Plain without `tls`.
  Connection(Loop& loop, std::shared_ptr<TlsContext> tls);
  virtual ~Connection();

  /// Takes over an accepted socket.
  void adopt(int descriptor, bool ipv6);
  /// Tries each address of the host, and verifies its certificate.
  void connect(const std::string& host, const std::string& port);
  /// No on_… member is called afterwards, apart from on_closed().
  void close();
  bool is_closed() const;

 protected:
  virtual void on_ready() = 0;
  virtual void on_input() = 0;
  /// Everything that was queued has been written.
  virtual void on_drained() {}
  /// The peer has closed (`failure` is empty), or the connection has failed.
  virtual void on_end(const std::string& failure) = 0;
  virtual void on_deadline() = 0;
  virtual void on_closed() = 0;

  /// Asks for one call of on_input() or on_end(), unless that has been asked for already.
  void read();
  /// What has been read and not consumed. Consume by removing a prefix.
  std::string_view& input();

  void write(std::string bytes, std::function<void()> written = {});
  /// A small body shares its head's packet, and a large one is not copied.
  void write_message(std::string head, std::string body);
  bool is_writing() const;
  void shut_down_writing();

  /// Cheap enough for every request: the timer is only touched when the deadline comes closer.
  void expire_after(Duration delay);
  void never_expire();
  /// Asks the kernel whether the connection is open, with nothing waiting to be read.
  bool is_quiet();

 private:
  struct Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace rota::http
