#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace rota {

/// The process's unused objects of a type that is costly to make, up to `Most` of them. Any thread
/// may use it.
template <class T, std::size_t Most>
class Spares {
 public:
  /// The one that was given back last, or null.
  static std::unique_ptr<T> take() {
    Spares& spares = instance();
    const std::lock_guard lock(spares.mutex_);
    if (spares.kept_.empty()) return nullptr;
    std::unique_ptr<T> spare = std::move(spares.kept_.back());
    spares.kept_.pop_back();
    return spare;
  }

  static void give_back(std::unique_ptr<T> spare) {
    Spares& spares = instance();
    const std::lock_guard lock(spares.mutex_);
    if (spares.kept_.size() < Most) spares.kept_.push_back(std::move(spare));
  }

 private:
  /// Never destroyed: a user may outlive any static object, and a library that the spares need may
  /// have shut down by then.
  static Spares& instance() {
    static auto* const spares = new Spares;
    return *spares;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> kept_;
};

}  // namespace rota
