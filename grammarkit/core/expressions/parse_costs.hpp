// How few bytes finish a text from a parser's stack, and whether any do.
//
// The grammar alone does not tell. Two names need a space between them, and with no ignored text they cannot
// follow one another at all; a conflict may keep the parser from ever reducing a rule. So the question is put
// to the tables, as shortest paths in a pushdown system: for the state on top, the *ways* in which it can be
// popped, which do not depend on what lies below it. The cost of a stack follows from those, cell by cell.
//
// A state is popped on a look-ahead, and a way for each terminal would be too many. So a way does not read
// its look-ahead. It hands down an *offer*: the terminals that may come next, each with the cost of reading
// it there. Every reduction strikes out those on which the parser would do something else, and the cost is
// paid by the shift that takes one. After the `x` of `if x`, one way is
//
//     pop 1 state, for the rule `name`, having read 0 bytes, with the offer {"+": 1, ":": 1, "and": 4, ...}
//
// where "and" costs its space. A way is dropped if another to the same rule is no dearer with any terminal,
// which leaves a few for each state.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <queue>

#include "base/meter.hpp"
#include "expressions/node.hpp"
#include "expressions/parse_table.hpp"

namespace grammarkit {

// Bytes, plus `kLine` for each line whose indentation has to be written: its width is known only for a stack.
// So fewer lines win before fewer bytes, and the order of two costs is the same at every column.
using Cost = int64_t;
constexpr Cost kLine = Cost{1} << 40;
constexpr Cost kNoWay = std::numeric_limits<Cost>::max();

// The bytes may be negative, in the difference of two costs.
inline Cost lines_of(Cost cost) { return (cost + kLine / 2) / kLine; }
inline Cost bytes_of(Cost cost) { return cost - lines_of(cost) * kLine; }
inline Cost indented(Cost cost, uint32_t columns) { return cost + lines_of(cost) * columns; }

struct Way {
  uint32_t symbol;  // of the rule that is reduced; `kNone` if the text is accepted
  uint32_t depth;   // how many more states that pops
  uint32_t offer;
  Cost cost;

  auto operator<=>(const Way&) const = default;
};
using Ways = std::vector<Way>;

// Ways that are interned less the bytes of the cheapest, so that many places share them.
struct Onward {
  const Ways* ways;
  Cost bytes;
};

// Works out what it is asked for, and keeps it. All pools with the same lexemes share one, under its mutex.
class ParseCosts {
 public:
  using State = ParseTable::State;

  // `lengths` has the fewest bytes of each lexeme.
  ParseCosts(std::shared_ptr<const ParseTable> table, std::vector<Length> lengths)
      : table_(std::move(table)), lengths_(std::move(lengths)) {}

  const std::vector<Length>& lengths() const { return lengths_; }

  // Each gives ways to pop `state`: when it is on top, when a way from above ends on it, and when any of some
  // ways from the state above it is taken.
  Onward from_top(Meter& meter, State state, ParseTable::Mode mode);
  Onward after(Meter& meter, State state, const Way& way);
  Onward below(Meter& meter, State state, const Ways& above);

 private:
  struct Terminal {
    uint32_t symbol;
    ParseTable::Mode mode;  // that it leaves
    Cost cost;

    auto operator<=>(const Terminal&) const = default;
  };
  using Offer = std::vector<Terminal>;  // ascending

  // Passes each way of one question on to another.
  struct Link {
    uint32_t target;
    Cost cost;
    State through;  // the state that these ways then have to pop too, or `kNone`
    bool indents;   // they stand in a block one column deeper
  };
  // The ways to pop a state, given an offer. With a symbol, the state which that leads to is on top of it.
  struct Question {
    State state;
    uint32_t symbol;
    uint32_t offer;
    Ways ways{};
    std::vector<Link> links{};
    Onward answer{};
  };
  struct Found {
    Way way;
    uint32_t question;

    bool operator<(const Found& other) const { return other.way.cost < way.cost; }
  };

  uint32_t offer_number(Offer offer);
  uint32_t offer_at(State state, ParseTable::Mode mode);
  Cost surcharge(uint32_t offer, uint32_t other);
  bool is_as_good(const Way& way, const Way& other);
  bool keep(Ways& ways, const Way& way);

  uint32_t ask(State state, uint32_t symbol, uint32_t offer);
  void open(uint32_t number);
  void link(uint32_t source, const Link& link);
  void pass_on(Way way, const Link& link);
  Onward answer(Meter& meter, uint32_t number);
  Onward intern(Ways ways);

  std::shared_ptr<const ParseTable> table_;
  std::vector<Length> lengths_;

  TaskMutex mutex_;  // guards all that follows
  std::map<Offer, uint32_t> offer_numbers_;
  std::vector<const Offer*> offers_;
  FlatMap<uint64_t, uint32_t> offers_by_menu_;
  FlatMap<KeyPair, Cost> surcharges_;
  std::deque<Question> questions_;
  FlatMap<KeyPair, uint32_t> question_numbers_;
  uint32_t opened_ = 0;  // questions
  FlatMap<KeyPair, Cost> linked_;
  std::priority_queue<Found> found_;
  uint64_t unpaid_ = 0;  // steps; they are paid where a limit can end the work and leave it fit to resume
  std::map<Ways, bool> interned_;
  FlatMap<KeyPair, Onward> onwards_;
};

}  // namespace grammarkit
