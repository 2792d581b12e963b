#include "expressions/transplant.hpp"

#include "expressions/except.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"

namespace grammarkit {

// The children, except that a list's state stands for its used keys: all else in it is frozen.
std::vector<Expr> Transplanter::parts_of(Expr expr) const {
  const Node& node = source_[expr];
  auto used_in = [&](uint32_t state) { return source_.member_states[state].progress.used; };
  if (node.kind() == Kind::Members) {
    return {used_in(node.members().state)};
  }
  std::vector<Expr> parts = source_.children(expr);
  if (node.kind() == Kind::OpenKey) {
    parts.push_back(used_in(node.open_key().state));
  } else if (node.kind() == Kind::Words && !node.regular) {
    parts.push_back(used_in(*source_.word_lists[node.words().list].member_state));
  }
  return parts;
}

Expr Transplanter::carry(Expr root) {
  std::vector<Expr> reached;
  auto reach = [&](Expr expr) {
    if (source_.is_derived(expr) && exprs_.try_emplace(expr).second) {
      reached.push_back(expr);
    }
  };
  reach(root);
  for (size_t next = 0; next < reached.size(); ++next) {
    std::ranges::for_each(parts_of(reached[next]), reach);
  }
  std::ranges::sort(reached);  // so that parts come first
  for (Expr expr : reached) {
    exprs_[expr] = rebuild(expr);
    INVARIANT(target_[exprs_[expr]].shortest == source_[expr].shortest);
  }
  return carried(root);
}

Expr Transplanter::rebuild_members(uint32_t state) {
  const MemberState& original = source_.member_states[state];
  Progress progress = original.progress;
  progress.used = carried(progress.used);
  return members_in(target_, original, std::move(progress));
}

uint32_t Transplanter::rebuild_list(uint32_t list) {
  auto [found, is_new] = lists_.try_emplace(list);
  if (is_new) {
    std::shared_ptr<const WordList> words = source_.word_lists.shared(list);
    if (words->member_state) {
      auto keys = std::make_shared<WordList>(*words);
      keys->member_state = rebuild_state(*words->member_state);
      target_.charge(keys->items.size() * sizeof(WordList::Item));
      words = std::move(keys);
    }
    found->second = target_.word_lists.add(std::move(words));
  }
  return found->second;
}

Expr Transplanter::rebuild(Expr expr) {
  const Node& node = source_[expr];
  switch (node.kind()) {
    case Kind::Concat:
      return target_.concat(carried(node.concat().left), carried(node.concat().right));
    case Kind::Alt: {
      std::vector<Expr> options = source_.children(expr);
      std::ranges::transform(options, options.begin(), [&](Expr option) { return carried(option); });
      return target_.alt(options);
    }
    case Kind::Repeat:
      return target_.repeat(carried(node.repeat().item), node.repeat().low, node.repeat().high);
    case Kind::Lexeme:
    case Kind::Character:
      return target_.wrap(node.kind(), carried(node.wrapper().inside));
    case Kind::Except:
      return except(target_, carried(node.except().whole), carried(node.except().removed));
    case Kind::Words: {
      Node::Words range = node.words();
      range.list = rebuild_list(range.list);
      return word_range(target_, range);
    }
    case Kind::Members:
      return rebuild_members(node.members().state);
    case Kind::OpenKey: {
      const auto& [rest, text, state, other] = node.open_key();
      return open_key(target_, {carried(rest), carried(text), rebuild_state(state), other},
                      node.shortest - source_[rest].shortest);
    }
    case Kind::Items:
      return items_in(target_, source_.item_states[node.items().state]);
    case Kind::OpenItem: {
      const auto& [rest, text, item] = node.open_item();
      return open_item(target_, carried(rest), carried(text), source_.open_items[item]);
    }
    case Kind::Parse:
      return carry_parse(target_, source_, node.parse());
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Call:
    case Kind::Token:
    case Kind::Dfa:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Unknown: {  // these refer to nothing that is derived
      Expr known = target_.find(node.print);
      return known != kNothing ? known : target_.add(node);
    }
  }
  UNREACHABLE();
}

}  // namespace grammarkit
