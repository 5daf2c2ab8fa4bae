#include "scheduler/api/output_stream.hpp"

#include "common/json_writer.hpp"
#include "common/log.hpp"
#include "scheduler/store/outputs.hpp"

namespace rota::api {
namespace {

constexpr std::size_t output_bytes_in_write = 512 << 10;

class OutputSender : public std::enable_shared_from_this<OutputSender> {
 public:
  OutputSender(Services& services, http::Responder responder, OutputStream stream)
      : services_(services), responder_(std::move(responder)), stream_(std::move(stream)) {}

  void begin() {
    responder_->begin_stream(stream_.head);
    write(std::move(stream_.texts.front()));
  }

 private:
  void write(std::string piece) {
    const auto go_on = [self = shared_from_this()] {
      if (self->done_ == self->stream_.outputs.size()) return self->responder_->end_stream();
      self->guarded([&] {
        self->services_.workers.post([self] { self->guarded([&] { self->send_part(); }); },
                                     self->stream_.caller);
      });
    };
    piece.empty() ? go_on() : responder_->write(std::move(piece), go_on);
  }

  void send_part() {
    OutputPart part;
    services_.store.read([&](store::Connection& db) {
      part = store::read_output(db, stream_.outputs[done_], cursor_, output_bytes_in_write);
    });
    if (part.is_damaged) {
      log::error("a part of an output of flow {} is missing", stream_.outputs[done_].flow);
      if (stream_.on_damage) stream_.on_damage();
      return;
    }
    if (stream_.escapes) {
      const std::string quoted = JsonWriter().value(part.text).take();
      part.text.assign(quoted, 1, quoted.size() - 2);
    }
    cursor_ = part.next.value_or(OutputCursor());
    if (!part.next) part.text += stream_.texts[++done_];
    write(std::move(part.text));
  }

  /// The responder goes with this, which breaks the connection.
  template <class Work>
  void guarded(Work work) try {
    work();
  } catch (const Error& error) {
    log::warning("an output could not be sent: {}", error.what());
  }

  Services& services_;
  http::Responder responder_;
  OutputStream stream_;
  std::size_t done_ = 0;
  OutputCursor cursor_;
};

}  // namespace

void send_outputs(Services& services, http::Responder responder, OutputStream stream) {
  std::make_shared<OutputSender>(services, std::move(responder), std::move(stream))->begin();
}

}  // namespace rota::api
