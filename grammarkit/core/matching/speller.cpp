#include "matching/speller.hpp"

#include "expressions/items.hpp"

namespace grammarkit {
namespace {

// Where all keys start with the same mark, as with a quote, tokens join that to the separator before it.
size_t opening_length(const MemberSpec& spec) { return spec.first.is_single() ? 1 : 0; }
// The same for the brackets and the quote with which an item of a set starts.
size_t opening_length(std::string_view item) {
  return std::min(item.find_first_not_of("[{\""), item.size() - 1);
}
std::string_view opening_of(std::string_view item) { return item.substr(0, opening_length(item)); }

}  // namespace

Speller::Speller(Pool& pool, const Trie& trie, std::vector<TokenId> avoided)
    : pool_(pool), trie_(trie), avoided_(std::move(avoided)) {
  cells_.push_back({.first = kGap});
}

void Speller::charge(size_t bytes) {
  pool_.charge(bytes);
  pool_.limits().enforce(Limit::ArenaBytes, pool_.derived_bytes());
}

FlatMap<KeyPair, Suffix>& Speller::shard(Shards& shards, Expr expr) {
  constexpr Expr kExprsPerShard = 4096;
  while (shards.size() <= expr / kExprsPerShard) {
    charge(shards.emplace_back().memory_bytes());
  }
  return shards[expr / kExprsPerShard];
}

void Speller::remember(FlatMap<KeyPair, Suffix>& memo, const KeyPair& key, Suffix text) {
  size_t before = memo.memory_bytes();
  memo.insert(key, text);
  charge(memo.memory_bytes() - before);
}

Suffix Speller::add(const Cell& cell) {
  charge(sizeof(Cell));
  cells_.push_back(cell);
  return static_cast<Suffix>(cells_.size() - 1);
}

Speller::Token Speller::best_token(Symbol first, Suffix rest) const {
  if (first >= kFirstToken) {
    return {plus(cost(rest), 1), first - kFirstToken, rest};
  }
  Token best;
  for (Place place = trie_.child(kRoot, static_cast<uint8_t>(first)); place != kNowhere;) {
    const Cell& cell = cells_[rest];
    for (TokenId id : trie_.tokens(place)) {
      if (cell.cost < best.total && std::ranges::find(avoided_, id) == avoided_.end()) {
        best = {plus(cell.cost, 1), id, rest};
      }
    }
    place = cell.first >= kFirstToken ? kNowhere : trie_.child(place, static_cast<uint8_t>(cell.first));
    rest = cell.rest;
  }
  return best;
}

Suffix Speller::prepend(Symbol first, Suffix rest) {
  for (Suffix known = cells_[rest].longer; known != kNoText; known = cells_[known].sibling) {
    if (cells_[known].first == first) {
      return known;
    }
  }
  pool_.meter.spend(8);
  Suffix text = add({first, best_token(first, rest).total, rest, kNoText, cells_[rest].longer});
  cells_[rest].longer = text;
  return text;
}

Suffix Speller::prepend(std::string_view bytes, Suffix rest) {
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    rest = prepend(static_cast<uint8_t>(*byte), rest);
  }
  return rest;
}

// Without recursion, since a literal or the way through a DFA is a chain as long as its text.
Suffix Speller::spell(Expr expr, Suffix after) {
  // An expression that has been unfolded, and waits for its parts. Its symbols and parts are the last of
  // those below, and the parts are taken from the back of the text.
  struct Open {
    KeyPair key;
    size_t first_symbol;
    size_t first_part;
  };
  std::vector<Open> open;
  Text symbols;
  std::vector<Expr> parts;
  Suffix text = after;
  auto enter = [&](Expr part) {
    if (pool_[part].nullable) {
      return;
    }
    pool_.meter.spend(1);
    KeyPair key{part, text};
    if (const Suffix* known = shard(of_exprs_, part).find(key)) {
      text = *known;
    } else if (std::optional<Suffix> whole = spell_whole(part, text)) {
      text = *whole;
    } else {
      open.push_back({key, symbols.size(), parts.size()});
      unfold(pool_, part, symbols, parts);
      std::reverse(parts.begin() + static_cast<ptrdiff_t>(open.back().first_part), parts.end());
    }
  };
  for (enter(expr); !open.empty();) {
    if (parts.size() > open.back().first_part) {
      Expr part = parts.back();
      parts.pop_back();
      enter(part);
      continue;
    }
    for (; symbols.size() > open.back().first_symbol; symbols.pop_back()) {
      text = prepend(symbols.back(), text);
    }
    remember(shard(of_exprs_, static_cast<Expr>(open.back().key.first)), open.back().key, text);
    open.pop_back();
  }
  return text;
}

