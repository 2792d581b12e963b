// The questions about a node whose answers a pool remembers. They share a table, so each has its own number.
#pragma once

#include "expressions/node.hpp"

namespace grammarkit {

// An answer fits in 32 bits.
template <typename Answer>
struct Topic {
  uint64_t key(Expr expr) const { return uint64_t{expr} << 32 | number; }

  uint32_t number;
};

constexpr Topic<Expr> derivative_topic(Symbol symbol) { return {symbol}; }

// These lie above all symbols.
constexpr uint32_t kMostRanked = 1 << 24;
constexpr Topic<Length> ranked_length_topic(uint32_t rank) { return {0xFE000000 + rank}; }
constexpr Topic<uint32_t> examples_topic(uint32_t bits) { return {0xFFFFFD00 + bits}; }
constexpr Topic<Expr> byte_class_topic(uint8_t byte) { return {0xFFFFFE00 + byte}; }  // as a Bytes node
constexpr Topic<Expr> clamp_topic(bool is_both, bool is_near) {
  return {0xFFFFFFD0 + is_both * 2u + is_near};
}
constexpr Topic<Expr> kShortestStepTopic{0xFFFFFFE0};
constexpr Topic<uint32_t> kShortestTextTopic{0xFFFFFFE1};
constexpr Topic<Expr> kAfterItemTopic{0xFFFFFFE2};
constexpr Topic<Expr> kNextEntryTopic{0xFFFFFFF0};
constexpr Topic<uint8_t> kNextByteTopic{0xFFFFFFF1};
constexpr Topic<Expr> kLikelyFurtherTopic{0xFFFFFFF3};
constexpr Topic<Expr> kRivalKeysTopic{0xFFFFFFF4};
constexpr Topic<Expr> kRunTopic{0xFFFFFFF5};
constexpr Topic<Expr> kBesideRunTopic{0xFFFFFFF6};
constexpr Topic<uint8_t> kWideCountersTopic{0xFFFFFFF7};
constexpr Topic<Expr> kLooseTextsTopic{0xFFFFFFF8};

}  // namespace grammarkit
