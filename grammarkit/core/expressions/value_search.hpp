// Ways to finish a JSON text that give it different values, short ones first.
//
// Going through the texts in order of length will not do: an object with ten keys has millions of them before
// the second value. So the search goes from value to value. It starts with the shortest text. A text with a
// new value is *followed*: at each of its bytes every other byte is tried, and finished by the shortest way.
//
//     {"a":0}     gives     {"a":1}   {"a":2}   {"a":-0}   {"a":0.0}   {"a":0,"":0}   ...
//
// Some of those, such as `{"a":0.0}`, only spell a known value again. They may lead on to new ones, here
// `{"a":0.5}`, but mostly do not. So they are followed last, and only so many in a row. That makes the work
// linear in the number of values that are turned down. The price is that a value which lies behind hundreds
// of respellings is missed. Whoever searches must be safe without it, and only loses a text.
#pragma once

#include "expressions/pool.hpp"
#include "expressions/value_reader.hpp"

namespace grammarkit {

struct Example {
  std::string text;
  Fingerprint value;
};

// The bytes of `append_shortest`, remembered.
std::shared_ptr<const std::string> shortest_text(Pool& pool, Expr expr);

// Offers texts of `rest` to `take`, each with the value that it gives what `reader` has read, until one is
// taken. No value is offered twice. The order depends on nothing but the arguments.
std::optional<Example> find_value(Pool& pool, Expr rest, const ValueReader& reader,
                                  const std::function<bool(const Example&)>& take);

// The first values that `find_value` offers for a whole expression: at least `count`, or all. Remembered.
const std::vector<Example>& examples(Pool& pool, Expr expr, uint64_t count);

}  // namespace grammarkit
