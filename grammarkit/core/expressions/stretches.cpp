#include "expressions/stretches.hpp"

#include <numeric>
#include <stdexcept>
#include <unordered_map>

namespace grammarkit {
namespace {

constexpr uint64_t kBarred = kMostUnits + 1;  // the units of a piece that no stretch may hold

// Prefix doubling (Manber and Myers, 1990) over the rotations. The last piece is the least and occurs once,
// so rotations sort as suffixes do. `ranks` numbers the first `width` pieces of each, in their order.
std::vector<uint32_t> sort_suffixes(std::vector<uint32_t> ranks, size_t distinct) {
  size_t count = ranks.size();
  std::vector<uint32_t> order(count);
  std::vector<uint32_t> spare(count);
  auto sort_spare_by_rank = [&] {
    std::vector<uint32_t> next(distinct + 1);
    for (uint32_t rank : ranks) {
      ++next[rank + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (uint32_t place : spare) {
      order[next[ranks[place]]++] = place;
    }
  };
  auto wrapped = [&](size_t place) { return static_cast<uint32_t>(place < count ? place : place - count); };
  std::iota(spare.begin(), spare.end(), 0u);
  sort_spare_by_rank();
  for (size_t width = 1; distinct < count; width *= 2) {
    // These are in the order of their second halves, which a stable sort by the first halves keeps.
    std::ranges::transform(order, spare.begin(),
                           [&](size_t place) { return wrapped(place + count - width); });
    sort_spare_by_rank();
    auto halves = [&](size_t place) { return std::pair(ranks[place], ranks[wrapped(place + width)]); };
    distinct = 0;
    for (size_t index = 0; index < count; ++index) {
      distinct += index == 0 || halves(order[index]) != halves(order[index - 1]);
      spare[order[index]] = static_cast<uint32_t>(distinct - 1);
    }
    ranks.swap(spare);
  }
  return order;
}

// Sets the sums and the fingerprint. `units_at` takes a place.
void measure(Source& source, const std::function<uint64_t(size_t)>& units_at) {
  source.bytes_before = source.units_before = {0};
  source.print = Fingerprint().with(source.low).with(source.high);
  for (size_t place = 0; place < source.pieces.size(); ++place) {
    const std::string& text = source.texts[source.pieces[place]];
    uint64_t units = text.empty() ? kBarred : units_at(place);
    source.bytes_before.push_back(source.bytes_before.back() + text.size());
    source.units_before.push_back(source.units_before.back() + units);
    source.print = source.print.with(text).with(units);
  }
}

uint32_t number_in(Pool& pool, std::shared_ptr<const Source> source) {
  for (uint32_t number = 0; number < pool.sources.size(); ++number) {
    if (pool.sources[number].print == source->print) {
      return number;
    }
  }
  constexpr size_t kBytesPerPlace = 2 * sizeof(uint32_t) + 2 * sizeof(uint64_t);
  pool.charge(source->pieces.size() * kBytesPerPlace + source->texts.size() * sizeof(std::string) +
              source->bytes_before.back());
  return pool.sources.add(std::move(source));
}

// Where the shortest stretch ends that starts at `start` and holds the piece at `place`, if there is one.
std::optional<size_t> nearest_end(const Source& source, size_t start, size_t place) {
  const std::vector<uint64_t>& sums = source.units_before;
  auto end = sums.begin() + static_cast<ptrdiff_t>(place) + 1;
  if (*end < sums[start] + source.low) {
    end = std::lower_bound(end, sums.end(), sums[start] + source.low);  // The last piece is enough for any.
  }
  return *end - sums[start] <= source.high ? std::optional<size_t>(end - sums.begin()) : std::nullopt;
}

// The first index of the range whose suffix fails a test, which all later ones fail too.
template <typename Test>
uint32_t first_failing(const Source& source, uint32_t low, uint32_t high, Test test) {
  auto all = source.suffixes.begin();
  return static_cast<uint32_t>(std::partition_point(all + low, all + high, test) - all);
}

Expr stretch_range(Pool& pool, const Node::Stretches& range) {
  const auto& [number, depth, offset, low, high] = range;
  if (low == high) {
    return kNothing;
  }
  const Source& source = pool.sources[number];
  Fingerprint print = seal(source.print.with(depth).with(offset).with(low).with(high), Kind::Stretches);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Node node(range, {.print = print, .longest = saturate(source.bytes_before.back())});
  for (uint32_t index = low; index < high; ++index) {
    pool.meter.spend(1);
    size_t start = source.suffixes[index];
    size_t place = start + depth;
    uint32_t piece = source.pieces[place];
    if (std::optional<size_t> end = nearest_end(source, start, place)) {
      node.first.add(static_cast<uint8_t>(source.texts[piece][offset]));
      uint64_t rest = source.bytes_before[*end] - source.bytes_before[place] - offset;
      node.shortest = std::min(node.shortest, saturate(rest));
    }
    // Once the lower bound is met, nothing beyond this piece matters, so its other suffixes add nothing.
    if (source.units_before[place + 1] - source.units_before[start] >= source.low) {
      auto has_piece = [&, after = depth](uint32_t other) { return source.pieces[other + after] == piece; };
      index = first_failing(source, index, high, has_piece) - 1;
    }
  }
  return pool.add(node);
}

}  // namespace

Expr stretches(Pool& pool, std::span<const std::string> pieces, std::span<const uint32_t> units, uint64_t low,
               uint64_t high) {
  if (pieces.size() != units.size() || pieces.size() >= kBarred / 2 || std::ranges::count(pieces, "") > 0) {
    throw std::invalid_argument("each piece needs a text and a number of units");
  }
  std::unordered_map<std::string_view, uint32_t> numbers{{"", 0}};
  for (const std::string& piece : pieces) {
    numbers.try_emplace(piece);
  }
  auto source = std::make_shared<Source>();
  for (const auto& [text, number] : numbers) {
    source->texts.emplace_back(text);
  }
  std::ranges::sort(source->texts);
  for (uint32_t number = 0; number < source->texts.size(); ++number) {
    numbers[source->texts[number]] = number;
  }
  for (const std::string& piece : pieces) {
    source->pieces.push_back(numbers[piece]);
  }
  source->pieces.push_back(0);
  source->suffixes = sort_suffixes(source->pieces, source->texts.size());
  source->low = std::min(low, kBarred);
  source->high = std::min(high, kMostUnits);
  measure(*source, [&](size_t place) { return units[place]; });
  auto count = static_cast<uint32_t>(source->suffixes.size());
  return stretch_range(pool, {number_in(pool, std::move(source)), 0, 0, 0, count});
}

Expr copy_stretches(Pool& target, const Pool& from, Node::Stretches range,
                    const std::function<bool(std::string_view)>& can_write) {
  std::shared_ptr<const Source> source = from.sources.shared(range.source);
  if (can_write) {
    std::vector<bool> is_writable;
    for (const std::string& text : source->texts) {
      is_writable.push_back(can_write(text));
    }
    auto narrowed = std::make_shared<Source>(*source);
    measure(*narrowed, [&](size_t place) {
      const std::vector<uint64_t>& sums = source->units_before;
      return is_writable[source->pieces[place]] ? sums[place + 1] - sums[place] : kBarred;
    });
    source = std::move(narrowed);
  }
  range.source = number_in(target, std::move(source));
  return stretch_range(target, range);
}

Expr derive_stretches(Pool& pool, const Node::Stretches& range, uint8_t byte) {
  const Source& source = pool.sources[range.source];
  auto piece = [&](uint32_t start) -> const std::string& {
    return source.texts[source.pieces[start + range.depth]];
  };
  auto next_byte = [&](uint32_t start) {
    return piece(start).empty() ? -1 : static_cast<uint8_t>(piece(start)[range.offset]);
  };
  uint32_t low =
      first_failing(source, range.low, range.high, [&](uint32_t at) { return next_byte(at) < byte; });
  uint32_t high = first_failing(source, low, range.high, [&](uint32_t at) { return next_byte(at) == byte; });
  // The piece that this byte ends, if any, sorts before those that go on.
  uint32_t middle =
      first_failing(source, low, high, [&](uint32_t at) { return piece(at).size() == range.offset + 1; });
  Expr within = stretch_range(pool, {range.source, range.depth, range.offset + 1, middle, high});
  if (low == middle) {
    return within;
  }
  size_t start = source.suffixes[low];
  bool may_end = nearest_end(source, start, start + range.depth) == start + range.depth + 1;
  Expr onward = stretch_range(pool, {range.source, range.depth + 1, 0, low, middle});
  return pool.alt(within, pool.alt(onward, may_end ? kEmpty : kNothing));
}

}  // namespace grammarkit