// For the nodes that are better not unfolded.
std::optional<Suffix> Speller::spell_whole(Expr expr, Suffix after) {
  const Node& node = pool_[expr];
  if (node.kind() == Kind::Bytes) {
    return prepend(preferred_byte(node.first), after);
  }
  if (node.kind() == Kind::Repeat && node.repeat().low > 1) {
    return spell_rounds(node.repeat().item, node.repeat().low, after).back();
  }
  std::optional<Suffix> owed = node.kind() == Kind::Members ? spell_owed(expr, after) : std::nullopt;
  if (node.kind() == Kind::Items || node.kind() == Kind::OpenItem) {
    owed = spell_planned(expr, after);
  }
  if (!owed && node.kind() == Kind::OpenItem) {
    if (const OpenItem& item = pool_.open_items[node.open_item().item]; item.source) {
      Descent descent(pool_.meter);
      owed = prepend(item.finisher(), spell(after_finisher(pool_, item), after));
    }
  }
  if (owed) {
    remember(shard(of_exprs_, expr), {expr, after}, *owed);
  }
  return owed;
}

// The texts of each count up to `rounds`. The lower ones will be asked for as the output goes on.
std::span<const Suffix> Speller::spell_rounds(Expr item, uint64_t rounds, Suffix after) {
  Descent descent(pool_.meter);
  std::vector<Suffix>& texts = rounds_.try_emplace(uint64_t{item} << 32 | after, 1, after).first->second;
  Text round;
  if (texts.size() <= rounds && pool_[item].regular) {
    append_shortest(pool_, item, kEndless, round);
  }
  while (texts.size() <= rounds) {
    Suffix text = pool_[item].regular ? texts.back() : spell(item, texts.back());
    for (auto symbol = round.rbegin(); symbol != round.rend(); ++symbol) {
      text = prepend(*symbol, text);
    }
    charge(sizeof(Suffix));
    texts.push_back(text);
  }
  return std::span(texts).first(rounds + 1);
}

Length Speller::dearest_rounds(Expr item, uint64_t low, uint64_t high, Suffix after) {
  Length most = 0;
  for (Suffix text : spell_rounds(item, high, after).subspan(low)) {
    most = std::max(most, cost(text));
  }
  return most;
}

// The weight of an entry is the cost of its text from after its opening up to and including the next one's.
// Only the weights of `wanted` are sure to be set.
std::span<const Length> Speller::weights(const MemberState& state, std::span<const uint32_t> wanted) {
  const MemberSpec& spec = *state.spec;
  auto [found, is_new] = weights_.try_emplace(state.prices.get(), state.prices->of_entry.size());
  std::vector<Length>& all = found->second;
  charge(is_new ? all.size() * sizeof(Length) : 0);
  size_t opening = opening_length(spec);
  for (uint32_t number : wanted) {
    if (all[number] == 0) {
      std::string_view key = spec.key(number);
      Suffix joint = spell(spec.separator, prepend(key.substr(0, opening), kNoText));
      all[number] = cost(prepend(key.substr(opening), spell(spec.tail(number), joint)));
    }
  }
  return all;
}

std::optional<Suffix> Speller::spell_owed(Expr members, Suffix after) {
  Descent descent(pool_.meter);
  const MemberState& state = pool_.member_states[pool_[members].members().state];
  const MemberSpec& spec = *state.spec;
  Owed owed = owed_by(pool_, state);
  if (owed.entries.size() <= kLongList || !owed.kinds.empty()) {
    std::vector<MadeUpEntry> entries = write_out(pool_, state, std::move(owed));
    Suffix text = after;
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      text = prepend(entry->key,
                     spell(entry->tail, entry == entries.rbegin() ? text : spell(spec.separator, text)));
    }
    return entries.empty() ? std::nullopt : std::optional(text);
  }
  // The last entry has no separator, and shares tokens with what follows the list.
  uint32_t last = std::ranges::max(owed.entries);
  std::span weight = weights(state, owed.entries);
  size_t opening = opening_length(spec);
  Length total = cost(prepend(spec.key(last).substr(opening), spell(spec.tail(last), after)));
  for (uint32_t number : owed.entries) {
    total = plus(total, number == last ? 0 : weight[number]);
  }
  return prepend(spec.key(last).substr(0, opening), add_gap({members, opening, after}, total));
}

