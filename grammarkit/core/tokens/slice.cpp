#include "tokens/slice.hpp"

#include "expressions/utf8.hpp"

namespace grammarkit {
namespace {

std::vector<std::shared_ptr<const Dfa>> character_classes() {
  using Ranges = std::vector<CodeRange>;
  const Ranges lower = {{'a', 'z'}};
  const Ranges upper = {{'A', 'Z'}};
  const Ranges space = {{' ', ' '}};
  const Ranges digits = {{'0', '9'}};
  // Digits and letters too, but not the quote and backslash that JSON escapes.
  const Ranges visible = {{'!', '!'}, {'#', '['}, {']', '~'}};
  // Without the controls and spaces that `.` or `\S` leave out.
  const Ranges beyond_ascii = {{0xA1, 0x167F},   {0x1681, 0x1FFF}, {0x200B, 0x2027}, {0x202A, 0x202E},
                               {0x2030, 0x205E}, {0x2060, 0x2FFF}, {0x3001, 0xFEFE}, {0xFF00, 0x10FFFF}};
  const std::vector<std::vector<Ranges>> classes = {{visible, beyond_ascii, space},
                                                    {lower, upper, digits, beyond_ascii, space},
                                                    {lower, upper, space},
                                                    {visible, beyond_ascii},
                                                    {lower, upper, digits, beyond_ascii},
                                                    {lower, upper},
                                                    {lower}};
  Pool pool{Limits()};
  std::vector<std::shared_ptr<const Dfa>> dfas;
  for (const std::vector<Ranges>& parts : classes) {
    Ranges ranges;
    for (const Ranges& part : parts) {
      ranges.insert(ranges.end(), part.begin(), part.end());
    }
    dfas.push_back(difference(pool, characters(pool, ranges), kNothing));
  }
  return dfas;
}

// How many characters of the class the text starts with, and what else it holds.
std::pair<size_t, Slice::Reasons> measure_run(const Dfa& character, std::string_view text) {
  size_t count = 0;
  uint32_t state = 0;
  for (char next : text) {
    auto byte = static_cast<uint8_t>(next);
    const auto& edges = character.states[state].edges;
    auto edge = std::ranges::find_if(edges, [&](auto& each) { return each.bytes.has(byte); });
    if (edge == edges.end() && state == 0 && Slice::kControls.has(byte)) {
      return {count, count < Slice::kMostCharacters ? Slice::kControl : Slice::kLateControl};
    }
    if (edge == edges.end()) {
      return {count, Slice::kOther};
    }
    bool is_whole = character.states[edge->target].accepting;
    count += is_whole;
    state = is_whole ? 0 : edge->target;
  }
  return {count, state == 0 && count <= Slice::kMostCharacters ? 0 : Slice::kLongRun};
}

void validate(const Slice& slice, const Trie& whole) {
  INVARIANT(slice.first.has(Slice::kInEveryClass));
  TokenView runs{slice.bitmaps.back(), true};
  auto is_run = [&](TokenId id) { return runs.has(id); };
  std::span all = whole.tokens_below(slice.parent);
  std::span others = slice.others.tokens_below(kRoot);
  INVARIANT(std::ranges::none_of(others, is_run));
  INVARIANT(std::ranges::count_if(all, is_run) + std::ssize(others) == std::ssize(all));
  for (Place place = kRoot + 1; place < slice.others.size(); ++place) {
    INVARIANT(whole.byte(slice.origins[place]) == slice.others.byte(place));
  }
}

// For each place of a trie of some of the rests below `parent`, the same one in the whole trie.
std::vector<Place> origins_of(const Trie& part, const Trie& whole, Place parent) {
  std::vector<Place> origins(part.size(), parent);
  for (Place place = kRoot; place < part.size(); ++place) {
    for (Place child = part.first_child(place); child != part.end_child(place); ++child) {
      origins[child] = whole.child(origins[place], part.byte(child));
    }
  }
  return origins;
}

std::vector<Spelling> long_ones(std::span<const Spelling> tokens) {
  std::vector<Spelling> found;
  std::ranges::copy_if(tokens, std::back_inserter(found), [](const Spelling& token) {
    return token.text.size() > LongTokens::kMostBytesOfOthers;
  });
  return found;
}

Slice make_slice(std::shared_ptr<const Dfa> character, std::span<const Spelling> tokens, const Trie& whole,
                 Place parent, size_t vocabulary_size) {
  std::vector bitmaps(Slice::kMostCharacters, std::vector<uint32_t>(mask_words(vocabulary_size)));
  std::vector<Spelling> others;
  std::vector<uint32_t> all_runs(mask_words(vocabulary_size));
  std::vector<Slice::Reasons> reason_of(vocabulary_size);
  for (const Spelling& token : tokens) {
    auto [count, reason] = measure_run(*character, token.text);
    reason_of[token.id] = reason;
    reason == 0 ? allow(bitmaps[count - 1], token.id) : others.push_back(token);
    if (reason == 0 || reason == Slice::kLongRun) {
      allow(all_runs, token.id);
    }
  }
  for (size_t index = 1; index < bitmaps.size(); ++index) {
    TokenView{bitmaps[index - 1], true}.add_to(bitmaps[index]);
  }

  Slice slice{std::move(character), {},           {}, parent, std::move(bitmaps),
              std::move(all_runs),  Trie(others), {}, {}};
  for (const Dfa::State& state : slice.character->states) {
    for (const Dfa::Edge& edge : state.edges) {
      slice.bytes |= edge.bytes;
    }
  }
  for (const Dfa::Edge& edge : slice.character->states[0].edges) {
    slice.first |= edge.bytes;
  }
  slice.origins = origins_of(slice.others, whole, parent);
  slice.reasons.resize(slice.others.size());
  for (auto place = static_cast<Place>(slice.others.size()); place-- > 0;) {
    for (TokenId id : slice.others.tokens(place)) {
      slice.reasons[place] |= reason_of[id];
    }
    for (Place child = slice.others.first_child(place); child != slice.others.end_child(place); ++child) {
      slice.reasons[place] |= slice.reasons[child];
    }
  }
  if constexpr (kValidates) {
    validate(slice, whole);
  }
  return slice;
}

}  // namespace

LongTokens::LongTokens(std::span<const Spelling> tokens, const Trie& whole)
    : trie(long_ones(tokens)), origins(origins_of(trie, whole, kRoot)) {}

std::vector<Slice> make_slices(std::span<const Spelling> tokens, const Trie& whole, size_t vocabulary_size) {
  static const auto kClasses = character_classes();
  std::vector<Slice> slices;
  for (const auto& character : kClasses) {
    slices.push_back(make_slice(character, tokens, whole, kRoot, vocabulary_size));
  }
  for (uint8_t opener : Slice::kOpeners) {
    std::vector<Spelling> rests;
    for (const Spelling& token : tokens) {
      if (token.text.size() > 1 && static_cast<uint8_t>(token.text[0]) == opener) {
        rests.push_back({token.text.substr(1), token.id});
      }
    }
    // After punctuation there is little but letters, so the two narrowest classes will do.
    for (size_t number = opener == ' ' ? 0 : kClasses.size() - 2; !rests.empty() && number < kClasses.size();
         ++number) {
      slices.push_back(
          make_slice(kClasses[number], rests, whole, whole.child(kRoot, opener), vocabulary_size));
    }
  }
  return slices;
}

}  // namespace grammarkit
