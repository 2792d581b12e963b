#include "masks/narrower.hpp"

#include "expressions/derive.hpp"
#include "expressions/member_costs.hpp"
#include "expressions/open_key.hpp"
#include "masks/horizon.hpp"

namespace grammarkit {

Expr wider_rest(Pool& pool, const Node::OpenKey& key) {
  const std::vector<MemberSpec::Other>& kinds = pool.member_states[key.state].spec->others;
  std::optional<uint32_t> wider = kinds[key.other].wider;
  if (!wider || pool[kinds[*wider].tail].is_dead()) {
    return kNothing;
  }
  Expr rest = kinds[*wider].key;
  for (char byte : key_text(pool, key.text)) {
    rest = derive(pool, rest, static_cast<uint8_t>(byte));
  }
  return rest;
}

Frontier leaving_narrower(const MaskInputs& inputs, Expr lexeme, Frontier wider, Expr after) {
  const Trie& trie = inputs.index.trie();
  std::vector<Place> places;
  inputs.cache.for_each_place(wider, [&](Place exit) {
    if (!inputs.pool[after].nullable && !inputs.pool[after].first.has(trie.byte(exit))) {
      return;
    }
    // Any token that passes through the place spells the way to it.
    TokenId witness = trie.tokens(exit).empty() ? trie.tokens_below(exit).front() : trie.tokens(exit).front();
    Expr rest = lexeme;
    Place place = kRoot;
    for (char byte : inputs.index.text(witness)) {
      if ((place = trie.child(place, static_cast<uint8_t>(byte))) == exit) {
        break;
      }
      rest = derive(inputs.pool, rest, static_cast<uint8_t>(byte));
    }
    if (inputs.pool[rest].nullable) {
      places.push_back(exit);
    }
  });
  return inputs.cache.frontier(places);
}

const Stack* reading_of_all_runs(const MaskInputs& inputs, const Stack& stack) {
  constexpr size_t kManyReadings = 4;
  Pool& pool = inputs.pool;
  std::vector<std::pair<const Stack*, Expr>> lexemes;
  for (const Stack* reading = &stack; stack.other && stack.other->other && reading;
       reading = reading->other.get()) {
    const Node& head = pool[reading->top];
    if (head.kind() == Kind::Lexeme) {
      lexemes.emplace_back(reading, head.wrapper().inside);
    } else if (head.kind() == Kind::OpenKey) {
      if (wider_rest(pool, head.open_key()) != kNothing) {
        return nullptr;  // It relies on the whole split of another reading.
      }
      lexemes.emplace_back(reading, head.open_key().rest);
    }
  }
  for (auto [reading, lexeme] : lexemes) {
    if (lexemes.size() >= kManyReadings && !pool[lexeme].counted) {
      Expr nearby =
          has_sparse_exclusions(pool, lexeme) ? drop_distant_exclusions(inputs, lexeme, kAllTokens) : lexeme;
      RunMeter::Run run = inputs.shared.runs.measure(inputs.shared.dfa.state_of(nearby),
                                                     inputs.index.slices().front(), Exit::None, false);
      if (run.characters == Slice::kMostCharacters) {
        return reading;
      }
    }
  }
  return nullptr;
}

}  // namespace grammarkit
