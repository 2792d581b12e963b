// What a node knows of its texts, such as their first bytes and least length: from its children when it is
// built, and as a least fixed point where rules recurse.
#include <deque>
#include <unordered_map>

#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/pool.hpp"
#include "expressions/validate.hpp"

namespace grammarkit {
namespace {

uint32_t mix_shape(uint64_t first, uint64_t second) {
  return static_cast<uint32_t>(hash_key(KeyPair{first, second}));
}

void inherit_flags(Facts& parent, const Facts& child) {
  parent.regular &= child.regular;
  parent.pending |= child.pending;
  parent.counted |= child.counted;
}

void add_starts(Facts& parent, const Facts& child) {
  parent.first |= child.first;
  parent.first_token |= child.first_token;
}

void concat_facts(Facts& node, const Facts& left, const Facts& right) {
  inherit_flags(node, left);
  inherit_flags(node, right);
  node.nullable = left.nullable && right.nullable;
  node.shortest = plus(left.shortest, right.shortest);
  node.longest = plus(left.longest, right.longest);
  node.shape = mix_shape(left.shape, right.shape);
  // Unless one byte closes an endless `left`, `right` decides: any prefix in `left` has all of it to come.
  bool closes = left.growth == Growth::Endless && right.longest == 1 && !right.nullable;
  node.growth = closes ? Growth::EndlessUntilLastByte : right.growth;
  node.stride = closes ? left.stride : right.stride;
  if (node.is_dead()) {
    return;  // with no first symbols, or it would let in a text that cannot be finished
  }
  add_starts(node, left);
  if (left.nullable) {
    add_starts(node, right);
  }
}

void repeat_facts(Facts& node, const Node::Repeat& repeat, const Facts& item) {
  inherit_flags(node, item);
  add_starts(node, item);
  node.counted |= repeat.low > 1 || (repeat.high > 1 && repeat.high != kUnbounded);
  node.nullable = repeat.low == 0 || item.nullable;
  node.shortest = times(item.shortest, repeat.low);
  node.longest = times(item.longest, repeat.high);
  node.shape = mix_shape(item.shape, 0);
  if (repeat.high == kUnbounded && !item.nullable) {
    node.growth = Growth::Endless;
    node.stride = item.shortest;
  }
}

// Adds the texts of `option` to those that `node` describes.
void unite_facts(Facts& node, const Facts& option) {
  inherit_flags(node, option);
  add_starts(node, option);
  node.nullable |= option.nullable;
  node.shortest = std::min(node.shortest, option.shortest);
  node.longest = std::max(node.longest, option.longest);
  node.stride = std::max(node.stride, option.stride);
}

}  // namespace

void Pool::work_out_facts(Node& node) {
  switch (node.kind()) {
    case Kind::Concat:
      concat_facts(node, nodes_[node.concat().left], nodes_[node.concat().right]);
      break;
    case Kind::Repeat:
      repeat_facts(node, node.repeat(), nodes_[node.repeat().item]);
      break;
    case Kind::Alt:
      node.growth = Growth::Endless;
      for (uint32_t index = 0; index < node.alt().count; ++index) {
        const Node& child = nodes_[option(node.alt(), index)];
        unite_facts(node, child);
        node.growth = std::min(node.growth, child.growth);
      }
      break;
    case Kind::Call:
      unite_facts(node, nodes_[body(node.call())]);
      break;
    case Kind::Lexeme:
    case Kind::Character: {
      const Node& inside = nodes_[node.wrapper().inside];
      unite_facts(node, inside);
      node.growth = inside.growth;
      node.shape = mix_shape(inside.shape, 1);
      break;
    }
    case Kind::Members:
      work_out_members(*this, node);
      break;
    case Kind::Items:
      work_out_items(*this, node);
      break;
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Token:
    case Kind::Words:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::OpenKey:
    case Kind::OpenItem:
    case Kind::Parse:
    case Kind::Unknown:
      break;  // never pending, and their constructors know all their facts
  }
}

// A worklist iteration, as for the nullable and FIRST sets of an LL parser. Each rule starts with no text. A
// node is worked out again whenever a child changes, and `shortest` can only fall and `first` only grow, so
// it ends. Starting from no text gives the least fixed point, in which every fact stems from a finite text:
//
//     list ::= "(" list ")" | "x"    the "x" gives it length 1; that revives the sequence, which adds "("
//     loop ::= "a" loop              nothing ever gives it a length, so it stays dead
//
// Only the facts that are compared below are sure to settle. `nullable` follows `shortest`, and `longest` and
// `growth` are used only of regular nodes, which are never pending.
void Pool::resolve(Expr root) {
  if (!nodes_[root].pending) {
    return;
  }
  struct Task {
    std::vector<Expr> parents;
    bool queued = true;
  };
  std::unordered_map<Expr, Task> tasks{{root, {}}};
  std::vector<Expr> reached{root};
  for (size_t next = 0; next < reached.size(); ++next) {
    Expr parent = reached[next];
    for (Expr child : children(parent)) {
      if (!nodes_[child].pending) {
        continue;
      }
      auto [task, is_new] = tasks.try_emplace(child);
      task->second.parents.push_back(parent);
      if (is_new) {
        reached.push_back(child);
      }
    }
  }

  std::ranges::sort(reached);
  for (Expr expr : reached) {
    if (nodes_[expr].pending && reads_its_parts(*this, nodes_[expr])) {
      Descent descent(meter);
      std::ranges::for_each(children(expr), [&](Expr part) { resolve(part); });
    }
  }
  std::erase_if(reached, [&](Expr expr) { return !nodes_[expr].pending; });
  std::deque<Expr> queue(reached.begin(), reached.end());
  for (; !queue.empty(); queue.pop_front()) {
    Node& node = nodes_[queue.front()];
    Task& task = tasks[queue.front()];
    task.queued = false;
    Facts before = node;
    meter.spend(node.kind() == Kind::Alt ? node.alt().count : 1);
    work_out_facts(node);
    if (node.shortest == before.shortest && node.first == before.first &&
        node.first_token == before.first_token) {
      continue;
    }
    for (Expr parent : task.parents) {
      if (!std::exchange(tasks[parent].queued, true)) {
        queue.push_back(parent);
      }
    }
  }
  for (Expr expr : reached) {
    nodes_[expr].pending = false;
  }
  if constexpr (kValidates) {
    for (Expr expr : reached) {
      validate_node(*this, expr);
    }
  }
}

}  // namespace grammarkit
