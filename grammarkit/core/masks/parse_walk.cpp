#include "masks/parse_walk.hpp"

#include "expressions/parse.hpp"

namespace grammarkit {
namespace {

using State = ParseTable::State;
constexpr uint32_t kNone = ParseTable::kNone;

// The tokens of a frontier that one move reads.
struct Scanned {
  uint32_t terminal;
  ParseTable::Mode mode;
  Advance advance;
};

// A terminal that waits while its rule pops `depth` more states.
struct Waiting {
  uint32_t symbol;
  uint32_t depth;
  const Scanned* scanned;

  auto operator<=>(const Waiting&) const = default;
};

// Tokens, and the ways to pop a state after them. Without ways they are doubtful.
struct Ended {
  TokenView tokens;
  Onward onward;  // its bytes include the rest of their lexeme
};

// What becomes of some tokens until a state is popped.
template <template <typename> typename List>
struct Outcome {
  List<Ended> ended;
  List<Waiting> waiting;
  List<Frontier> leaving;  // those that run past the end of the parser's text
};
template <typename Item>
using Stored = std::span<const Item>;
template <typename Item>
using Growing = std::vector<Item>;

// An outcome without its tokens, which are joined only once it is known which groups can finish.
struct Answer {
  Stored<Onward> groups;  // ascending, each with its most bytes
  Stored<Waiting> bundle;
  Stored<Frontier> leaving;
  TokenView doubtful;
};

// States that a token pushes, on the machine's own stack. Below the last lies the unknown.
struct Frame {
  State state;
  const Frame* below;
};

uint64_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace

// Of one parser, with one `Exit` after it.
struct ParseMemo {
  FlatMap<KeyPair, const Scanned*> scans;
  FlatMap<KeyPair, Outcome<Stored>> readings;
  FlatMap<KeyPair, Stored<Waiting>> bundles;
  FlatMap<KeyPair, const Answer*> answers;
  FlatMap<KeyPair, TokenView> tokens;  // by answer and live groups, and by the parts that are joined
};

namespace {

class ParseWalk {
 public:
  ParseWalk(const MaskInputs& inputs, WalkMemo& memo, const AdvanceLexeme& advance, uint32_t parser,
            Exit exit)
      : inputs_(inputs),
        pool_(inputs.pool),
        walk_(memo),
        advance_(advance),
        parser_(pool_.parsers[parser]),
        table_(*parser_.table),
        exit_(exit),
        memo_(memo_of(memo, parser, exit)) {}

  void run(const Node::Parse& node, Frontier frontier) {
    uint32_t cell = node.cell;
    State state = pool_.parse_stacks.cells[cell].state;
    Stored<Waiting> bundle =
        add(cell, {frontier.key(), uint64_t{node.mode} << 33 | uint64_t{1} << 32 | state},
            [&](Outcome<Growing>& out) { absorb(nullptr, read(state, node.mode, frontier), out); });
    while (!bundle.empty() && (cell = pool_.parse_stacks.cells[cell].below)) {
      Frame frame{pool_.parse_stacks.cells[cell].state, nullptr};
      bundle = add(cell, {address(bundle.data()), frame.state},
                   [&](Outcome<Growing>& out) { absorb(&frame, {{}, bundle, {}}, out); });
    }
  }

  // The tokens of a frontier, with a state on top.
  Outcome<Stored> read(State state, ParseTable::Mode mode, Frontier frontier) {
    KeyPair key{frontier.key(), uint64_t{mode} << 32 | state};
    if (const Outcome<Stored>* known = memo_.readings.find(key)) {
      return *known;
    }
    Descent descent(pool_.meter);
    Outcome<Growing> out;
    Frame frame{state, nullptr};
    for (const ParseTable::Move& move : table_.menu(state, mode).moves) {
      if (const Scanned* scanned = scan(move, frontier)) {
        move.terminal == kNone ? arrive(nullptr, state, *scanned, out) : feed(frame, *scanned, out);
      }
    }
    // Ignored text reaches one place in many ways.
    auto identity = [](const Ended& ended) {
      return std::tuple(ended.onward.ways, ended.tokens.data.data(), ended.tokens.data.size(),
                        ended.onward.bytes);
    };
    std::ranges::sort(out.ended, {}, identity);
    out.ended.erase(std::ranges::unique(out.ended, {}, identity).begin(), out.ended.end());
    sort_distinct(out.waiting);
    std::ranges::sort(out.leaving, {}, &Frontier::key);
    out.leaving.erase(std::ranges::unique(out.leaving).begin(), out.leaving.end());
    return remember(memo_.readings, key,
                    {walk_.store<Ended>(pool_, out.ended), walk_.store<Waiting>(pool_, out.waiting),
                     walk_.store<Frontier>(pool_, out.leaving)});
  }

