// The Python face of the core, which `__init__.pyi` documents. All that comes from Python is checked here.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "expressions/pool.hpp"

namespace grammarkit {

namespace nb = nanobind;

void bind_pool(nb::module_& module);
void bind_matcher(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_plain_schema(nb::module_& module);
void bind_logits(nb::module_& module);

Limits limits_from(nb::handle object);
nb::object limit_error(const LimitExceeded& exceeded);
Expr expr_from(const Pool& pool, nb::handle expr);

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
inline nb::bytes to_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }
nb::bytes to_bytes(const ByteSet& set);

}  // namespace grammarkit
