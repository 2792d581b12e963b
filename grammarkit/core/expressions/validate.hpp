// Checks the invariants that node.hpp, members.hpp and derive.hpp state.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

// The node is not pending.
void validate_node(const Pool& pool, Expr expr);
void validate_derivative(const Pool& pool, Expr expr, Expr next);

}  // namespace grammarkit
