#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <limits>

namespace grammarkit {

// What can run out. First come the fields of `grammarkit.Limits` that the core enforces.
enum class Limit : uint8_t {
  Nodes,
  States,
  Threads,
  Depth,
  StepWork,
  ArenaBytes,
  MachineStack,  // not a field: the thread's stack ran out before `Depth` did
};
constexpr size_t kLimitFields = static_cast<size_t>(Limit::MachineStack);

struct LimitExceeded : std::exception {
  LimitExceeded(Limit which, uint64_t amount, uint64_t most) : limit(which), needed(amount), allowed(most) {}
  const char* what() const noexcept override { return "a limit was exceeded"; }

  Limit limit;
  uint64_t needed;
  uint64_t allowed;
};

// A value for each field. One that is not set bounds nothing.
class Limits {
 public:
  Limits() { values_.fill(std::numeric_limits<uint64_t>::max()); }

  uint64_t& operator[](Limit field) { return values_[static_cast<size_t>(field)]; }
  uint64_t operator[](Limit field) const { return values_[static_cast<size_t>(field)]; }

  void enforce(Limit field, uint64_t amount) const {
    if (amount > (*this)[field]) [[unlikely]] {
      exceed(field, amount);
    }
  }

 private:
  // Out of line, which keeps `enforce` small enough to be inlined.
  [[noreturn, gnu::noinline]] void exceed(Limit field, uint64_t amount) const {
    throw LimitExceeded(field, amount, (*this)[field]);
  }

  std::array<uint64_t, kLimitFields> values_;
};

}  // namespace grammarkit
