#include "expressions/words.hpp"

#include "expressions/derive.hpp"
#include "expressions/members.hpp"

namespace grammarkit {
namespace {

// The shortest text of `regular` that is not in `finite`, where the empty text is not one.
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

Expr words(Pool& pool, std::vector<std::string> texts) {
  sort_distinct(texts);
  Expr empty_word = std::erase(texts, "") ? kEmpty : kNothing;
  auto owner = std::make_shared<const std::vector<std::string>>(std::move(texts));
  auto list = std::make_shared<WordList>();
  list->owner = owner;
  list->items.reserve(owner->size());
  for (const std::string& text : *owner) {
    list->items.push_back({text});
    list->print = list->print.with(text);
    pool.charge(sizeof(text) + text.size());
  }
  return pool.alt(empty_word, all_words(pool, std::move(list)));
}

Expr all_words(Pool& pool, std::shared_ptr<const WordList> list) {
  uint64_t count = list->items.size();
  pool.charge(sizeof(WordList) + count * sizeof(WordList::Item));
  return word_range(pool, {pool.word_lists.add(std::move(list)), 0, 0, count});
}

Expr word_range(Pool& pool, const Node::Words& range) {
  if (range.low == range.high) {
    return kNothing;
  }
  const WordList& list = pool.word_lists[range.list];
  Fingerprint print = seal(list.print.with(range.depth).with(range.low << 32 | range.high), Kind::Words);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Node node(range, {.print = print, .regular = !list.member_state});
  pool.meter.spend(range.high - range.low);
  for (uint64_t index = range.low; index < range.high; ++index) {
    const WordList::Item& item = list.items[index];
    Length rest = saturate(item.text.size() - range.depth);
    node.first.add(static_cast<uint8_t>(item.text[range.depth]));
    node.shortest = std::min(node.shortest, plus(rest, item.after));
    node.longest = std::max(node.longest, rest);
  }
  return pool.add(node);
}

WordStep step_words(const WordList& list, const Node::Words& range, uint8_t byte) {
  std::span items = std::span(list.items).subspan(range.low, range.high - range.low);
  auto next_byte = [&](const WordList::Item& item) { return static_cast<uint8_t>(item.text[range.depth]); };
  auto found = std::ranges::equal_range(items, byte, {}, next_byte);
  uint64_t low = range.low + static_cast<uint64_t>(found.begin() - items.begin());
  WordStep step{nullptr, {range.list, range.depth + 1, low, low + found.size()}};
  if (!found.empty() && found.front().text.size() == step.longer.depth) {
    step.ended = &found.front();
    ++step.longer.low;
  }
  return step;
}

Expr after_word(Pool& pool, const WordList& list, const WordList::Item& item) {
  return list.member_state ? after_key(pool, *list.member_state, item.entry) : kEmpty;
}

Expr derive_words(Pool& pool, const Node::Words& range, uint8_t byte) {
  const WordList& list = pool.word_lists[range.list];
  WordStep step = step_words(list, range, byte);
  return pool.alt(step.ended ? after_word(pool, list, *step.ended) : kNothing, word_range(pool, step.longer));
}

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
