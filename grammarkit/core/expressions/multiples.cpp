#include "expressions/multiples.hpp"

#include <stdexcept>

namespace grammarkit {
namespace {

// The phases of a text. After k digits of the fraction it is in phase `kAfterPoint + k`.
constexpr uint32_t kStart = 0;
constexpr uint32_t kInteger = 1;
constexpr uint32_t kAfterPoint = 2;

constexpr auto kPowersOfTen = [] {
  std::array<Uint128, kMostDecimalDigits + 2> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) {
    powers[exponent] = powers[exponent - 1] * 10;
  }
  return powers;
}();

Uint128 common_divisor(Uint128 one, Uint128 other) {
  while (other != 0) {
    other = std::exchange(one, other) % other;
  }
  return one;
}

// After which the valid values repeat; 0 if that is beyond all bounds.
Uint128 period_of(const Decimals& decimals) {
  Uint128 period = decimals.step;
  for (Uint128 other : decimals.avoided) {
    Uint128 factor = other / common_divisor(other, period);
    if (__builtin_mul_overflow(period, factor, &period) || period > decimals.high) {
      return 0;
    }
  }
  return period;
}

// Whether `free` more digits after `digits` can give a valid value that has `places` digits of fraction.
bool can_reach(const Decimals& decimals, Uint128 digits, uint32_t free, uint32_t places) {
  Uint128 unit = kPowersOfTen[decimals.scale - places];
  Uint128 step = decimals.step / common_divisor(unit, decimals.step);
  Uint128 low = std::max(digits * kPowersOfTen[free], (decimals.low + unit - 1) / unit);
  Uint128 high = std::min((digits + 1) * kPowersOfTen[free] - 1, decimals.high / unit);
  Uint128 candidate = high / step * step;
  if (candidate < low || decimals.avoided.empty()) {
    return candidate >= low;
  }
  auto is_avoided = [&](Uint128 value) {
    return std::ranges::any_of(decimals.avoided, [&](Uint128 other) { return value * unit % other == 0; });
  };
  if (candidate == 0 || is_avoided(step)) {
    return false;
  }
  // Now no multiple of `step` by a number that is prime to the avoided steps is avoided, and those are dense.
  while (candidate >= low && is_avoided(candidate)) {
    candidate -= step;
  }
  return candidate >= low;
}

Length shortest_in_fraction(const Decimals& decimals, Uint128 digits, uint32_t written) {
  uint32_t places = std::min(written, decimals.scale);  // further digits are zeros, and not in `digits`
  for (uint32_t free = 0; places + free <= decimals.scale; ++free) {
    if (can_reach(decimals, digits, free, places + free)) {
      return written == 0 ? std::max(free, 1u) : free;
    }
  }
  return kEndless;
}

Length shortest_in_integer(const Decimals& decimals, Uint128 digits) {
  uint32_t most_places = decimals.fraction_digits == 0 ? 0 : decimals.scale;
  Uint128 largest = decimals.high / kPowersOfTen[decimals.scale];
  Length least = kEndless;
  for (uint32_t more = 0; more < least && digits * kPowersOfTen[more] <= largest; ++more) {
    for (uint32_t places = 0; places <= most_places; ++places) {
      if (can_reach(decimals, digits, more + places, places)) {
        least = std::min(least, more + (places == 0 ? 0 : places + 1));
        break;
      }
    }
    if (digits == 0) {
      break;  // no digit follows a leading zero
    }
  }
  return least;
}

Length shortest_in(const Decimals& decimals, uint32_t phase, Uint128 digits) {
  if (phase >= kAfterPoint) {
    return shortest_in_fraction(decimals, digits, phase - kAfterPoint);
  }
  if (phase == kInteger) {
    return shortest_in_integer(decimals, digits);
  }
  Length least = kEndless;
  for (unsigned digit = 0; digit < 10; ++digit) {
    least = std::min(least, shortest_in_integer(decimals, digit));
  }
  return plus(least, 1);
}

ByteSet next_bytes(const Decimals& decimals, uint32_t phase, Uint128 digits) {
  constexpr ByteSet kDigits = ByteSet::range('0', '9');
  if (phase == kStart) {
    return kDigits;
  }
  if (phase == kInteger) {
    return (digits == 0 ? ByteSet() : kDigits) |
           (decimals.fraction_digits == 0 ? ByteSet() : ByteSet::of('.'));
  }
  uint32_t written = phase - kAfterPoint;
  if (written == decimals.fraction_digits) {
    return {};
  }
  return written < decimals.scale ? kDigits : ByteSet::of('0');
}

Fingerprint with_number(const Fingerprint& print, Uint128 number) {
  return print.with(static_cast<uint64_t>(number)).with(static_cast<uint64_t>(number >> 64));
}

// Equal for two starts only if the same rests finish both. A mask meets a state for each token of digits, so
// without this each step would make a thousand new ones.
//
// For each length of the rest, the bounds mostly allow all its values or none, and then only the least value
// that gives a multiple matters. Once the rests span a whole step, that value fixes those of all longer ones.
// With avoided steps, a period has many valid values, so the place within it always matters.
Fingerprint future_of(const Decimals& decimals, uint32_t phase, Uint128 digits) {
  Fingerprint exact = with_number(Fingerprint().with(0), digits);
  Uint128 period = period_of(decimals);
  if (digits == 0 || period == 0) {
    return exact;
  }
  bool is_in_fraction = phase >= kAfterPoint;
  uint32_t fewest = decimals.scale - (is_in_fraction ? std::min(phase - kAfterPoint, decimals.scale) : 0);
  uint32_t most = is_in_fraction ? fewest : kMostDecimalDigits;
  Fingerprint future = Fingerprint().with(1);
  bool is_fixed = false;
  uint32_t free = fewest;
  for (; free <= most && digits * kPowersOfTen[free] <= decimals.high; ++free) {
    Uint128 rests = kPowersOfTen[free];
    Uint128 least = digits * rests;
    if (least + rests <= decimals.low) {
      continue;
    }
    if (least < decimals.low || least + rests - 1 > decimals.high) {
      return exact;
    }
    if (!is_fixed) {
      Uint128 rest = period - 1 - (least - 1) % period;
      is_fixed = rests >= period || !decimals.avoided.empty();
      future = is_fixed || rest < rests ? with_number(future.with(free), rest) : future;
    }
  }
  return future.with(free);
}

Expr multiples_state(Pool& pool, uint32_t number, uint32_t phase, Uint128 digits) {
  const Decimals& decimals = pool.decimals[number];
  Fingerprint print =
      future_of(decimals, phase, digits).with(phase).with(decimals.scale).with(decimals.fraction_digits);
  for (Uint128 part : {decimals.step, decimals.low, decimals.high}) {
    print = with_number(print, part);
  }
  for (Uint128 other : decimals.avoided) {
    print = with_number(print, other);
  }
  pool.meter.spend(decimals.avoided.size());
  print = seal(print, Kind::Multiples);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Length shortest = shortest_in(decimals, phase, digits);
  return pool.add({Node::Multiples{number, phase, std::bit_cast<std::array<uint64_t, 2>>(digits)},
                   {.print = print,
                    .first = next_bytes(decimals, phase, digits),
                    .shortest = shortest,
                    .longest = plus(kMostDecimalDigits + 1, decimals.fraction_digits),
                    .nullable = shortest == 0}});
}

}  // namespace

