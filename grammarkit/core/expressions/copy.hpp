// Copying an expression between pools, and fitting it to a vocabulary on the way.
#pragma once

#include <map>
#include <optional>

#include "expressions/pool.hpp"

namespace grammarkit {

struct Narrowing {
  // Single bytes, or ASCII and whole characters: what the vocabulary can write by itself. Absent: everything.
  std::optional<std::vector<std::string>> alphabet;
  std::map<std::string, std::vector<TokenId>> tokens;  // by label; a label without ids matches nothing
  std::vector<TokenId> stop_ids;  // ascending; each is kept only as the last symbol of a text
};

// The constructors run again, so whatever narrowing leaves without a text disappears. With stop ids, `root`
// is resolved.
Expr copy_into(Pool& target, const Pool& source, Expr root, const Narrowing* narrowing = nullptr);
// Copies the first of `exprs`, and replaces each with its copy: `kNothing` for one that the first does not
// reach, unless it is regular and the target has it anyway.
void copy_with_parts(Pool& target, const Pool& source, std::span<Expr> exprs);

}  // namespace grammarkit
