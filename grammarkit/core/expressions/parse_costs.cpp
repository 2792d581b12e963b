#include "expressions/parse_costs.hpp"

namespace grammarkit {
namespace {

constexpr uint32_t kNone = ParseTable::kNone;

}  // namespace

uint32_t ParseCosts::offer_number(Offer offer) {
  unpaid_ += offer.size() / 4;
  auto [known, is_new] = offer_numbers_.try_emplace(std::move(offer), static_cast<uint32_t>(offers_.size()));
  if (is_new) {
    offers_.push_back(&known->first);
  }
  return known->second;
}

// The terminals that can be read next, after any ignored text. A line can begin at any column, so each move
// that asks for one is taken to be possible, and the indentation is paid for by the one that begins the line.
uint32_t ParseCosts::offer_at(State state, ParseTable::Mode start) {
  uint64_t key = table_->menu_number(state, start) + uint64_t{1};
  if (const uint32_t* known = offers_by_menu_.find(key)) {
    return *known;
  }
  Offer offer;
  std::map<ParseTable::Mode, Cost> reached{{start, 0}};
  for (std::deque todo{start}; !todo.empty(); todo.pop_front()) {
    for (const ParseTable::Move& move : table_->menu(state, todo.front()).moves) {
      if (lengths_[move.lexeme] == kEndless || move.column == ParseTable::Column::Advance) {
        continue;
      }
      Cost cost = reached[todo.front()] + lengths_[move.lexeme];
      cost += move.column == ParseTable::Column::Level ? kLine : 0;
      if (move.terminal != kNone) {
        offer.push_back({move.terminal, move.mode, cost});
      } else if (Cost& least = reached.try_emplace(move.mode, kNoWay).first->second; cost < least) {
        least = cost;
        todo.push_back(move.mode);
      }
    }
  }
  std::ranges::sort(offer);
  auto kind = [](const Terminal& terminal) { return std::pair(terminal.symbol, terminal.mode); };
  offer.erase(std::ranges::unique(offer, {}, kind).begin(), offer.end());
  uint32_t number = offer_number(std::move(offer));
  offers_by_menu_.insert(key, number);
  return number;
}

// The most by which a terminal of `other` is dearer in `offer`; `kNoWay` if one is missing there.
Cost ParseCosts::surcharge(uint32_t offer, uint32_t other) {
  if (offer == other) {
    return 0;
  }
  if (const Cost* known = surcharges_.find({offer, other})) {
    return *known;
  }
  Cost most = -kNoWay;
  const Offer& own = *offers_[offer];
  for (const auto& [symbol, mode, cost] : *offers_[other]) {
    ++unpaid_;
    auto same = std::ranges::lower_bound(own, Terminal{symbol, mode, 0});
    if (same == own.end() || same->symbol != symbol || same->mode != mode) {
      most = kNoWay;
      break;
    }
    most = std::max(most, same->cost - cost);
  }
  surcharges_.insert({offer, other}, most);
  return most;
}

bool ParseCosts::is_as_good(const Way& way, const Way& other) {
  return way.symbol == other.symbol && way.depth == other.depth &&
         surcharge(way.offer, other.offer) <= other.cost - way.cost;
}

// Adds a way unless one is as good, and drops those that it makes needless.
bool ParseCosts::keep(Ways& ways, const Way& way) {
  unpaid_ += 1 + ways.size() / 16;
  if (std::ranges::any_of(ways, [&](const Way& known) { return is_as_good(known, way); })) {
    return false;
  }
  std::erase_if(ways, [&](const Way& known) { return is_as_good(way, known); });
  ways.push_back(way);
  return true;
}

uint32_t ParseCosts::ask(State state, uint32_t symbol, uint32_t offer) {
  KeyPair key{uint64_t{state} << 32 | symbol, offer + uint64_t{1}};
  if (question_numbers_.insert(key, static_cast<uint32_t>(questions_.size()))) {
    questions_.push_back({state, symbol, offer});
  }
  return *question_numbers_.find(key);
}

// Links a question to those that its first moves lead to.
void ParseCosts::open(uint32_t number) {
  const Question& question = questions_[number];
  State state = question.state;
  if (question.symbol != kNone) {
    if (State top = table_->action(state, question.symbol).shift; top != kNone) {
      link(ask(top, kNone, question.offer), {number, 0, state, false});
    }
    return;
  }
  if (state == table_->accepting) {
    found_.push({{kNone, 0, 0, 0}, number});
    return;
  }
  std::map<uint32_t, Offer> reducing;
  for (const Terminal& terminal : *offers_[question.offer]) {
    auto [shift, reduce] = table_->action(state, terminal.symbol);
    if (shift != kNone) {
      link(ask(shift, kNone, offer_at(shift, terminal.mode)),
           {number, terminal.cost, state, terminal.symbol == table_->indent});
    } else if (reduce != kNone) {
      reducing[reduce].push_back(terminal);
    }
  }
  for (auto& [rule, offer] : reducing) {
    auto [symbol, length] = table_->rules[rule];
    pass_on({symbol, length, offer_number(std::move(offer)), 0}, {number, 0, state, false});
  }
}

void ParseCosts::link(uint32_t source, const Link& link) {
  ++unpaid_;
  KeyPair key{source + uint64_t{1}, link.target};
  if (!linked_.insert(key, link.cost) && *linked_.find(key) <= link.cost) {
    return;
  }
  questions_[source].links.push_back(link);
  for (const Way& way : questions_[source].ways) {
    pass_on(way, link);
  }
}

// A block that ends is taken to leave the column as it is. That only overrates the lines after it.
void ParseCosts::pass_on(Way way, const Link& to) {
  way.cost = std::min(indented(way.cost, to.indents) + to.cost, kNoWay / 4);
  if (to.through != kNone && way.symbol != kNone) {
    if (way.depth == 0) {
      return link(ask(to.through, way.symbol, way.offer), {to.target, way.cost, kNone, false});
    }
    --way.depth;
  }
  ++unpaid_;
  auto makes_needless = [&](const Way& known) { return is_as_good(known, way); };
  if (std::ranges::none_of(questions_[to.target].ways, makes_needless)) {
    found_.push({way, to.target});
  }
}

// Runs all questions to their least fixed point. Taking cheap ways first spares most of those that a better
// one would replace. A later question only listens to the earlier ones, so an answer stays true.
Onward ParseCosts::answer(Meter& meter, uint32_t number) {
  while (!questions_[number].answer.ways) {
    meter.spend(std::exchange(unpaid_, 0));
    if (opened_ < questions_.size()) {
      open(opened_++);
    } else if (found_.empty()) {
      questions_[number].answer = intern(questions_[number].ways);
    } else {
      auto [way, asked] = found_.top();
      found_.pop();
      Question& question = questions_[asked];
      // A link that is added meanwhile takes the way as it is made.
      for (size_t left = keep(question.ways, way) ? question.links.size() : 0; left > 0; --left) {
        pass_on(way, Link(question.links[left - 1]));
      }
    }
  }
  return questions_[number].answer;
}

Onward ParseCosts::intern(Ways ways) {
  Cost bytes = ways.empty() ? 0 : bytes_of(std::ranges::min(ways, {}, &Way::cost).cost);
  for (Way& way : ways) {
    way.cost -= bytes;
  }
  std::ranges::sort(ways);
  return {&interned_.try_emplace(std::move(ways)).first->first, bytes};
}

Onward ParseCosts::from_top(Meter& meter, State state, ParseTable::Mode mode) {
  std::lock_guard lock(mutex_);
  return answer(meter, ask(state, kNone, offer_at(state, mode)));
}

Onward ParseCosts::after(Meter& meter, State state, const Way& way) {
  std::lock_guard lock(mutex_);
  return answer(meter, ask(state, way.symbol, way.offer));
}

Onward ParseCosts::below(Meter& meter, State state, const Ways& above) {
  std::lock_guard lock(mutex_);
  KeyPair key{reinterpret_cast<uintptr_t>(&above), state};
  if (const Onward* known = onwards_.find(key)) {
    return *known;
  }
  Ways ways;
  for (Way way : above) {
    if (way.symbol == kNone || way.depth > 0) {
      way.depth -= way.depth > 0;
      keep(ways, way);
      continue;
    }
    Onward further = answer(meter, ask(state, way.symbol, way.offer));
    for (Way next : *further.ways) {
      next.cost += way.cost + further.bytes;
      keep(ways, next);
    }
  }
  Onward onward = intern(std::move(ways));
  onwards_.insert(key, onward);
  return onward;
}

}  // namespace grammarkit