 private:
  static ParseMemo& memo_of(WalkMemo& memo, uint32_t parser, Exit exit) {
    size_t index = parser * kExitBytes.size() + static_cast<size_t>(exit);
    memo.parses.resize(std::max(memo.parses.size(), index + 1));
    if (!memo.parses[index]) {
      memo.parses[index] = std::make_shared<ParseMemo>();
    }
    return *memo.parses[index];
  }

  template <typename Value>
  Value remember(FlatMap<KeyPair, Value>& map, const KeyPair& key, const Value& value) {
    walk_.stored_bytes += 3 * (sizeof(KeyPair) + sizeof(Value));
    map.insert(key, value);
    return value;
  }

  // Adds the tokens that end while a cell is on the stack, and returns those that pop it.
  template <typename Gather>
  Stored<Waiting> add(uint32_t cell, const KeyPair& key, Gather&& gather) {
    std::optional<Outcome<Growing>> outcome;
    auto gathered = [&]() -> Outcome<Growing>& {
      if (!outcome) {
        gather(outcome.emplace());
      }
      return *outcome;
    };
    const Answer* const* known = memo_.answers.find(key);
    const Answer& answer = known ? **known : *remember(memo_.answers, key, summary(gathered()));
    pool_.meter.spend(1 + answer.groups.size());

    auto cost = [&](const Ways* ways) { return cost_of_ways(pool_, *parser_.costs, cell, *ways); };
    Fingerprint dead = Fingerprint().with(address(&answer));
    Cost worst = -1;
    for (const Onward& group : answer.groups) {
      if (Cost rest = cost(group.ways); rest == kNoWay) {
        dead = dead.with(address(group.ways));
      } else {
        worst = std::max(worst, group.bytes + bytes_of(rest));
      }
    }
    if (worst >= 0) {
      KeyPair live{dead.first | 1, dead.second};
      if (!memo_.tokens.find(live)) {
        auto can_finish = [&](const Ways* ways) { return ways && cost(ways) != kNoWay; };
        remember(memo_.tokens, live, joined(gathered().ended, can_finish));
      }
      walk_.open_pieces.push_back({*memo_.tokens.find(live), saturate(static_cast<uint64_t>(worst))});
    }
    if (!answer.doubtful.empty()) {
      walk_.open_pieces.push_back({.tokens = answer.doubtful, .is_doubtful = true});
    }
    walk_.open_leaving.insert(walk_.open_leaving.end(), answer.leaving.begin(), answer.leaving.end());
    return answer.bundle;
  }

  const Answer* summary(Outcome<Growing>& outcome) {
    std::vector<Onward> groups;
    for (const Ended& ended : outcome.ended) {
      if (ended.onward.ways) {
        groups.push_back(ended.onward);
      }
    }
    std::ranges::sort(groups, {}, [](const Onward& group) { return std::pair(group.ways, -group.bytes); });
    groups.erase(std::ranges::unique(groups, {}, &Onward::ways).begin(), groups.end());

    sort_distinct(outcome.waiting);
    Fingerprint print;
    for (const Waiting& waiting : outcome.waiting) {
      print = print.with(uint64_t{waiting.symbol} << 32 | waiting.depth).with(address(waiting.scanned));
    }
    KeyPair key{print.first | 1, print.second};
    const Stored<Waiting>* known = memo_.bundles.find(key);
    Answer answer{walk_.store<Onward>(pool_, groups),
                  known ? *known : remember(memo_.bundles, key, walk_.store<Waiting>(pool_, outcome.waiting)),
                  walk_.store<Frontier>(pool_, outcome.leaving),
                  joined(outcome.ended, [](const Ways* ways) { return !ways; })};
    return walk_.store<Answer>(pool_, {&answer, 1}).data();
  }

