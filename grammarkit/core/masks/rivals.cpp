#include "masks/rivals.hpp"

#include "expressions/items.hpp"
#include "expressions/open_key.hpp"

namespace grammarkit {
namespace {

// Holds the spots of a list's items, and perhaps others. A list adds to the set of its tail, so that each
// item is read once. Other lists with that tail then see its spots too, which costs them only time.
const SpotSet* spots_of(Pool& pool, WalkMemo& memo, const ItemListRef& list) {
  auto key_of = [](const ItemList* each) { return KeyPair{each->print.first | 1, each->print.second}; };
  const ItemList* tail = list.get();
  while (tail && !memo.spots_of_lists.find(key_of(tail))) {
    tail = tail->next.get();
  }
  if (!list || tail == list.get()) {
    return list ? *memo.spots_of_lists.find(key_of(tail)) : nullptr;
  }
  SpotSet* spots = tail ? *memo.spots_of_lists.find(key_of(tail)) : &memo.spot_sets.emplace_back();
  size_t before = tail ? spots->memory_bytes() : 0;
  for (const ItemList* each = list.get(); each != tail; each = each->next.get()) {
    ValueReader::for_each_spot(each->item.text, [&](Spot spot) { spots->insert(spot, true); });
  }
  for (const ItemList* each = list.get(); each != tail; each = each->next.get()) {
    memo.spots_of_lists.insert(key_of(each), spots);
  }
  memo.stored_bytes += spots->memory_bytes() - before;
  pool.meter.spend(list->bytes - (tail ? tail->bytes : 0));
  return spots;
}

class Pursuit {
 public:
  Pursuit(const MaskInputs& inputs, WalkMemo& memo, const OpenItem& item, const ByteSet& onward,
          Detail detail)
      : pool_(inputs.pool),
        trie_(inputs.index.trie()),
        opening_(item.opening),
        spots_{spots_of(pool_, memo, opening_->likely().used),
               spots_of(pool_, memo, opening_->likely().plan)},
        onward_(onward),
        suspects_all_(detail == Detail::Detailed) {}

  bool stays_on_spots(ValueReader reader, std::string_view text) const {
    return std::ranges::all_of(text, [&](char byte) {
      reader.read(static_cast<uint8_t>(byte));
      return has_spot(reader);
    });
  }

  // The tokens at and below a place. `is_lost` says that a byte before it has left no finisher.
  void descend(Place place, Expr before, const ValueReader& earlier, bool is_lost) {
    uint8_t byte = trie_.byte(place);
    if (!pool_[before].first.has(byte)) {
      return;
    }
    Descent descent(pool_.meter);
    ValueReader reader = earlier;
    reader.read(byte);
    Expr rest = is_lost || has_spot(reader) ? derive(pool_, before, byte) : kNothing;
    if (rest == kNothing) {
      return;
    }
    // Where all are suspects, the search matters only to longer tokens.
    bool matters = !is_idle(earlier, byte, before, rest) && (!suspects_all_ || trie_.has_children(place));
    is_lost = is_lost || (matters && !has_finisher(rest, reader));
    if (is_lost || suspects_all_) {
      std::ranges::copy(trie_.tokens(place), std::back_inserter(found.ids));
    }
    bool ends_as_rival = pool_[rest].nullable && trie_.has_children(place) &&
                         (is_lost || opening_->is_rival(reader.value_with("")));
    for (Place child = trie_.first_child(place); child != trie_.end_child(place); ++child) {
      if (ends_as_rival && onward_.has(trie_.byte(child))) {
        trie_.collect(child, found.ids);
      } else {
        descend(child, rest, reader, is_lost);
      }
    }
  }

  Suspects found;

 private:
  bool has_spot(const ValueReader& reader) const {
    Spot spot = reader.spot();
    return std::ranges::any_of(spots_, [&](const SpotSet* spots) { return spots && spots->find(spot); });
  }

  // Its first bytes mostly tell, and in an ambiguous item each further one is dear to work out.
  bool shortest_stays_on_spots(Expr rest, const ValueReader& reader) const {
    constexpr size_t kFirstBytes = 2;
    Text start;
    bool is_known = pool_.recall(rest, kShortestTextTopic).has_value();
    bool is_whole = !is_known && append_shortest(pool_, rest, kFirstBytes, start);
    start.resize(std::min(start.size(), kFirstBytes + 1));  // What follows the cut may have a gap.
    return stays_on_spots(reader, std::string(start.begin(), start.end())) &&
           (is_whole || stays_on_spots(reader, *shortest_text(pool_, rest)));
  }

  bool has_finisher(Expr rest, const ValueReader& reader) {
    if (opening_->is_free() || !shortest_stays_on_spots(rest, reader)) {
      return true;
    }
    OpenItem item{opening_, reader};
    if (!find_finisher(pool_, rest, item)) {
      return false;
    }
    found.worst = std::max(found.worst, plus(saturate(item.finisher().size()), item.owed));
    return true;
  }

  Pool& pool_;
  const Trie& trie_;
  const std::shared_ptr<const Opening>& opening_;
  std::array<const SpotSet*, 2> spots_;
  ByteSet onward_;
  bool suspects_all_;
};

}  // namespace

Suspects find_suspects(const MaskInputs& inputs, WalkMemo& memo, Expr open_item, Frontier frontier,
                       const ByteSet& onward, Detail detail) {
  const Node& node = inputs.pool[open_item];
  const auto& [rest, text, number] = node.open_item();
  const OpenItem& item = inputs.pool.open_items[number];
  Pursuit pursuit(inputs, memo, item, onward, detail);
  if (pursuit.stays_on_spots({}, key_text(inputs.pool, text))) {
    pursuit.found.worst = node.shortest;  // for the tokens that go on with its finisher
    inputs.cache.for_each_place(
        frontier, [&, start = rest](Place place) { pursuit.descend(place, start, item.reader, false); });
  }
  return std::move(pursuit.found);
}

}  // namespace grammarkit
