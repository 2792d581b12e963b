// The same texts, cut into other lexemes than the grammar has, where those are quicker to split.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

// The item of a loop, as runs of its plain options and as its other options. Walked as it is written,
// `([^*] | "*" inline "*")*` takes the whole vocabulary apart a character at a time. As `[^*]+` it takes
// nearly all tokens at once.
struct Runs {
  Expr run;     // regular, or `kNothing` if no option is a lexeme that starts with many bytes
  Expr others;  // set with `run`
  // Some other option recurses, and starts like a run. A token such as "******" then has many readings.
  bool is_ambiguous;
};
// For a repetition that needs at most one more round, and has more to spare than a token has bytes.
Runs runs_of(Pool& pool, Expr loop, uint64_t horizon);

// The regular stretches of a grammar, in any order and number. Whatever follows a part that is not regular is
// among these texts.
Expr loose_texts(Pool& pool, Expr root);

// Whether a lexeme is better walked part by part. The states of `.{1,90} ", " .{1,90}` are pairs of counts,
// and those of `.* "e" .{20}` are sets of counts, so hardly any comes twice, while those of the parts do.
bool multiplies_counts(Pool& pool, Expr lexeme);

}  // namespace grammarkit
