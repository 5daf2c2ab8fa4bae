#pragma once

#include <memory>
#include <utility>

namespace rota {

/// A large value that is seldom changed and often copied. Copies share it, on any thread.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const { return value_ ? *value_ : usual; }
  const T* operator->() const { return &**this; }
  /// Makes a copy of its own first. The reference lasts until this is next copied or assigned.
  T& edit() {
    auto own = std::make_shared<T>(**this);
    value_ = own;
    return *own;
  }

  bool operator==(const Shared& other) const { return value_ == other.value_ || **this == *other; }

 private:
  static const T usual;
  std::shared_ptr<const T> value_;
};

template <class T>
const T Shared<T>::usual{};

}  // namespace rota
