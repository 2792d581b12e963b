#include "expressions/validate.hpp"

#include "expressions/dfa.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"

namespace grammarkit {
namespace {

void validate_facts(const Facts& facts) {
  bool has_start = !facts.first.empty() || facts.first_token;
  INVARIANT(facts.nullable == (facts.shortest == 0));
  INVARIANT(facts.is_dead() ? !has_start : has_start || facts.nullable);
  if (facts.regular) {
    INVARIANT(!facts.is_dead() && !facts.first_token && facts.shortest <= facts.longest);
    INVARIANT(facts.growth == Growth::Unsure || (facts.longest == kEndless && facts.stride > 0));
  }
}

bool starts_alike(const Facts& one, const Facts& other) {
  return one.first == other.first && one.first_token == other.first_token;
}

void validate_concat(const Facts& node, const Facts& left, const Facts& right) {
  INVARIANT(node.shortest == plus(left.shortest, right.shortest));
  if (!node.is_dead()) {
    INVARIANT(node.first == (left.nullable ? left.first | right.first : left.first));
    INVARIANT(node.first_token == (left.first_token || (left.nullable && right.first_token)));
  }
}

void validate_alt(const Pool& pool, const Node& node) {
  INVARIANT(node.alt().count >= 2);
  Facts all;
  Expr previous = kNothing;
  size_t byte_sets = 0;
  for (uint32_t index = 0; index < node.alt().count; ++index) {
    Expr option = pool.option(node.alt(), index);
    INVARIANT(previous < option && pool[option].kind() != Kind::Alt);
    previous = option;
    byte_sets += pool[option].kind() == Kind::Bytes;
    all.first |= pool[option].first;
    all.first_token |= pool[option].first_token;
    all.shortest = std::min(all.shortest, pool[option].shortest);
  }
  INVARIANT(byte_sets <= 1);
  INVARIANT(node.shortest == all.shortest && starts_alike(node, all));
}

// The list is sorted, so the first and last items speak for those between them.
void validate_words(const WordList& list, const Node::Words& range) {
  INVARIANT(range.low < range.high && range.high <= list.items.size());
  std::string_view first = list.items[range.low].text;
  INVARIANT(first.size() > range.depth);
  INVARIANT(list.items[range.high - 1].text.starts_with(first.substr(0, range.depth)));
}

void validate_members(const Pool& pool, const Node& node) {
  const MemberState& state = pool.member_states[node.members().state];
  const MemberSpec& spec = *state.spec;
  const Progress& progress = state.progress;
  INVARIANT((progress.missing_marks & ~spec.marks) == 0);
  INVARIANT(pool[progress.used].regular && pool[progress.used].longest != kEndless);
  INVARIANT(!progress.has_open_key && (node.is_dead() || progress.count < spec.high));
}

void validate_operands(const Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  switch (node.kind()) {
    case Kind::Nothing:
    case Kind::Empty:
      INVARIANT(expr <= kEmpty);
      break;
    case Kind::Bytes:
    case Kind::Token:
      INVARIANT(node.shortest == 1);
      break;
    case Kind::Concat:
      INVARIANT(node.concat().left > kEmpty && node.concat().right > kEmpty);
      validate_concat(node, pool[node.concat().left], pool[node.concat().right]);
      break;
    case Kind::Alt:
      validate_alt(pool, node);
      break;
    case Kind::Repeat: {
      const auto& [item, low, high] = node.repeat();
      INVARIANT(item > kEmpty && low <= high && high > 0);
      INVARIANT(node.shortest == times(pool[item].shortest, low) && starts_alike(node, pool[item]));
      break;
    }
    case Kind::Call:
    case Kind::Lexeme:
    case Kind::Character: {
      const Node& inside = pool[pool.children(expr).front()];
      INVARIANT(node.regular == (node.kind() != Kind::Call));
      INVARIANT(node.shortest == inside.shortest && starts_alike(node, inside));
      break;
    }
    case Kind::Words:
      validate_words(pool.word_lists[node.words().list], node.words());
      break;
    case Kind::Dfa: {
      const auto& [number, state, low, high] = node.dfa();
      const Dfa::Distance& nearest = pool.dfas[number].distance(state, low);
      INVARIANT(nearest.units <= high && nearest.bytes == node.shortest);
      break;
    }
    case Kind::Except:
      INVARIANT(pool[node.except().whole].kind() != Kind::Except);
      INVARIANT(pool[node.except().removed].longest != kEndless);
      break;
    case Kind::Members:
      validate_members(pool, node);
      break;
    case Kind::OpenKey: {
      const Node& rest = pool[node.open_key().rest];
      INVARIANT(rest.regular && !rest.nullable && starts_alike(node, rest));
      INVARIANT(pool.member_states[node.open_key().state].spec->distinct);
      break;
    }
    case Kind::Items: {
      const ItemState& state = pool.item_states[node.items().state];
      for (const ItemList* planned = state.plan.get(); planned; planned = planned->next.get()) {
        INVARIANT(!find_item(state.used, planned->item.value) &&
                  !find_item(planned->next, planned->item.value));
        INVARIANT(planned->next || state.spec->may_end(planned->move.to, state.count + state.plan->size));
      }
      INVARIANT(!state.plan || state.count + state.plan->size <= state.spec->high);
      break;
    }
    case Kind::OpenItem: {
      const OpenItem& item = pool.open_items[node.open_item().item];
      INVARIANT(item.source ? !find_item(item.opening->likely().used, item.reader.value_with(item.finisher()))
                            : item.opening->is_free());
      break;
    }
    case Kind::Multiples:
    case Kind::Parse:
    case Kind::Stretches:
    case Kind::Unknown:
      break;
  }
}

}  // namespace

void validate_node(const Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  for (Expr child : pool.children(expr)) {
    INVARIANT(child < expr || node.kind() == Kind::Call);
    INVARIANT(!pool[child].pending && (pool[child].regular || !node.regular));
  }
  validate_facts(node);
  validate_operands(pool, expr);
}

void validate_derivative(const Pool& pool, Expr expr, Expr next) {
  const Facts& before = pool[expr];
  const Facts& after = pool[next];
  INVARIANT(!before.pending && !after.pending);
  INVARIANT(!after.is_dead());
  INVARIANT(!after.nullable || before.shortest <= 1 || (!before.regular && pool.item_states.size() > 0));
  INVARIANT(!before.regular || (after.regular && plus(after.shortest, 1) <= before.longest));
}

}  // namespace grammarkit