Expr multiples(Pool& pool, const Decimals& decimals) {
  if (decimals.step == 0 || std::ranges::count(decimals.avoided, 0) > 0 ||
      decimals.scale > kMostDecimalDigits ||
      std::max({decimals.step, decimals.low, decimals.high}) >= kPowersOfTen[kMostDecimalDigits] ||
      (decimals.fraction_digits != 0 && decimals.fraction_digits < decimals.scale)) {
    throw std::invalid_argument("the step, bounds or scale of a decimal are out of range");
  }
  return multiples_state(pool, pool.decimals.add(std::make_shared<Decimals>(decimals)), kStart, 0);
}

bool has_begun(const Node::Multiples& decimal) { return decimal.phase != kStart; }

Expr derive_multiples(Pool& pool, const Node::Multiples& from, uint8_t byte) {
  auto digits = std::bit_cast<Uint128>(from.digits);
  uint32_t phase = from.phase;
  if (byte == '.') {
    return multiples_state(pool, from.decimals, kAfterPoint, digits);
  }
  if (phase < kAfterPoint + pool.decimals[from.decimals].scale) {
    digits = digits * 10 + static_cast<unsigned>(byte - '0');
  }
  return multiples_state(pool, from.decimals, phase < kAfterPoint ? kInteger : phase + 1, digits);
}

}  // namespace grammarkit
