// A choice of texts, each with a tail of its own, written as a trie: however many there are, one reading
// follows them. A *shortcut* is a second way over some letters, such as the special token that spells them:
//
//     o--"<tool_call>"--o--'{"name": "'--o--"search"--tail
//      \___shortcut____/                  \--"send"--tail
//
// It leads exactly where its letters lead, wherever they occur.
#pragma once

#include <map>

#include "expressions/pool.hpp"

namespace grammarkit {

using Shortcuts = std::map<std::string, Expr, std::less<>>;

// The texts and the letters of the shortcuts are UTF-8.
Expr prefix_tree(Pool& pool, std::vector<std::pair<std::string, Expr>> options, const Shortcuts& shortcuts);

}  // namespace grammarkit
