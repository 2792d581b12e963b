// The Python face of the core, which `__init__.pyi` documents. All that comes from Python is checked here.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "bindings/call.hpp"
#include "expressions/pool.hpp"

namespace grammarkit {

namespace nb = nanobind;

void bind_pool(nb::module_& module);
void bind_parser(nb::module_& module);
void bind_matcher(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_plain_schema(nb::module_& module);
void bind_logits(nb::module_& module);

Limits limits_from(nb::handle object);
nb::object limit_error(const LimitExceeded& exceeded);
Expr expr_from(const Pool& pool, nb::handle expr);

// Makes a method of a function. It holds the mutex of each pool that it is given, and has a fresh allowance
// of work.
template <typename Result, typename... Arguments>
auto task(Result (*function)(Pool&, Arguments...)) {
  return [function](Pool& pool, Arguments... arguments) {
    auto lock_if_pool = []<typename Argument>(const Argument& argument) {
      if constexpr (std::is_same_v<Argument, Pool>) {
        return std::unique_lock(argument.mutex);
      } else {
        return nullptr;
      }
    };
    MixedCall call;
    [[maybe_unused]] std::tuple locks{lock_if_pool(pool), lock_if_pool(arguments)...};
    pool.meter.begin_task();
    return function(pool, std::forward<Arguments>(arguments)...);
  };
}

// Copying or sorting so many items takes a millisecond or more, in which nothing reports.
constexpr size_t kManyItems = 10'000;

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
nb::bytes to_bytes(const ByteSet& set);

}  // namespace grammarkit
