#include "tokens/mask_cache.hpp"

namespace grammarkit {
namespace {

void validate(const Trie& trie, const PlaceSet& set) {
  std::vector<Place> distinct = set.places;
  sort_distinct(distinct);
  INVARIANT(distinct.size() == set.places.size() && distinct.front() != kRoot);
  for (uint32_t index = 0; index < set.places.size(); ++index) {
    uint8_t byte = trie.byte(set.places[index]);
    const PlaceSet::Run& run = set.runs[set.run_of[byte]];
    INVARIANT(set.bytes.has(byte) && run.begin <= index && index < run.end);
  }
}

// A counting sort by byte.
PlaceSet make_place_set(const Trie& trie, std::span<const Place> places) {
  PlaceSet set;
  std::array<uint32_t, 256> counts{};
  size_t distinct = 0;
  for (Place place : places) {
    set.bytes.add(trie.byte(place));
    distinct += counts[trie.byte(place)]++ == 0;
  }
  set.runs = std::vector<PlaceSet::Run>(distinct);
  uint32_t offset = 0;
  size_t run = 0;
  set.bytes.for_each([&](uint8_t byte) {
    set.run_of[byte] = static_cast<uint8_t>(run);
    set.runs[run].begin = offset;
    set.runs[run].end = offset;
    offset += counts[byte];
    ++run;
  });
  set.places.resize(places.size());
  for (Place place : places) {
    set.places[set.runs[set.run_of[trie.byte(place)]].end++] = place;
  }
  if constexpr (kValidates) {
    validate(trie, set);
  }
  return set;
}

}  // namespace

Frontier MaskCache::frontier(std::span<const Place> places) {
  if (places.empty()) {
    return {};
  }
  Fingerprint key;
  for (Place place : places) {
    key += Fingerprint().with(place).with(0);
  }
  return {&find_or_make(place_sets_, key, [&] { return make_place_set(trie_, places); })};
}

std::optional<Followed> MaskCache::follow(Frontier from, uint8_t byte) {
  if (from.set && from.set->bytes.has(byte)) {
    const PlaceSet::Run& run = from.set->runs[from.set->run_of[byte]];
    if (!run.is_followed.load(std::memory_order_acquire)) {
      follow_run(*from.set, run);
    }
    return run.followed;
  }
  Place place = from.parent == kNowhere ? kNowhere : trie_.child(from.parent, byte);
  return place == kNowhere ? std::nullopt : std::optional(follow_place(place));
}

Followed MaskCache::follow_place(Place place) const {
  return {trie_.tokens(place), {nullptr, trie_.has_children(place) ? place : kNowhere}};
}

void MaskCache::follow_run(const PlaceSet& set, const PlaceSet::Run& run) {
  std::vector<TokenId> ended;
  std::vector<Place> onward;
  for (uint32_t index = run.begin; index < run.end; ++index) {
    Place place = set.places[index];
    ended.insert(ended.end(), trie_.tokens(place).begin(), trie_.tokens(place).end());
    for_each_place({nullptr, place}, [&](Place child) { onward.push_back(child); });
  }
  bool is_single = run.end - run.begin == 1;
  Followed followed = is_single ? follow_place(set.places[run.begin]) : Followed{ended, frontier(onward)};
  std::lock_guard lock(mutex_);
  if (run.is_followed.load(std::memory_order_relaxed)) {
    return;  // Another thread was quicker, and others may be reading its result.
  }
  if (!is_single) {
    bytes_ += sizeof(ended) + ended.capacity() * sizeof(TokenId);
    ended_.push_back(std::move(ended));
  }
  run.followed = followed;
  run.is_followed.store(true, std::memory_order_release);
}

const Advance* MaskCache::advance(const Fingerprint& key) const { return find(advances_, key); }

void MaskCache::keep_advance(const Fingerprint& key, const Advance& advance) {
  KeptAdvance kept;
  for (const Piece& piece : advance.pieces) {
    TokenView tokens = piece.tokens;
    if (!piece.is_split) {
      tokens.data = kept.own_tokens.emplace_back(tokens.data.begin(), tokens.data.end());
    }
    kept.own_pieces.push_back({tokens, piece.worst, piece.is_doubtful, piece.is_split});
  }
  kept.own_leaving.assign(advance.leaving.begin(), advance.leaving.end());
  kept.pieces = kept.own_pieces;
  kept.leaving = kept.own_leaving;
  keep(advances_, key, std::move(kept));
}

bool MaskCache::meets(Frontier frontier, const ByteSet& bytes) const {
  if (frontier.set || frontier.empty()) {
    return frontier.set && frontier.set->bytes.meets(bytes);
  }
  for (Place place = trie_.first_child(frontier.parent); place != trie_.end_child(frontier.parent); ++place) {
    if (bytes.has(trie_.byte(place))) {
      return true;
    }
  }
  return false;
}

bool MaskCache::has(Frontier frontier, Place place) const {
  if (!frontier.set) {
    return !frontier.empty() && trie_.first_child(frontier.parent) <= place &&
           place < trie_.end_child(frontier.parent);
  }
  const PlaceSet& set = *frontier.set;
  const PlaceSet::Run& run = set.runs[set.run_of[trie_.byte(place)]];
  return std::ranges::count(std::span(set.places).subspan(run.begin, run.end - run.begin), place) > 0;
}

size_t MaskCache::entries() const {
  std::lock_guard lock(mutex_);
  return splits_.entries.size() + groups_.entries.size() + place_sets_.entries.size();
}

size_t MaskCache::heap_bytes(const Split& split) { return split.inside.memory_bytes(); }

size_t MaskCache::heap_bytes(const KeptAdvance& advance) {
  size_t bytes = advance.pieces.size_bytes() + advance.leaving.size_bytes();
  for (const std::vector<uint32_t>& tokens : advance.own_tokens) {
    bytes += sizeof(tokens) + tokens.size() * sizeof(uint32_t);
  }
  return bytes;
}

size_t MaskCache::heap_bytes(const Groups& groups) {
  size_t bytes = groups.capacity() * sizeof(TokenGroup);
  for (const TokenGroup& group : groups) {
    bytes += group.tokens.memory_bytes();
  }
  return bytes;
}

size_t MaskCache::heap_bytes(const PlaceSet& set) {
  return set.runs.size() * sizeof(PlaceSet::Run) + set.places.size() * sizeof(Place);
}

}  // namespace grammarkit
