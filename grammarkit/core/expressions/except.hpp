// A regular language with finitely many texts taken out, as in "any key but these".
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

// `finite` is made of `words` and of what `with_text` returns.
Expr except(Pool& pool, Expr regular, Expr finite);
// Adds a text to a finite set, at a cost that does not grow with the set.
Expr with_text(Pool& pool, Expr finite, std::string_view text);

}  // namespace grammarkit
