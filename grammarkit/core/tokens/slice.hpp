// Most tokens consist of a few plain characters. A state that takes any run of such characters allows all of
// those tokens, so its mask can start from a ready bitmap, and only the other tokens need a walk. The idea is
// that of llguidance's slicer.
//
// `others` lacks the slice's tokens, so the bitmap has to be the whole truth about them. A slice therefore
// fits a state only if, for some n, all runs of up to n characters stay inside it, all longer ones die, and
// none leaves it. `RunMeter` finds that out from the lexeme's DFA, without looking at a token. Take the class
// of small letters: `[a-z]{1,5}`, if no letter may follow it, starts from the bitmap for 5. `[a-z]{1,5}x`
// cannot use the slice, as some runs of 6 live and some die.
#pragma once

#include "expressions/dfa.hpp"
#include "tokens/trie.hpp"

namespace grammarkit {

// The tokens that go on from one place of the trie with a run of up to `kMostCharacters` from one class.
// Each token below that place is either in the bitmap for that many or in `others`.
struct Slice {
  static constexpr size_t kMostCharacters = 20;
  static constexpr uint8_t kInEveryClass = 'e';  // so no slice fits a state that refuses this byte
  // Half of all tokens are a space and a word, and a tenth a word after one of the others.
  static constexpr std::array<uint8_t, 5> kOpeners = {' ', '.', '_', '-', '/'};

  // What keeps a token out of the slice. A lexeme often knows its answer to all tokens of one kind.
  using Reasons = uint8_t;
  static constexpr Reasons kLongRun = 1;      // it is a longer run, or one that stops inside a character
  static constexpr Reasons kControl = 2;      // after a short run comes a control character
  static constexpr Reasons kLateControl = 4;  // the same after a longer run
  static constexpr Reasons kOther = 8;
  static constexpr ByteSet kControls = ByteSet::range(0, 0x1F);

  std::shared_ptr<const Dfa> character;
  ByteSet first;                               // the bytes that a character starts with
  ByteSet bytes;                               // all that it holds
  Place parent;                                // the root, or one of the openers
  std::vector<std::vector<uint32_t>> bitmaps;  // at n - 1: the tokens of at most n characters
  std::vector<uint32_t> all_runs;              // with those of `kLongRun`
  Trie others;                                 // the rests of the other tokens below `parent`
  std::vector<Place> origins;                  // for each place of `others`, the same one in the whole trie
  std::vector<Reasons> reasons;  // for each place of `others`, those of the tokens at and below it
};

// The few tokens that can tell one long count from another.
struct LongTokens {
  static constexpr size_t kMostBytesOfOthers = 32;

  // `tokens` are those of `whole`, in ascending order.
  LongTokens(std::span<const Spelling> tokens, const Trie& whole);

  Trie trie;
  std::vector<Place> origins;
};

// For each parent, widest first. `tokens` are those of `whole`, in ascending order.
std::vector<Slice> make_slices(std::span<const Spelling> tokens, const Trie& whole, size_t vocabulary_size);

}  // namespace grammarkit
