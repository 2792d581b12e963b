#include "expressions/except.hpp"

#include "expressions/derive.hpp"

namespace grammarkit {
namespace {

// The shortest text of `regular` that is not in `finite`, where the empty text is not one. After a byte that
// starts nothing in `finite`, any text will do. The other bytes lead to an `Except` of shorter exclusions, so
// the recursion ends. The search is what tells an `Except` without texts from one that has some.
Length shortest_outside(Pool& pool, Expr regular, Expr finite) {
  Descent descent(pool.meter);
  ByteSet contested = pool[finite].first;
  Length least = kEndless;
  for_each_branch(pool, regular, [&](const ByteSet& bytes, Expr next) {
    if (bytes.meets(~contested)) {
      least = std::min(least, pool[next].shortest);
    }
  });
  (contested & pool[regular].first).for_each([&](uint8_t byte) {
    Expr next = derive(pool, regular, byte);
    if (pool[next].shortest < least) {
      least = std::min(least, pool[except(pool, next, derive(pool, finite, byte))].shortest);
    }
  });
  return plus(least, 1);
}

}  // namespace

Expr except(Pool& pool, Expr regular, Expr finite) {
  const Node& whole = pool[regular];
  const Node& removed = pool[finite];
  if (regular == kNothing || finite == kNothing) {
    return regular;
  }
  if (whole.kind() == Kind::Except) {
    return except(pool, whole.except().whole, pool.alt(whole.except().removed, finite));
  }
  Fingerprint print = seal(whole.print.with(removed.print.with(0)), Kind::Except);
  if (Expr known = pool.find(print)) {
    return known;
  }
  bool keeps_shortest = whole.shortest < removed.shortest;
  return pool.add({Node::Except{regular, finite},
                   {.print = print,
                    .first = whole.first,
                    .shortest = keeps_shortest ? whole.shortest : shortest_outside(pool, regular, finite),
                    .longest = whole.longest,
                    .nullable = whole.nullable && !removed.nullable}});
}

Expr with_text(Pool& pool, Expr finite, std::string_view text) {
  // Going down, set aside at each byte the options that the text does not enter; then rebuild going up.
  std::vector<std::vector<Expr>> bypassed;
  for (char next : text) {
    auto byte = static_cast<uint8_t>(next);
    std::vector<Expr> options =
        pool[finite].kind() == Kind::Alt ? pool.children(finite) : std::vector{finite};
    auto entered = std::ranges::find_if(options, [&](Expr option) {
      return pool[option].kind() == Kind::Concat && pool[option].first.has(byte);
    });
    if (entered == options.end()) {
      break;
    }
    finite = pool[*entered].concat().right;
    options.erase(entered);
    bypassed.push_back(std::move(options));
  }
  Expr rebuilt = pool.alt(finite, pool.byte_chain(text.substr(bypassed.size())));
  for (; !bypassed.empty(); bypassed.pop_back()) {
    bypassed.back().push_back(pool.concat(pool.byte_chain(text.substr(bypassed.size() - 1, 1)), rebuilt));
    rebuilt = pool.alt(bypassed.back());
  }
  return rebuilt;
}

}  // namespace grammarkit