  // Many states take the same tokens, as do all before an expression, and so share one bitmap.
  template <typename IsWanted>
  TokenView joined(Stored<Ended> all, IsWanted&& is_wanted) {
    std::vector<TokenView> parts;
    for (const Ended& ended : all) {
      if (is_wanted(ended.onward.ways)) {
        parts.push_back(ended.tokens);
      }
    }
    auto identity = [](const TokenView& part) {
      return std::pair(address(part.data.data()), part.data.size());
    };
    std::ranges::sort(parts, {}, identity);
    parts.erase(std::ranges::unique(parts, {}, identity).begin(), parts.end());
    if (parts.size() <= 1) {
      return parts.empty() ? TokenView() : parts[0];
    }
    Fingerprint print;
    size_t count = 0;
    size_t words = mask_words(inputs_.index.size());
    for (const TokenView& part : parts) {
      print = print.with(identity(part).first).with(part.data.size());
      count += part.is_bitmap ? inputs_.index.size() : part.data.size();
    }
    KeyPair key{print.first | 1, print.second};
    if (const TokenView* known = memo_.tokens.find(key)) {
      return *known;
    }
    bool is_bitmap = prefers_bitmap(count, words);
    std::span<uint32_t> data = walk_.allocate<uint32_t>(pool_, is_bitmap ? words : count);
    std::ranges::fill(data, 0);
    auto free = data.begin();
    for (const TokenView& part : parts) {
      is_bitmap ? part.add_to(data) : void(free = std::ranges::copy(part.data, free).out);
    }
    return remember(memo_.tokens, key, TokenView{data, is_bitmap});
  }

  // Null if the move reads no token. A move without a lexeme here is one that ends the text.
  const Scanned* scan(const ParseTable::Move& move, Frontier frontier) {
    Expr lexeme = parser_.lexemes[move.lexeme];
    const ByteSet& first = lexeme == kEmpty ? exit_bytes(exit_) : pool_[lexeme].first;
    if (frontier.is_root() ? lexeme == kEmpty : !inputs_.cache.meets(frontier, first)) {
      return nullptr;
    }
    KeyPair key{frontier.key(),
                Fingerprint().with(uint64_t{lexeme} << 32 | move.terminal).with(move.mode).first};
    if (const Scanned* const* known = memo_.scans.find(key)) {
      return *known;
    }
    auto [exit, may_end] = parser_.sequels[move.mode];
    Scanned scanned{move.terminal, move.mode,
                    lexeme == kEmpty
                        ? Advance{{}, walk_.store<Frontier>(pool_, {&frontier, 1})}
                        : advance_(lexeme, frontier, std::max(exit, may_end ? exit_ : Exit::None))};
    bool is_empty = scanned.advance.pieces.empty() && scanned.advance.leaving.empty();
    return remember(memo_.scans, key, is_empty ? nullptr : walk_.store<Scanned>(pool_, {&scanned, 1}).data());
  }

  // The parser's own loop, for one terminal: `feed` takes an action, and `reduce` pops.
  void feed(const Frame& top, const Scanned& scanned, Outcome<Growing>& out) {
    Descent descent(pool_.meter);
    auto [state, rule] = table_.action(top.state, scanned.terminal);
    if (state != kNone) {
      arrive(&top, state, scanned, out);
    } else if (rule != kNone) {
      reduce(&top, {table_.rules[rule].symbol, table_.rules[rule].length, &scanned}, out);
    }
  }

  void reduce(const Frame* top, Waiting waiting, Outcome<Growing>& out) {
    for (; top && waiting.depth > 0; --waiting.depth) {
      top = top->below;
    }
    if (!top) {
      out.waiting.push_back(waiting);
    } else if (State state = table_.action(top->state, waiting.symbol).shift; state != kNone) {
      feed({state, top}, *waiting.scanned, out);
    }
  }

