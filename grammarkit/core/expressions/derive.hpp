// Reading expressions by their derivatives (Brzozowski, "Derivatives of Regular Expressions", 1964).
//
// The derivative of an expression by a byte stands for the rests of its texts that start with that byte. So
// the state of a match is itself an expression, and a text is accepted if the last state is nullable:
//
//     ("ab" | "c")*   --a-->   "b" ("ab" | "c")*   --b-->   ("ab" | "c")*
//
// The constructors turn whatever has no text into `kNothing`. So a byte is refused at once if no text goes on
// with it, and every state that is reached can be finished.
#pragma once

#include <optional>
#include <string_view>

#include "expressions/pool.hpp"

namespace grammarkit {

Expr derive_slowly(Pool& pool, Expr expr, Symbol symbol);

// What may follow `symbol` in a text of `expr`: `kNothing`, or an expression that has a text. Neither is
// pending. The facts of the two agree: a derivative of a regular expression is regular and has a text within
// its `longest`, and if a derivative is nullable, `shortest` was at most 1, unless that
// is the length of a finisher (items.hpp).
inline Expr derive(Pool& pool, Expr expr, Symbol symbol) {
  const Node& node = pool[expr];
  if (!node.may_start(symbol)) {
    return kNothing;
  }
  // A byte and a literal are quicker to derive than to look up.
  if (node.kind() == Kind::Bytes) {
    return kEmpty;
  }
  if (node.kind() == Kind::Concat && pool[node.concat().left].kind() == Kind::Bytes) {
    return node.concat().right;
  }
  std::optional<Expr> known = pool.recall(expr, derivative_topic(symbol));
  return known ? *known : derive_slowly(pool, expr, symbol);
}

Expr derive(Pool& pool, Expr expr, std::string_view text);

// Whether a regular expression has this text.
inline bool matches(Pool& pool, Expr regular, std::string_view text) {
  return pool[derive(pool, regular, text)].nullable;
}

// Bytes, `byte` among them, that all have the same derivative, so that one of them can be derived for all.
// These are the derivative classes of Owens, Reppy and Turon ("Regular-expression derivatives re-examined",
// 2009): the bytes that no set which could be read first tells apart. For `[a-z]+ | "if"`, the class of "i"
// is itself, and that of "a" is the other 25 letters. A class may be smaller than it could be.
ByteSet byte_class(Pool& pool, Expr expr, uint8_t byte);

// Calls `visit(bytes, derivative)` for disjoint classes that cover all bytes that `expr` starts with.
template <typename Visit>
void for_each_branch(Pool& pool, Expr expr, Visit&& visit) {
  for (ByteSet unseen = pool[expr].first; !unseen.empty();) {
    uint8_t byte = unseen.least();
    ByteSet bytes = byte_class(pool, expr, byte) & unseen;
    unseen &= ~bytes;
    if (Expr next = derive(pool, expr, byte)) {
      visit(bytes, next);
    }
  }
}

}  // namespace grammarkit
