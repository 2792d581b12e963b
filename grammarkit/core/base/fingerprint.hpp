#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <string_view>

#include "base/byte_set.hpp"

namespace grammarkit {

__extension__ using Uint128 = unsigned __int128;

inline uint64_t fold_product(uint64_t left, uint64_t right) {
  Uint128 product = static_cast<Uint128>(left) * right;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// Drawn once per process, so that nobody can prepare two grammars with one fingerprint.
inline const std::array<uint64_t, 4> kSeeds = [] {
  std::random_device device;
  std::uniform_int_distribution<uint64_t> any;
  std::array<uint64_t, 4> seeds{};
  for (uint64_t& seed : seeds) {
    seed = any(device) | 1 | uint64_t{1} << 63;
  }
  return seeds;
}();

// 128 bits that stand for a structure. Equal fingerprints are taken to mean equal structures.
struct Fingerprint {
  uint64_t first = 0;
  uint64_t second = 0;

  Fingerprint with(const Fingerprint& part) const {
    return {fold_product((first + kSeeds[0]) ^ part.first, kSeeds[1]),
            fold_product((second + kSeeds[2]) ^ part.second, kSeeds[3])};
  }
  Fingerprint with(uint64_t number) const { return with(Fingerprint{number, number}); }
  Fingerprint with(const ByteSet& set) const {
    const auto& words = set.words();
    return with(words[0]).with(words[1]).with(words[2]).with(words[3]);
  }
  Fingerprint with(std::string_view text) const {
    Fingerprint result = with(text.size());
    for (size_t offset = 0; offset < text.size(); offset += 8) {
      uint64_t chunk = 0;
      std::memcpy(&chunk, text.data() + offset, std::min<size_t>(8, text.size() - offset));
      result = result.with(chunk);
    }
    return result;
  }

  // Combines the members of a set: the order does not matter.
  void operator+=(const Fingerprint& member) {
    first += member.first;
    second += member.second;
  }
  bool operator==(const Fingerprint&) const = default;

  struct Hash {
    size_t operator()(const Fingerprint& print) const { return print.first; }
  };
};

}  // namespace grammarkit
