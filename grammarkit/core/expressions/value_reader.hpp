// The value of a JSON text as a fingerprint, worked out byte by byte.
//
// Texts have one fingerprint if a parser reads them as equal values. Blanks are skipped, an object sums its
// entries, so that their order is lost, and a number counts as its double: `{"a":1,"b":[]}` is
// `{ "b": [], "a": 1.0 }`. The texts come from a grammar, so the reader checks nothing, and it asks three
// things of that grammar: a string has one spelling, no object repeats a key, and no number is so near to
// zero that a double loses digits of it.
//
// After each byte the reader is at a *spot*, which is the path into the value and what has been read there:
// "under the key a, a string that starts with xy". Whichever way a value is spelt, its text stays on the
// spots that `for_each_spot` lists for it. So a text that has left them cannot become that value any more.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/fingerprint.hpp"
#include "base/links.hpp"

namespace grammarkit {

constexpr ByteSet kBlanks = ByteSet::of(' ') | ByteSet::of('\t') | ByteSet::of('\n') | ByteSet::of('\r');

// Never zero. Two spots may collide, which only makes a text seem to stay on them for longer.
using Spot = uint64_t;

class ValueReader {
 public:
  void read(uint8_t byte);

  // The value of all that has been read and then `rest`, which completes it.
  Fingerprint value_with(std::string_view rest) const;
  Spot spot() const;
  bool is_in_string() const { return mode_ == Mode::String || mode_ == Mode::Escape; }
  bool is_in_bare_word() const { return mode_ == Mode::Bare; }

  static void for_each_spot(std::string_view text, const std::function<void(Spot)>& visit);

 private:
  // A bare word is a number, `true`, `false` or `null`. It is over only when something else follows.
  enum class Mode : uint8_t { Between, String, Escape, Bare };

  // An open array or object. The whole value is the one item of an array that has no brackets.
  struct Container {
    Fingerprint path{};
    Fingerprint content{};
    Fingerprint step{};  // on to the value that is due: from its index or its key
    bool is_object = false;
    bool has_key = false;
  };
  struct Outer {
    Outer(const Container& open, std::shared_ptr<const Outer> around)
        : container(open), next(std::move(around)) {}
    ~Outer() { release_link(std::move(next)); }

    Container container;
    std::shared_ptr<const Outer> next;
  };

  Fingerprint path() const { return inner_.path.with(inner_.step); }
  void read_mark(uint8_t byte);
  void end_bare_word();
  void add(const Fingerprint& value);

  Container inner_;
  std::shared_ptr<const Outer> outer_;
  Fingerprint last_;  // the string so far, or else the last value or opening bracket, with its path
  std::string bare_;
  Mode mode_ = Mode::Between;
};

}  // namespace grammarkit
