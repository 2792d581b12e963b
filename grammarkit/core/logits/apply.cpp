// Masking does no arithmetic, so a logit is treated as an unsigned integer of its size, and a float type is
// just the bit pattern of its minus infinity.
//
// To mask a vector of logits, copy the mask's bits into every lane, and let lane i test bit i:
//
//     bits    0101 0101 0101 0101
//     lanes   0001 0010 0100 1000
//     result  keep -inf keep -inf
//
// The kernel is written once, in the vector types that GCC and Clang share. At 16 bytes it compiles to what
// every 64-bit processor has (SSE2, NEON). On x86-64 it is compiled twice more, for AVX2 and AVX-512, and
// the choice is made at run time, so that the build stays portable.

#include "logits/apply.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace grammarkit {
namespace {

constexpr std::size_t word_bits = 32;
constexpr std::uint32_t all_allowed = ~std::uint32_t{0};

// Long runs of words often allow everything. This many are tested at once.
constexpr std::size_t run_words = 16;

// Masks the 32 logits of one word. The vectors stay local, since passing one would depend on the target's
// ABI.
template <typename Bits, std::size_t... Lane>
[[gnu::always_inline]] inline void mask_word(Bits* logits, std::uint32_t word, Bits minus_infinity,
                                             std::index_sequence<Lane...>) {
  constexpr std::size_t lanes = sizeof...(Lane);
  typedef Bits Vector __attribute__((vector_size(lanes * sizeof(Bits))));
  const Vector lane_bits = {static_cast<Bits>(Bits{1} << Lane)...};
  const Vector forbidden = Vector{} + minus_infinity;
#pragma GCC unroll 16
  for (std::size_t first = 0; first < word_bits; first += lanes) {
    Vector values;
    std::memcpy(&values, logits + first, sizeof values);
    const auto bits = static_cast<Bits>(word >> first);
    const Vector tested = lane_bits & bits;
    values = tested == 0 ? forbidden : values;
    std::memcpy(logits + first, &values, sizeof values);
  }
}

// Masks `32 * count` adjacent logits.
template <std::size_t VectorBytes, typename Bits>
[[gnu::always_inline]] inline void mask_words(Bits* logits, const std::uint32_t* words, std::size_t count,
                                              Bits minus_infinity) {
  // A lane can test only as many bits as it holds.
  constexpr std::size_t lanes = std::min(VectorBytes / sizeof(Bits), 8 * sizeof(Bits));
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t words_ahead = 32 * cache_line / (word_bits * sizeof(Bits));
  for (std::size_t run = 0; run < count; run += run_words) {
    const std::size_t end = std::min(run + run_words, count);
    if (end - run == run_words) {
      std::uint32_t common = all_allowed;
#pragma GCC unroll 16
      for (std::size_t offset = 0; offset < run_words; ++offset) {
        common &= words[run + offset];
      }
      if (common == all_allowed) {
        continue;
      }
    }
    for (std::size_t index = run; index < end; ++index) {
      // A batch is larger than the cache, so the time goes to memory: fetch early, and leave whole words
      // clean.
      const Bits* const ahead = logits + std::min(index + words_ahead, count - 1) * word_bits;
      for (std::size_t offset = 0; offset < word_bits; offset += cache_line / sizeof(Bits)) {
        __builtin_prefetch(ahead + offset, 1);
      }
      if (words[index] != all_allowed) {
        mask_word(logits + index * word_bits, words[index], minus_infinity,
                  std::make_index_sequence<lanes>{});
      }
    }
  }
}

#if defined(__x86_64__)
template <typename Bits>
[[gnu::target("avx2")]] void mask_words_avx2(Bits* logits, const std::uint32_t* words, std::size_t count,
                                             Bits minus_infinity) {
  mask_words<32>(logits, words, count, minus_infinity);
}

template <typename Bits>
[[gnu::target("avx512f,avx512bw,avx512vl")]] void mask_words_avx512(Bits* logits, const std::uint32_t* words,
                                                                    std::size_t count, Bits minus_infinity) {
  mask_words<64>(logits, words, count, minus_infinity);
}
#endif

template <typename Bits>
void mask_adjacent(Bits* logits, const std::uint32_t* words, std::size_t count, Bits minus_infinity,
                   [[maybe_unused]] unsigned vector_bytes) {
#if defined(__x86_64__)
  const unsigned usable = std::min(vector_bytes, widest_vector());
  if (usable >= 64) {
    return mask_words_avx512(logits, words, count, minus_infinity);
  }
  if (usable >= 32) {
    return mask_words_avx2(logits, words, count, minus_infinity);
  }
#endif
  mask_words<16>(logits, words, count, minus_infinity);
}

// Masks from `first_word` to the end of the row, one forbidden logit at a time. Serves any strides.
template <typename Bits>
void mask_one_by_one(const LogitsRow& logits, const StridedMask& mask, std::size_t first_word,
                     Bits minus_infinity) {
  Bits* const data = static_cast<Bits*>(logits.data);
  const std::size_t size = logits.size;
  const std::ptrdiff_t stride = logits.stride;
  for (std::size_t index = first_word; index * word_bits < size; ++index) {
    const std::size_t first = index * word_bits;
    std::uint32_t forbidden = all_allowed;
    if (index < mask.size) {
      forbidden = ~mask.words[static_cast<std::ptrdiff_t>(index) * mask.stride];
    }
    if (size - first < word_bits) {
      forbidden &= (std::uint32_t{1} << (size - first)) - 1;
    }
    for (; forbidden != 0; forbidden &= forbidden - 1) {
      const std::ptrdiff_t column = static_cast<std::ptrdiff_t>(first) + std::countr_zero(forbidden);
      std::memcpy(data + column * stride, &minus_infinity, sizeof(Bits));
    }
  }
}

template <typename Bits>
void mask_row(const LogitsRow& logits, const StridedMask& mask, Bits minus_infinity, unsigned vector_bytes) {
  std::size_t whole_words = 0;
  if (logits.stride == 1 && mask.stride == 1) {
    whole_words = std::min(logits.size / word_bits, mask.size);
    mask_adjacent(static_cast<Bits*>(logits.data), mask.words, whole_words, minus_infinity, vector_bytes);
  }
  mask_one_by_one(logits, mask, whole_words, minus_infinity);
}

}  // namespace

unsigned widest_vector() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    return 64;
  }
  if (__builtin_cpu_supports("avx2")) {
    return 32;
  }
#endif
  return 16;
}

void apply_mask(const LogitsRow& logits, const StridedMask& mask, unsigned vector_bytes) {
  switch (logits.type) {
    case FloatType::float16:
      return mask_row(logits, mask, std::uint16_t{0xFC00}, vector_bytes);
    case FloatType::bfloat16:
      return mask_row(logits, mask, std::uint16_t{0xFF80}, vector_bytes);
    case FloatType::float32:
      return mask_row(logits, mask, std::uint32_t{0xFF800000}, vector_bytes);
    case FloatType::float64:
      return mask_row(logits, mask, std::uint64_t{0xFFF0000000000000}, vector_bytes);
  }
}

}  // namespace grammarkit