  // A move has left `state` on top of `below`.
  void arrive(const Frame* below, State state, const Scanned& scanned, Outcome<Growing>& out) {
    const auto& [pieces, leaving] = scanned.advance;
    if (state == table_.accepting) {
      return absorb(below, {{}, {}, leaving}, out);
    }
    if (!pieces.empty()) {
      Onward onward = down(below, parser_.costs->from_top(pool_.meter, state, scanned.mode));
      for (const Piece& piece : onward.ways->empty() ? Stored<Piece>() : pieces) {
        out.ended.push_back({piece.tokens, {onward.ways, onward.bytes + piece.worst}});
      }
    }
    if (table_.menu(state, scanned.mode).counts_columns) {
      if (TokenView tokens = into_next_line(scanned); !tokens.empty()) {
        out.ended.push_back({tokens, {}});
      }
      return;
    }
    for (Frontier frontier : leaving) {
      absorb(below, read(state, scanned.mode, frontier), out);
    }
  }

  // The few tokens that go on into a line which is not blank. Their fate depends on columns, which only a
  // real stack has, so they are doubtful.
  TokenView into_next_line(const Scanned& scanned) {
    KeyPair key{address(&scanned), 0};
    if (const TokenView* known = memo_.tokens.find(key)) {
      return *known;
    }
    std::vector<TokenId> ids;
    for (Frontier frontier : scanned.advance.leaving) {
      inputs_.cache.for_each_place(frontier, [&](Place place) { inputs_.index.trie().collect(place, ids); });
    }
    std::vector<uint32_t> inside(ids.empty() ? 0 : mask_words(inputs_.index.size()));
    for (const Piece& piece : ids.empty() ? Stored<Piece>() : scanned.advance.pieces) {
      piece.tokens.add_to(inside);
    }
    std::erase_if(ids, [&](TokenId id) { return is_allowed(inside, id); });
    sort_distinct(ids);
    return remember(memo_.tokens, key, TokenView{walk_.store<TokenId>(pool_, ids)});
  }

  Onward down(const Frame* frame, Onward onward) {
    for (; frame && onward.ways; frame = frame->below) {
      Onward next = parser_.costs->below(pool_.meter, frame->state, *onward.ways);
      onward = {next.ways, onward.bytes + next.bytes};
    }
    return onward;
  }

  // Takes the outcome of a state that lay on `top` down through the frames.
  void absorb(const Frame* top, const Outcome<Stored>& above, Outcome<Growing>& out) {
    pool_.meter.spend(above.ended.size() + above.waiting.size());
    const Ways* last = nullptr;
    Onward lower{};
    for (const auto& [tokens, onward] : above.ended) {
      if (std::exchange(last, onward.ways) != onward.ways) {
        lower = down(top, {onward.ways, 0});
      }
      if (!lower.ways || !lower.ways->empty()) {
        out.ended.push_back({tokens, {lower.ways, lower.bytes + onward.bytes}});
      }
    }
    for (const Waiting& waiting : above.waiting) {
      reduce(top, waiting, out);
    }
    out.leaving.insert(out.leaving.end(), above.leaving.begin(), above.leaving.end());
  }

  const MaskInputs& inputs_;
  Pool& pool_;
  WalkMemo& walk_;
  const AdvanceLexeme& advance_;
  const Parser& parser_;
  const ParseTable& table_;
  Exit exit_;
  ParseMemo& memo_;
};

}  // namespace

void add_parse(const MaskInputs& inputs, WalkMemo& memo, const AdvanceLexeme& advance,
               const Node::Parse& node, Frontier frontier, Exit exit) {
  ParseWalk(inputs, memo, advance, node.parser, exit).run(node, frontier);
}

std::vector<HandedDown> read_ahead(const MaskInputs& inputs, WalkMemo& memo, const AdvanceLexeme& advance,
                                   uint32_t parser, State state, ParseTable::Mode mode, Frontier frontier) {
  std::vector<HandedDown> all;
  for (const Waiting& waiting :
       ParseWalk(inputs, memo, advance, parser, Exit::None).read(state, mode, frontier).waiting) {
    for (Frontier rests : waiting.scanned->advance.leaving) {
      all.push_back({waiting.scanned->terminal, waiting.scanned->mode, rests});
    }
  }
  return all;
}

}  // namespace grammarkit
