#pragma once

#include <utility>

#include "expressions/pool.hpp"

namespace grammarkit {

using CodeRange = std::pair<uint32_t, uint32_t>;  // inclusive

// The UTF-8 of one code point from the ranges. Surrogates have none.
Expr characters(Pool& pool, std::vector<CodeRange> ranges);

// One text. Characters beyond ASCII stay whole, so that a vocabulary can be asked whether it has them.
Expr literal(Pool& pool, std::string_view text);

}  // namespace grammarkit
