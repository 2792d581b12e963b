// UTF-8 is a tree of fan-out 64: each lead byte owns an aligned block of code points, and each further byte
// picks a 64th of the block. A class is built by walking that tree. Sibling bytes whose subtrees come out as
// one expression share a branch, so `[^"]` takes a handful of nodes and the result is deterministic.
#include "expressions/utf8.hpp"

#include <map>

#include "expressions/words.hpp"

namespace grammarkit {
namespace {

constexpr ByteSet kContinuation = ByteSet::range(0x80, 0xBF);

struct Encoding {
  CodeRange codes;
  unsigned lead;  // the lead byte of block 0
  unsigned continuations;
};
constexpr Encoding kEncodings[] = {{{0x80, 0x7FF}, 0xC0, 1},
                                   {{0x800, 0xD7FF}, 0xE0, 2},
                                   {{0xE000, 0xFFFF}, 0xE0, 2},
                                   {{0x10000, 0x10FFFF}, 0xF0, 3}};

std::vector<CodeRange> clip(std::span<const CodeRange> ranges, uint32_t first, uint32_t last) {
  std::vector<CodeRange> inside;
  auto range = std::ranges::lower_bound(ranges, first, {}, &CodeRange::second);
  for (; range != ranges.end() && range->first <= last; ++range) {
    inside.emplace_back(std::max(range->first, first), std::min(range->second, last));
  }
  return inside;
}

// A byte that counts blocks from `base_byte` at code `base_code`, then `continuations` further bytes.
Expr encode(Pool& pool, std::span<const CodeRange> ranges, uint32_t base_code, unsigned base_byte,
            unsigned continuations) {
  uint32_t block = 1u << (6 * continuations);
  Expr whole_block = kEmpty;
  for (unsigned count = 0; count < continuations; ++count) {
    whole_block = pool.concat(pool.byte_set(kContinuation), whole_block);
  }
  std::map<Expr, ByteSet> leads;
  uint32_t unseen = 0;
  for (auto [first, last] : ranges) {
    for (uint32_t index = std::max(unseen, (first - base_code) / block); index <= (last - base_code) / block;
         ++index) {
      uint32_t start = base_code + index * block;
      uint32_t end = start + block - 1;
      bool is_whole = first <= start && end <= last;
      Expr rest =
          is_whole ? whole_block : encode(pool, clip(ranges, start, end), start, 0x80, continuations - 1);
      leads[rest].add(base_byte + index);
      unseen = index + 1;
    }
  }
  std::vector<Expr> options;
  for (const auto& [rest, bytes] : leads) {
    options.push_back(pool.concat(pool.byte_set(bytes), rest));
  }
  return pool.alt(options);
}

// Ascending, and neither touching nor overlapping.
std::vector<CodeRange> normalised(std::vector<CodeRange> ranges) {
  std::ranges::sort(ranges);
  std::vector<CodeRange> merged;
  for (auto [first, last] : ranges) {
    if (first > last) {
      continue;
    }
    if (!merged.empty() && first <= uint64_t{merged.back().second} + 1) {
      merged.back().second = std::max(merged.back().second, last);
    } else {
      merged.emplace_back(first, last);
    }
  }
  return merged;
}

}  // namespace

Expr characters(Pool& pool, std::vector<CodeRange> ranges) {
  ranges = normalised(std::move(ranges));
  Expr ascii = encode(pool, clip(ranges, 0, 0x7F), 0, 0, 0);
  if (ranges.empty() || ranges.back().second <= 0x7F) {
    return ascii;
  }
  std::vector<Expr> options{ascii};
  for (const Encoding& encoding : kEncodings) {
    std::vector<CodeRange> inside = clip(ranges, encoding.codes.first, encoding.codes.second);
    options.push_back(encode(pool, inside, 0, encoding.lead, encoding.continuations));
  }
  return pool.wrap(Kind::Character, pool.alt(options));
}

Expr literal(Pool& pool, std::string_view text) {
  constexpr size_t kLongestChain = 32;  // a chain is quicker to read, but takes a node for each byte
  bool is_ascii = std::ranges::all_of(text, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
  return is_ascii && text.size() <= kLongestChain ? pool.byte_chain(text) : words(pool, {std::string(text)});
}

}  // namespace grammarkit
