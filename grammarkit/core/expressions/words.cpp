#include "expressions/words.hpp"

#include "expressions/members.hpp"

namespace grammarkit {
namespace {

void validate(const WordList& list) {
  std::string_view previous;
  for (const WordList::Item& item : list.items) {
    INVARIANT(previous < item.text);
    previous = item.text;
  }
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
  if constexpr (kValidates) {
    validate(*list);
  }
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
  Expr after = list.member_state ? after_key(pool, *list.member_state, item.entry) : kEmpty;
  INVARIANT(!pool[after].is_dead());
  return after;
}

Expr derive_words(Pool& pool, const Node::Words& range, uint8_t byte) {
  const WordList& list = pool.word_lists[range.list];
  WordStep step = step_words(list, range, byte);
  return pool.alt(step.ended ? after_word(pool, list, *step.ended) : kNothing, word_range(pool, step.longer));
}

}  // namespace grammarkit
