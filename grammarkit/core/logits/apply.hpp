// Sets the logits that a bitmask forbids to minus infinity, in place.
#pragma once

#include <cstddef>
#include <cstdint>

namespace grammarkit {

enum class FloatType { float16, bfloat16, float32, float64 };

// Strides count elements and may be negative.
struct LogitsRow {
  void* data;
  std::size_t size;
  std::ptrdiff_t stride;
  FloatType type;
};

// Bit `id % 32` of word `id / 32` is set if the token is allowed.
struct StridedMask {
  const std::uint32_t* words;
  std::size_t size;
  std::ptrdiff_t stride;
};

// The bytes in the widest vector that this processor has a kernel for: 16, 32 or 64.
unsigned widest_vector();

// Logits past the end of the mask are forbidden. The vectors used are the widest that the processor has and
// `vector_bytes` admits; every width gives the same result.
void apply_mask(const LogitsRow& logits, const StridedMask& mask, unsigned vector_bytes);

}  // namespace grammarkit
