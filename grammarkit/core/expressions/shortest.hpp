// Making up texts: the shortest ways to finish an expression.
#pragma once

#include <string>
#include <vector>

#include "expressions/pool.hpp"

namespace grammarkit {

// The byte of a set that a made-up text takes: the least printable one, if there is one.
uint8_t preferred_byte(const ByteSet& bytes);

// The first byte of a shortest text of `expr`, which is not nullable and starts with no whole token.
uint8_t next_byte(Pool& pool, Expr expr);

using Text = std::vector<Symbol>;

// One step towards a shortest text of `expr`, which is not nullable: appends the symbols that it starts with,
// if any, and pushes the parts that follow them, last first. Not for a Members node that owes entries.
void unfold(Pool& pool, Expr expr, Text& text, std::vector<Expr>& parts);

// Appends a shortest text of `expr`, the same one whatever the pool has derived before. Gives up and returns
// false once `text` is longer than `most`.
bool append_shortest(Pool& pool, Expr expr, size_t most, Text& text);

// The `count` shortest texts of a regular expression, or all of them.
std::vector<std::string> shortest_texts(Pool& pool, Expr regular, uint64_t count);
// A length that `count` of its texts stay within, or `kEndless` if it has fewer.
Length length_of_shortest(Pool& pool, Expr regular, uint64_t count);

}  // namespace grammarkit
