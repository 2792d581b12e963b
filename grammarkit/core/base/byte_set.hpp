#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "base/invariant.hpp"

namespace grammarkit {

class ByteSet {
 public:
  static constexpr ByteSet range(unsigned first, unsigned last) {
    ByteSet set;
    for (unsigned byte = first; byte <= last; ++byte) {
      set.add(byte);
    }
    return set;
  }
  static constexpr ByteSet of(unsigned byte) { return range(byte, byte); }

  constexpr void add(unsigned byte) { words_[byte / 64] |= uint64_t{1} << (byte % 64); }
  constexpr bool has(unsigned byte) const { return (words_[byte / 64] >> (byte % 64)) & 1; }
  constexpr bool empty() const { return (words_[0] | words_[1] | words_[2] | words_[3]) == 0; }
  constexpr bool meets(const ByteSet& other) const { return !(*this & other).empty(); }
  constexpr const std::array<uint64_t, 4>& words() const { return words_; }
  constexpr bool operator==(const ByteSet&) const = default;

  // The least and the greatest member of a set that is not empty.
  constexpr uint8_t least() const {
    INVARIANT(!empty());
    unsigned word = 0;
    while (words_[word] == 0) {
      ++word;
    }
    return static_cast<uint8_t>(word * 64 + static_cast<unsigned>(std::countr_zero(words_[word])));
  }
  constexpr uint8_t greatest() const {
    INVARIANT(!empty());
    unsigned word = 3;
    while (words_[word] == 0) {
      --word;
    }
    return static_cast<uint8_t>(word * 64 + 63 - static_cast<unsigned>(std::countl_zero(words_[word])));
  }
  constexpr bool is_single() const { return !empty() && *this == of(least()); }

  template <typename Visit>
  void for_each(Visit&& visit) const {
    for (unsigned word = 0; word < 4; ++word) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<uint8_t>(word * 64 + static_cast<unsigned>(std::countr_zero(bits))));
      }
    }
  }

  constexpr ByteSet& operator|=(const ByteSet& other) {
    for (unsigned word = 0; word < 4; ++word) {
      words_[word] |= other.words_[word];
    }
    return *this;
  }
  constexpr ByteSet& operator&=(const ByteSet& other) {
    for (unsigned word = 0; word < 4; ++word) {
      words_[word] &= other.words_[word];
    }
    return *this;
  }
  constexpr ByteSet operator~() const {
    ByteSet result;
    result.words_ = {~words_[0], ~words_[1], ~words_[2], ~words_[3]};
    return result;
  }
  friend constexpr ByteSet operator|(ByteSet left, const ByteSet& right) { return left |= right; }
  friend constexpr ByteSet operator&(ByteSet left, const ByteSet& right) { return left &= right; }

 private:
  std::array<uint64_t, 4> words_{};
};

}  // namespace grammarkit
