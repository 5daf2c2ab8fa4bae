#pragma once

#include <memory>

namespace rota {

/// A value that is usually the default, and then costs one pointer. Copies are deep.
template <class T>
class Sparse {
 public:
  Sparse() = default;
  Sparse(const Sparse& other) : value_(other.value_ ? std::make_unique<T>(*other) : nullptr) {}
  Sparse(Sparse&&) noexcept = default;
  Sparse& operator=(Sparse other) noexcept {
    value_.swap(other.value_);
    return *this;
  }
  ~Sparse() = default;

  const T& operator*() const { return value_ ? *value_ : usual; }
  const T* operator->() const { return &**this; }

  T& edit() {
    if (!value_) value_ = std::make_unique<T>();
    return *value_;
  }

  /// False means that it is certainly the default.
  bool edited() const { return value_ != nullptr; }
  bool operator==(const Sparse& other) const { return **this == *other; }

 private:
  static const T usual;
  std::unique_ptr<T> value_;
};

template <class T>
const T Sparse<T>::usual{};

}  // namespace rota
