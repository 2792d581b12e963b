// The expression DAG. Its constructors simplify, and intern by fingerprint (hash-consing), so equal
// structures are one node, and comparing two expressions is comparing two numbers.
//
// Derivatives (derive.hpp) are interned like all else, and remembered, so a regular expression grows into a
// DFA as it is used. The kinds that have a theory of their own are built in words, except, dfa, multiples,
// members, open_key, items and parse.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/containers.hpp"
#include "base/meter.hpp"
#include "base/token_set.hpp"
#include "expressions/node.hpp"
#include "expressions/node_table.hpp"
#include "expressions/open_item.hpp"
#include "expressions/parse_table.hpp"
#include "expressions/topics.hpp"

namespace grammarkit {

struct Dfa;
struct Decimals;
struct Example;
struct ItemState;
struct MemberState;
struct Parser;
struct Source;
struct WordList;

// About how many entries one output adds to each table. Starting that large spares its steps the growing.
constexpr size_t kUsualOutput = 1024;

struct TokenClass {
  std::string label;
  TokenSet ids;  // empty until the grammar meets a vocabulary
};

// Immutable data that nodes refer to by number. Copies of a pool share it.
template <typename Item>
class SideTable {
 public:
  uint32_t add(std::shared_ptr<const Item> item) {
    items_.push_back(std::move(item));
    return size() - 1;
  }
  void replace(uint32_t number, std::shared_ptr<const Item> item) { items_[number] = std::move(item); }
  const Item& operator[](uint64_t number) const { return *items_[number]; }
  const std::shared_ptr<const Item>& shared(uint32_t number) const { return items_[number]; }
  uint32_t size() const { return static_cast<uint32_t>(items_.size()); }

 private:
  std::vector<std::shared_ptr<const Item>> items_;
};

class Pool {
 public:
  explicit Pool(const Limits& bounds);

  const Node& operator[](Expr expr) const { return nodes_[expr]; }
  size_t size() const { return nodes_.size(); }
  Expr option(const Node::Alt& alt, uint32_t index) const { return options_[alt.offset + index]; }
  Expr body(const Node::Call& call) const { return rules_[call.rule]; }
  std::vector<Expr> children(Expr expr) const;

  Expr byte_set(const ByteSet& members);
  Expr byte_chain(std::string_view text);
  Expr concat(Expr left, Expr right);
  Expr alt(Expr left, Expr right);
  Expr alt(std::span<const Expr> options);
  Expr repeat(Expr item, uint64_t low, uint64_t high);
  Expr wrap(Kind wrapper, Expr regular);
  Expr token(std::shared_ptr<const TokenClass> token_class);
  Expr rule();
  void define(Expr call, Expr body);
  // Settles the facts of all that `root` reaches, as a least fixed point. Only then may it be derived.
  void resolve(Expr root);

  // For the constructors of other kinds: the node with this fingerprint, or `kNothing`. It resolves a node
  // that is pending although none of its children is.
  Expr find(const Fingerprint& print);
  // Adds a node that `find` does not know. One without texts becomes `kNothing`.
  Expr add(const Node& node);

  // Answers that are worked out once for each node.
  template <typename Answer>
  std::optional<Answer> recall(Expr expr, Topic<Answer> topic) const {
    const uint32_t* known = is_common(expr) ? common_->memo.find(topic.key(expr)) : nullptr;
    known = known ? known : memo_.find(topic.key(expr));
    return known ? std::optional(static_cast<Answer>(*known)) : std::nullopt;
  }
  template <typename Answer>
  Answer remember(Expr expr, Topic<Answer> topic, Answer answer) {
    check_size();
    memo_.insert(topic.key(expr), answer);
    return answer;
  }

  // Once. All that the pool holds becomes common to it and its later copies: they share those nodes and the
  // answers about them, and a vocabulary keeps their masks for all. Every rule must have its body.
  void make_common();
  bool is_common(Expr expr) const { return expr < common_size_; }
  // Of a common node. Its own would not do, since that names a rule by a number that other pools use too.
  Fingerprint common_print(Expr expr) const { return common_->print.with(expr); }

  // From now on the pool is an arena: what it adds is derived, and counts against `Limit::ArenaBytes`.
  void freeze();
  void make_room_for_output();
  bool is_derived(Expr expr) const { return expr >= frozen_size_; }
  void charge(size_t bytes) { side_bytes_ += bytes; }
  size_t memory_bytes() const;
  size_t derived_bytes() const { return memory_bytes() - frozen_bytes_; }

  const Limits& limits() const { return meter.limits; }

  mutable TaskMutex mutex;  // held by each call from outside
  Meter meter;
  SideTable<TokenClass> token_classes;
  SideTable<WordList> word_lists;
  SideTable<Dfa> dfas;
  SideTable<Decimals> decimals;
  SideTable<Source> sources;
  SideTable<MemberState> member_states;
  SideTable<ItemState> item_states;
  StableVector<OpenItem> open_items;
  SideTable<std::string> texts;
  SideTable<std::vector<Example>> examples;
  SideTable<Parser> parsers;
  ParseStacks parse_stacks;

 private:
  static constexpr Expr kUndefined = ~Expr{0};

  struct Common {
    NodeTable table;
    FlatMap<uint64_t, uint32_t> memo;
    Fingerprint print;
  };

  Expr look_up(const Fingerprint& print) const;
  size_t counted_nodes() const { return nodes_.size() + options_.size() / 16 - uncounted_nodes_; }
  Expr intern(Node node);
  void work_out_facts(Node& node);
  void check_size() const;
  bool covers(Expr wider, Expr narrower);
  void drop_covered(std::vector<Expr>& options);

  StableVector<Node> nodes_;
  NodeTable table_;            // of those that are not common
  std::vector<Expr> options_;  // of all Alts
  std::vector<Expr> rules_;
  std::vector<Expr> scratch_;
  FlatMap<uint64_t, uint32_t> memo_;
  std::shared_ptr<const Common> common_;
  size_t common_size_ = 0;
  size_t uncounted_nodes_ = 0;  // derived by `make_common`, and no part of any grammar
  size_t frozen_size_ = kUndefined;
  size_t frozen_bytes_ = 0;
  size_t side_bytes_ = 0;
};

// The last ingredient of every node's fingerprint.
inline Fingerprint seal(const Fingerprint& parts, Kind kind) {
  return parts.with(static_cast<uint64_t>(kind));
}

}  // namespace grammarkit