std::optional<Speller::Exchange> Speller::exchange(const Node::OpenKey& key, Suffix after) {
  const MemberState& state = pool_.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  if (spec.spares.empty() || spec.others.size() > 1 || !spec.condition.empty() || !spec.repeating.empty() ||
      state.progress.count + 1 + kLongList >= spec.low) {
    return std::nullopt;
  }
  Progress progress = with_other(spec, state.progress, key.other);
  Expr likely = members_in(pool_, state, progress);
  --progress.count;
  Expr full = members_in(pool_, state, std::move(progress));
  if (likely == kNothing || full == kNothing) {
    return std::nullopt;
  }
  Exchange found{spell(likely, after), spell(full, after),
                 std::vector<Length>(state.prices->of_entry.size())};
  if (cost(found.full) >= kEndless - 1) {
    return std::nullopt;
  }
  auto owed_in = [&](Expr list) { return owed_by(pool_, pool_.member_states[pool_[list].members().state]); };
  uint32_t last = std::ranges::max(owed_in(full).entries);  // which `spell_owed` does not count by weight
  Owed owed = owed_in(likely);
  std::span weight = weights(state, owed.entries);
  for (uint32_t number : owed.entries) {
    found.relief[number] = number == last ? kEndless : weight[number];
  }
  return found;
}

Suffix Speller::add_gap(const Gap& gap, Length total) {
  charge(sizeof(Gap));
  gaps_.push_back(gap);
  return add({.first = kGap, .cost = total, .sibling = static_cast<uint32_t>(gaps_.size() - 1)});
}

// As in `weights`, for an item of a set.
Length Speller::weight(std::string_view item, Expr separator, std::string_view next) {
  std::string_view opening = opening_of(next);
  Fingerprint print = Fingerprint().with(item).with(separator).with(opening);
  KeyPair key{print.first | 1, print.second};
  if (const Suffix* known = of_joints_.find(key)) {
    return cost(*known);
  }
  Suffix text = prepend(item.substr(opening_length(item)), spell(separator, prepend(opening, kNoText)));
  remember(of_joints_, key, text);
  return cost(text);
}

// The weight of a text that stands in this item's place in a plan.
Length Speller::weight(std::string_view text, const ItemList& place, Expr separator, Suffix after) {
  return place.next ? weight(text, separator, place.next->item.text)
                    : cost(prepend(text.substr(opening_length(text)), after));
}

// Plans share their tails, so each tail's sum is remembered.
Length Speller::weight(const ItemList& plan, Expr separator, Suffix after) {
  auto key_of = [&](const ItemList* list) {
    Fingerprint print = list->print.with(separator).with(after);
    return KeyPair{print.first | 1, print.second};
  };
  std::vector<const ItemList*> ahead;
  const ItemList* tail = &plan;
  for (; tail && !of_plans_.find(key_of(tail)); tail = tail->next.get()) {
    ahead.push_back(tail);
  }
  pool_.meter.spend(ahead.size());
  Length total = tail ? *of_plans_.find(key_of(tail)) : 0;
  for (; !ahead.empty(); ahead.pop_back()) {
    total = plus(total, weight(ahead.back()->item.text, *ahead.back(), separator, after));
    remember(of_plans_, key_of(ahead.back()), total);
  }
  return total;
}

// A long plan. After its finisher an open item comes to its set's plan, unless it takes a value of
// that. Then a spare has that value's place, which changes its own weight, and perhaps that of the item
// before.
std::optional<Suffix> Speller::spell_planned(Expr set, Suffix after) {
  const Node& node = pool_[set];
  const OpenItem* open = node.kind() == Kind::OpenItem ? &pool_.open_items[node.open_item().item] : nullptr;
  const ItemState& state = open ? open->opening->likely() : pool_.item_states[node.items().state];
  if ((open && open->owed == 0) || !state.plan || state.plan->size <= kLongList) {
    return std::nullopt;
  }
  const ItemList* taken = open ? find_item(state.plan, open->reader.value_with(open->finisher())) : nullptr;
  const Example* spare = taken ? open->opening->spare_for(*taken) : nullptr;
  Expr separator = state.spec->separator;
  Length total = open && !spare ? kEndless : weight(*state.plan, separator, after);
  if (total >= kEndless - 1) {
    return std::nullopt;
  }
  std::string_view first = taken == state.plan.get() ? spare->text : state.plan->item.text;
  if (spare) {
    std::string_view old = taken->item.text;
    total =
        plus(total - weight(old, *taken, separator, after), weight(spare->text, *taken, separator, after));
    if (taken != state.plan.get() && opening_of(old) != opening_of(spare->text)) {
      const ItemList* before = state.plan.get();
      for (; before->next.get() != taken; before = before->next.get()) {
        pool_.meter.spend(1);
      }
      total = plus(total, weight(before->item.text, separator, spare->text));
      total -= total < kEndless - 1 ? weight(before->item.text, separator, old) : 0;
    }
  }
  size_t skipped = opening_length(first) + (open ? open->finisher().size() + pool_[separator].shortest : 0);
  Suffix text = prepend(opening_of(first), add_gap({set, skipped, after}, total));
  return open ? prepend(open->finisher(), spell(separator, text)) : text;
}

