#pragma once

#include <cstdint>
#include <exception>

namespace grammarkit {

// The fields of `grammarkit.Limits` that the core enforces.
struct Limits {
  uint64_t nodes;
  uint64_t states;
  uint64_t threads;
  uint64_t depth;
  uint64_t step_work;
  uint64_t arena_bytes;
};

// In place of a field: the thread's stack ran out before `depth` did.
constexpr const char* kMachineStack = "stack";

struct LimitExceeded : std::exception {
  LimitExceeded(const char* field_name, uint64_t needed, uint64_t allowed)
      : field(field_name), amount(needed), limit(allowed) {}
  const char* what() const noexcept override { return field; }

  const char* field;
  uint64_t amount;
  uint64_t limit;
};

inline void check_limit(const char* field, uint64_t amount, uint64_t limit) {
  if (amount > limit) [[unlikely]] {
    throw LimitExceeded(field, amount, limit);
  }
}

}  // namespace grammarkit
