#include "expressions/value_reader.hpp"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace grammarkit {
namespace {

constexpr ByteSet kMarks = ByteSet::of('"') | ByteSet::of(',') | ByteSet::of(':') | ByteSet::of('[') |
                           ByteSet::of(']') | ByteSet::of('{') | ByteSet::of('}') | kBlanks;
constexpr size_t kDigitsOfSpot = 6;
constexpr uint64_t kSpotDigitsBelow = 1'000'000;

Spot spot_of(const Fingerprint& print) { return print.first | 1; }

// The first `most` significant digits of a number, as an integer; with `padded`, as if zeros followed.
uint64_t leading_digits(std::string_view number, size_t most, bool padded = false) {
  uint64_t digits = 0;
  size_t count = 0;
  for (char character : number) {
    if (character == 'e' || character == 'E' || count == most) {
      break;
    }
    if (character >= '0' && character <= '9') {
      digits = digits * 10 + static_cast<uint64_t>(character - '0');
      count += digits != 0;
    }
  }
  for (; padded && count < most; ++count) {
    digits *= 10;
  }
  return digits;
}

// By way of a text without a point, which `strtod` would read as the locale has it.
double to_double(const std::string& number) {
  size_t point = number.find('.');
  if (point == std::string::npos) {
    return std::strtod(number.c_str(), nullptr);
  }
  size_t end = std::min(number.find_first_of("eE"), number.size());
  long exponent = end < number.size() ? std::strtol(number.c_str() + end + 1, nullptr, 10) : 0;
  std::string shifted = number.substr(0, end).erase(point, 1);
  shifted += 'e';
  shifted += std::to_string(exponent - static_cast<long>(end - point - 1));
  return std::strtod(shifted.c_str(), nullptr);
}

// Parsers read an integer exactly, so a long one, such as an id, differs from its neighbours though they
// share a double. It does equal that double if it is its exact value, or has as few digits as `1e23`.
bool is_long_integer(const std::string& number, double rounded) {
  constexpr size_t kExactDigits = 15;
  size_t digits = number.find_last_not_of('0') + 1 - (number[0] == '-');
  if (digits <= kExactDigits || number.find_first_of(".eE") != std::string::npos) {
    return false;
  }
  std::string exact(number.size() + 2, '\0');
  std::snprintf(exact.data(), exact.size(), "%.0f", rounded);
  return number != exact.c_str();
}

Fingerprint value_of_bare_word(const std::string& word) {
  if (word[0] < 'a') {
    double rounded = to_double(word) + 0.0;  // which makes -0 into 0
    if (!std::isinf(rounded) && !is_long_integer(word, rounded)) {
      return Fingerprint().with('0').with(std::bit_cast<uint64_t>(rounded));
    }
  }
  return Fingerprint().with('w').with(word);
}

}  // namespace

void ValueReader::read(uint8_t byte) {
  if (mode_ == Mode::String && byte == '"') {
    add(last_.with(byte));
  } else if (is_in_string()) {
    last_ = last_.with(byte);
    mode_ = mode_ == Mode::String && byte == '\\' ? Mode::Escape : Mode::String;
  } else if (kMarks.has(byte)) {
    end_bare_word();
    read_mark(byte);
  } else {
    bare_ += static_cast<char>(byte);
    mode_ = Mode::Bare;
  }
}

void ValueReader::read_mark(uint8_t byte) {
  if (byte == '"') {
    last_ = Fingerprint().with(byte);
    mode_ = Mode::String;
  } else if (byte == '[' || byte == '{') {
    outer_ = std::make_shared<Outer>(inner_, std::move(outer_));
    last_ = path().with(byte);
    inner_ = {.path = last_, .is_object = byte == '{'};
  } else if ((byte == ']' || byte == '}') && outer_) {
    Fingerprint value = Fingerprint().with(byte).with(inner_.content);
    inner_ = outer_->container;
    outer_ = std::shared_ptr(outer_->next);
    add(value);
  }
}

void ValueReader::end_bare_word() {
  if (mode_ == Mode::Bare) {
    add(value_of_bare_word(bare_));
    bare_.clear();
  }
}

void ValueReader::add(const Fingerprint& value) {
  last_ = path().with(value);
  mode_ = Mode::Between;
  if (!inner_.is_object) {
    inner_.content = inner_.content.with(value);
    inner_.step = inner_.step.with(1);
  } else if (std::exchange(inner_.has_key, !inner_.has_key)) {
    inner_.content += std::exchange(inner_.step, {}).with(value);
  } else {
    inner_.step = value;
  }
}

Fingerprint ValueReader::value_with(std::string_view rest) const {
  ValueReader reader = *this;
  for (char byte : rest) {
    reader.read(static_cast<uint8_t>(byte));
  }
  reader.end_bare_word();
  return reader.inner_.content;
}

// An exponent may still move the point, so all that a number's start says is its first digits.
Spot ValueReader::spot() const {
  if (mode_ == Mode::Bare) {
    return spot_of(path().with(leading_digits(bare_, kDigitsOfSpot)));
  }
  return spot_of(is_in_string() ? path().with(last_) : last_);
}

void ValueReader::for_each_spot(std::string_view text, const std::function<void(Spot)>& visit) {
  ValueReader reader;
  // Texts with one double are at most a unit apart in their first 12 digits: 1 is also 0.99999999999999999.
  auto end_word = [&] {
    constexpr size_t kSureDigits = 12;
    if (uint64_t middle = leading_digits(reader.bare_, kSureDigits, true); middle != 0) {
      for (uint64_t digits : {middle - 1, middle + 1}) {
        for (; digits != 0; digits /= 10) {
          if (digits < kSpotDigitsBelow) {
            visit(spot_of(reader.path().with(digits)));
          }
        }
      }
    }
    visit(spot_of(reader.path().with(0)));
    reader.end_bare_word();
    visit(reader.spot());
  };
  for (char byte : text) {
    if (reader.is_in_bare_word() && kMarks.has(static_cast<uint8_t>(byte))) {
      end_word();
    }
    reader.read(static_cast<uint8_t>(byte));
    visit(reader.spot());
  }
  if (reader.is_in_bare_word()) {
    end_word();
  }
}

}  // namespace grammarkit
