// What a node knows of its texts, such as their first bytes and least length: from its children when it is
// built, and as a least fixed point where rules recurse.
#include <deque>
#include <unordered_map>

#include "expressions/members.hpp"
#include "expressions/pool.hpp"

namespace grammarkit {
namespace {

uint32_t mix_shape(uint64_t first, uint64_t second) {
  return static_cast<uint32_t>(hash_key(KeyPair{first, second}));
}

void inherit_flags(Node& parent, const Node& child) {
  parent.regular &= child.regular;
  parent.pending |= child.pending;
  parent.counted |= child.counted;
}

void add_starts(Node& parent, const Node& child) {
  parent.first |= child.first;
  parent.first_token |= child.first_token;
}

void concat_facts(Node& node, const Node& left, const Node& right) {
  inherit_flags(node, left);
  inherit_flags(node, right);
  node.nullable = left.nullable && right.nullable;
  node.shortest = plus(left.shortest, right.shortest);
  node.longest = plus(left.longest, right.longest);
  node.shape = mix_shape(left.shape, right.shape);
  bool closes = left.growth == Growth::Endless && right.longest == 1 && !right.nullable;
  node.growth = closes ? Growth::EndlessUntilLastByte : right.growth;
  node.stride = closes ? left.stride : right.stride;
  if (node.is_dead()) {
    return;
  }
  add_starts(node, left);
  if (left.nullable) {
    add_starts(node, right);
  }
}

void repeat_facts(Node& node, const Node& item) {
  inherit_flags(node, item);
  add_starts(node, item);
  node.counted |= node.low > 1 || (node.high > 1 && node.high != kUnbounded);
  node.nullable = node.low == 0 || item.nullable;
  node.shortest = times(item.shortest, node.low);
  node.longest = times(item.longest, node.high);
  node.shape = mix_shape(item.shape, 0);
  if (node.high == kUnbounded && !item.nullable) {
    node.growth = Growth::Endless;
    node.stride = item.shortest;
  }
}

// Adds the texts of `option` to those that `node` describes.
void unite_facts(Node& node, const Node& option) {
  inherit_flags(node, option);
  add_starts(node, option);
  node.nullable |= option.nullable;
  node.shortest = std::min(node.shortest, option.shortest);
  node.longest = std::max(node.longest, option.longest);
  node.stride = std::max(node.stride, option.stride);
}

}  // namespace

void Pool::work_out_facts(Node& node) {
  switch (node.kind) {
    case Kind::Concat:
      concat_facts(node, nodes_[node.left], nodes_[node.right]);
      break;
    case Kind::Repeat:
      repeat_facts(node, nodes_[node.left]);
      break;
    case Kind::Alt:
      node.growth = Growth::Endless;
      for (uint32_t index = 0; index < node.right; ++index) {
        const Node& child = nodes_[option(node, index)];
        unite_facts(node, child);
        node.growth = std::min(node.growth, child.growth);
      }
      break;
    case Kind::Call:
      unite_facts(node, nodes_[inside(node)]);
      break;
    case Kind::Lexeme:
    case Kind::Character:
      unite_facts(node, nodes_[node.left]);
      node.growth = nodes_[node.left].growth;
      node.shape = mix_shape(nodes_[node.left].shape, 1);
      break;
    case Kind::Members:
      work_out_members(*this, node);
      break;
    default:
      break;
  }
}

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
  std::deque<Expr> queue(reached.begin(), reached.end());
  for (; !queue.empty(); queue.pop_front()) {
    Node& node = nodes_[queue.front()];
    Task& task = tasks[queue.front()];
    task.queued = false;
    Node before = node;
    meter.spend(node.kind == Kind::Alt ? node.right : 1);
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
}

}  // namespace grammarkit
