#include "masks/parse_prepare.hpp"

#include <set>

#include "expressions/parse.hpp"
#include "masks/arena.hpp"
#include "masks/parse_walk.hpp"

namespace grammarkit {
namespace {

using State = ParseTable::State;
using Mode = ParseTable::Mode;
constexpr uint32_t kNone = ParseTable::kNone;

// The state in which a long text of a lexeme is likely to stay, or `kNothing`.
Expr middle_of(Pool& pool, Expr rest) {
  constexpr size_t kBytesTried = 8;
  constexpr ByteSet kUsual = ByteSet::range('\t', 'z');
  for (size_t count = 0; count < kBytesTried && pool[rest].first.meets(kUsual); ++count) {
    Expr next = derive(pool, rest, (pool[rest].first & kUsual).greatest());
    if (std::exchange(rest, next) == next) {
      return rest;
    }
  }
  return kNothing;
}

class Preparation {
 public:
  Preparation(const MaskInputs& inputs, WalkMemo& memo, uint32_t parser)
      : inputs_(inputs),
        pool_(inputs.pool),
        memo_(memo),
        number_(parser),
        parser_(pool_.parsers[parser]),
        table_(*parser_.table),
        advance_(std::bind_front(plain_advance, std::cref(inputs), std::ref(memo))),
        entered_(table_.symbols) {
    pool_.meter.spend(table_.actions.size() / 16);
    for (size_t index = 0; index < table_.actions.size(); ++index) {
      if (table_.actions[index].shift != kNone) {
        entered_[index % table_.symbols].insert(table_.actions[index].shift);
      }
    }
  }

  // Breadth first, so what is left undone is what lies furthest from the start of a text.
  void run() {
    add(0, 0, kAllTokens);
    for (; !todo_.empty() && pool_.meter.work() < pool_.limits()[Limit::StepWork] / 4; todo_.pop_front()) {
      auto [state, mode, frontier] = todo_.front();
      const ParseTable::Menu& menu = table_.menu(state, mode);
      if (!menu.counts_columns && frontier.is_root()) {
        parser_.costs->from_top(pool_.meter, state, mode);
      }
      if (!menu.counts_columns && has_room()) {
        for (const HandedDown& handed :
             read_ahead(inputs_, memo_, advance_, number_, state, mode, frontier)) {
          add_after(handed.terminal, handed.mode, handed.rests);
        }
      }
      if (frontier.is_root()) {
        std::ranges::for_each(menu.moves, std::bind_front(&Preparation::follow, this, state));
      }
    }
  }

 private:
  bool has_room() const {
    return !is_due_for_renewal(2 * (memo_.memory_bytes() + pool_.derived_bytes()), pool_.limits());
  }

  // A token may start after the move's lexeme, or in its middle.
  void follow(State state, const ParseTable::Move& move) {
    auto go_on = [&](Frontier frontier) {
      move.terminal == kNone ? add(state, move.mode, frontier)
                             : add_after(move.terminal, move.mode, frontier);
    };
    go_on(kAllTokens);
    if (Expr middle = has_room() ? middle_of(pool_, parser_.lexemes[move.lexeme]) : kNothing) {
      std::ranges::for_each(advance_(middle, kAllTokens, parser_.sequels[move.mode].exit).leaving, go_on);
    }
  }

  void add_after(uint32_t terminal, Mode mode, Frontier frontier) {
    pool_.meter.spend(1);
    if (terminals_.insert({frontier.key(), uint64_t{mode} << 32 | terminal}, true)) {
      std::ranges::for_each(entered_[terminal], [&](State state) { add(state, mode, frontier); });
    }
  }

  void add(State state, Mode mode, Frontier frontier) {
    pool_.meter.spend(1);
    if (states_.insert({frontier.key(), uint64_t{mode} << 32 | state}, true)) {
      todo_.emplace_back(state, mode, frontier);
    }
  }

  const MaskInputs& inputs_;
  Pool& pool_;
  WalkMemo& memo_;
  uint32_t number_;
  const Parser& parser_;
  const ParseTable& table_;
  AdvanceLexeme advance_;
  std::vector<std::set<State>> entered_;  // by each symbol
  FlatMap<KeyPair, bool> terminals_;      // both with a mode and a frontier
  FlatMap<KeyPair, bool> states_;
  std::deque<std::tuple<State, Mode, Frontier>> todo_;
};

}  // namespace

void prepare_parsers(const MaskInputs& inputs, WalkMemo& memo) {
  try {
    for (uint32_t number = 0; number < inputs.pool.parsers.size(); ++number) {
      Preparation(inputs, memo, number).run();
    }
  } catch (const LimitExceeded&) {
    // A step that needs the rest meets the limit itself.
  }
}

}  // namespace grammarkit