// After the next entry the list owes the same, less one entry at most. Of the rest, all but the last cost no
// more than their weights. That fails where an entry can change the choice of the others.
Length Speller::saving(uint32_t number) {
  if (auto known = savings_.find(number); known != savings_.end()) {
    return known->second;
  }
  const MemberState& state = pool_.member_states[number];
  const MemberSpec& spec = *state.spec;
  Owed owed = owed_by(pool_, state);
  auto can_be_passed = [&](uint32_t entry) { return !spec.is_spare(entry) && !spec.entries[entry].required; };
  if (!spec.condition.empty() || !owed.kinds.empty() ||
      (spec.ordered && std::ranges::any_of(owed.entries, can_be_passed))) {
    owed.entries.clear();
  }
  Ledger ledger(pool_, state);
  std::span weight = weights(state, owed.entries);
  Length total = 0;
  Length most = 0;
  for (uint32_t entry : owed.entries) {
    Length saved = ledger.cost_of(entry) - std::min(ledger.cost_of(entry), weight[entry]);
    total = plus(total, saved);
    most = std::max(most, saved);
  }
  charge(2 * sizeof(Cell));
  return savings_[number] = total - std::min(total, times(most, 2));
}

// The order of a stack's readings is an accident of what was derived first, so ties go by the text.
Suffix Speller::cheaper(Suffix one, Suffix other) const {
  auto rank = [&](Suffix text) { return std::pair(cells_[text].cost, cells_[text].first); };
  Suffix left = one;
  Suffix right = other;
  while (left != right && rank(left) == rank(right)) {
    left = cells_[left].rest;
    right = cells_[right].rest;
  }
  return rank(right) < rank(left) ? other : one;
}

Suffix Speller::spell(const Stack* stack) {
  auto known = [&](const Stack* frame) {
    return !frame || frame->can_end() ? &kNoText : shard(of_stacks_, frame->top).find(frame->key());
  };
  if (const Suffix* text = known(stack)) {
    return *text;
  }
  for (std::vector todo{stack}; !todo.empty();) {
    pool_.meter.spend(1);
    const Stack* frame = todo.back();
    const Stack* below = frame->below.get();
    const Stack* other = frame->other.get();
    bool own_is_shortest = plus(pool_[frame->top].shortest, shortest_of(below)) == frame->shortest;
    bool other_is_shortest = other && other->shortest == frame->shortest;
    if (own_is_shortest && !known(below)) {
      todo.push_back(below);
    } else if (other_is_shortest && !known(other)) {
      todo.push_back(other);
    } else {
      Suffix text = own_is_shortest ? spell(frame->top, *known(below)) : *known(other);
      text = other_is_shortest ? cheaper(text, *known(other)) : text;
      remember(shard(of_stacks_, frame->top), frame->key(), text);
      todo.pop_back();
    }
  }
  return *known(stack);
}

std::optional<std::pair<TokenId, Suffix>> Speller::first_token(Suffix text) const {
  const Cell& cell = cells_[text];
  if (cell.first == kGap || cell.cost == kEndless) {
    return std::nullopt;
  }
  Token best = best_token(cell.first, cell.rest);
  return std::pair(best.id, best.rest);
}

std::optional<std::vector<TokenId>> Speller::tokens(Suffix text, uint64_t most) {
  Text symbols;
  while (text != kNoText) {
    if (cells_[text].first != kGap) {
      symbols.push_back(cells_[text].first);
      text = cells_[text].rest;
      continue;
    }
    const auto& [list, skipped, after] = gaps_[cells_[text].sibling];
    Text whole;
    append_shortest(pool_, list, kEndless, whole);
    symbols.insert(symbols.end(), whole.begin() + static_cast<ptrdiff_t>(skipped), whole.end());
    text = after;
  }
  for (auto symbol = symbols.rbegin(); symbol != symbols.rend(); ++symbol) {
    text = prepend(*symbol, text);
  }
  if (cost(text) > most) {
    return std::nullopt;
  }
  std::vector<TokenId> ids;
  for (auto token = first_token(text); token; token = first_token(token->second)) {
    ids.push_back(token->first);
  }
  INVARIANT(ids.size() == cost(text));
  return ids;
}

}  // namespace grammarkit
