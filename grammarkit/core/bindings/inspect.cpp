// Nodes, stacks and masks as plain Python data, for the printers. It gives facts, and formats nothing.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <unordered_map>

#include "bindings/module.hpp"
#include "expressions/dfa.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/multiples.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"
#include "expressions/stretches.hpp"
#include "masks/pieces.hpp"
#include "matching/cursor.hpp"
#include "matching/matcher.hpp"

namespace grammarkit {
namespace {

using namespace nb::literals;

// Takes keyword arguments, as Python's `dict` does.
template <typename... Fields>
nb::object record(const char* kind, Fields&&... fields) {
  return nb::builtins()["dict"]("kind"_a = kind, std::forward<Fields>(fields)...);
}

nb::object bound(uint64_t high) { return high == kUnbounded ? nb::none() : nb::object(nb::int_(high)); }

nb::object to_int(Uint128 number) {
  return nb::int_(static_cast<uint64_t>(number >> 64)) << nb::int_(64) |
         nb::int_(static_cast<uint64_t>(number));
}

nb::object describe_words(const Pool& pool, const Node::Words& range) {
  const WordList& list = pool.word_lists[range.list];
  nb::list texts;
  nb::list tails;
  for (uint64_t index = range.low; index < range.high; ++index) {
    const WordList::Item& item = list.items[index];
    texts.append(to_bytes(item.text.substr(range.depth)));
    if (list.member_state) {
      tails.append(pool.member_states[*list.member_state].spec->entries[item.entry].tail);
    }
  }
  return record("words", "texts"_a = texts, "tails"_a = list.member_state ? nb::object(tails) : nb::none());
}

nb::object describe_members(const MemberState& state) {
  const MemberSpec& spec = *state.spec;
  const Progress& progress = state.progress;
  nb::list entries;
  for (uint32_t number = 0; number < spec.entries.size(); ++number) {
    const MemberSpec::Entry& entry = spec.entries[number];
    if (is_available(spec, progress, number)) {
      entries.append(nb::make_tuple(to_bytes(entry.key), entry.tail, entry.required));
    }
  }
  nb::list others;
  for (const MemberSpec::Other& other : spec.others) {
    others.append(nb::make_tuple(other.key, other.tail, other.marks));
  }
  return record("members", "entries"_a = entries, "others"_a = others, "separator"_a = spec.separator,
                "ordered"_a = spec.ordered, "distinct"_a = spec.distinct,
                "low"_a = spec.low - std::min(spec.low, progress.count),
                "high"_a = bound(spec.high == kUnbounded ? kUnbounded : spec.high - progress.count),
                "marks"_a = progress.missing_marks, "conditional"_a = !spec.condition.empty(),
                "repeats"_a = !spec.repeating.empty(), "begun"_a = progress != no_progress(spec));
}

nb::object describe_items(const ItemState& state) {
  const ItemSpec& spec = *state.spec;
  nb::list stages;
  for (const ItemSpec::Stage& stage : spec.stages) {
    nb::list moves;
    for (const ItemSpec::Move& move : stage.moves) {
      moves.append(nb::make_tuple(move.item, move.to));
    }
    stages.append(nb::make_tuple(moves, stage.may_end));
  }
  return record("items", "stages"_a = stages, "stage"_a = state.stage, "separator"_a = spec.separator,
                "low"_a = spec.low - std::min(spec.low, state.count),
                "high"_a = bound(spec.high == kUnbounded ? kUnbounded : spec.high - state.count),
                "begun"_a = state.count > 0);
}

nb::object describe(const Pool& pool, nb::handle handle) {
  Expr expr = expr_from(pool, handle);
  const Node& node = pool[expr];
  switch (node.kind()) {
    case Kind::Nothing:
      return record("nothing");
    case Kind::Empty:
      return record("empty");
    case Kind::Bytes:
      return record("bytes", "members"_a = to_bytes(node.first));
    case Kind::Concat:
      return record("concat", "left"_a = node.concat().left, "right"_a = node.concat().right);
    case Kind::Alt:
      return record("alt", "options"_a = pool.children(expr));
    case Kind::Repeat: {
      const auto& [item, low, high] = node.repeat();
      return record("repeat", "item"_a = item, "low"_a = low, "high"_a = bound(high));
    }
    case Kind::Call:
      return record("call", "body"_a = pool.children(expr).front());
    case Kind::Token:
      return record("token", "label"_a = pool.token_classes[node.token().token_class].label);
    case Kind::Lexeme:
      return record("lexeme", "inside"_a = node.wrapper().inside);
    case Kind::Character:
      return record("character", "inside"_a = node.wrapper().inside);
    case Kind::Words:
      return describe_words(pool, node.words());
    case Kind::Dfa: {
      const auto& [number, state, low, high] = node.dfa();
      const Dfa& dfa = pool.dfas[number];
      return record("dfa", "states"_a = dfa.states.size(), "state"_a = state,
                    "counted"_a = dfa.unit != nullptr, "low"_a = low, "high"_a = bound(high));
    }
    case Kind::Except:
      return record("except", "whole"_a = node.except().whole, "removed"_a = node.except().removed);
    case Kind::Multiples: {
      const Decimals& decimals = pool.decimals[node.multiples().decimals];
      nb::list avoided;
      std::ranges::for_each(decimals.avoided, [&](Uint128 other) { avoided.append(to_int(other)); });
      return record("multiples", "avoided"_a = avoided, "step"_a = to_int(decimals.step),
                    "low"_a = to_int(decimals.low), "high"_a = to_int(decimals.high),
                    "scale"_a = decimals.scale, "fraction_digits"_a = decimals.fraction_digits,
                    "begun"_a = has_begun(node.multiples()));
    }
    case Kind::Stretches: {
      const Node::Stretches& range = node.stretches();
      const Source& source = pool.sources[range.source];
      return record("stretches", "bytes"_a = source.bytes_before.back(), "low"_a = source.low,
                    "high"_a = source.high < kMostUnits ? bound(source.high) : bound(kUnbounded),
                    "begun"_a = range.depth + range.offset > 0);
    }
    case Kind::Members:
      return describe_members(pool.member_states[node.members().state]);
    case Kind::OpenKey: {
      const auto& [rest, text, state, other] = node.open_key();
      return record("open_key", "rest"_a = rest, "text"_a = to_bytes(key_text(pool, text)),
                    "tail"_a = pool.member_states[state].spec->others[other].tail);
    }
    case Kind::Items:
      return describe_items(pool.item_states[node.items().state]);
    case Kind::OpenItem:
      return record("open_item", "rest"_a = node.open_item().rest,
                    "text"_a = to_bytes(key_text(pool, node.open_item().text)));
    case Kind::Parse:
      return record("parse", "states"_a = pool.parsers[node.parse().parser].table->lexers.size(),
                    "state"_a = pool.parse_stacks.cells[node.parse().cell].state);
    case Kind::Unknown:
      return record("unknown", "members"_a = to_bytes(node.first));
  }
  UNREACHABLE();
}

// The frames of a stack, numbered breadth first.
struct Frames {
  using Link = std::optional<size_t>;

  explicit Frames(const Stack* stack) {
    std::vector<const Stack*> found;
    auto link_to = [&](const Stack* frame) -> Link {
      if (!frame) {
        return std::nullopt;
      }
      auto [known, is_new] = numbers.try_emplace(frame, found.size());
      if (is_new) {
        found.push_back(frame);
      }
      return known->second;
    };
    for (link_to(stack); rows.size() < found.size();) {
      const Stack* frame = found[rows.size()];
      rows.push_back({frame->top, link_to(frame->below.get()), link_to(frame->other.get())});
    }
  }

  std::vector<std::tuple<Expr, Link, Link>> rows;
  std::unordered_map<const Stack*, size_t> numbers;
};

// This and `mask_split` make no Python object under the mutex: a finaliser could run, and use the same arena.
auto stack_of(Arena& arena, const StackRef& stack) {
  NativeCall call;
  std::unique_lock lock = arena.begin_task();
  return std::pair(arena.pool, Frames(stack.get()).rows);
}

auto mask_split(const Matcher& matcher) {
  Arena& arena = matcher.arena();
  NativeCall call;
  std::unique_lock lock = arena.begin_task();
  StackRef stack = matcher.live_stack();
  Frames frames(stack.get());
  std::vector<std::tuple<size_t, bool, bool, std::vector<TokenId>>> pieces;
  if (stack) {
    Walker walker(arena, matcher.index());
    std::vector<Contribution> contributions = walker.contributions(stack, Detail::Plain);
    std::vector<TokenId> doubted = doubtful_tokens(contributions, matcher.index().size());
    for (const Contribution& contribution : contributions) {
      for (const Piece& piece : contribution.pieces) {
        std::vector<TokenId> ids;
        piece.tokens.for_each([&](TokenId id) { ids.push_back(id); });
        std::erase_if(ids, [&](TokenId id) {
          bool is_overruled = !piece.is_doubtful && std::ranges::binary_search(doubted, id);  // as a suspect
          return is_overruled || matcher.is_stop(id) || matcher.is_barred(id);
        });
        sort_distinct(ids);
        if (!ids.empty()) {
          pieces.emplace_back(frames.numbers.at(contribution.frame), contribution.is_first, piece.is_doubtful,
                              std::move(ids));
        }
      }
    }
  }
  return std::tuple(arena.pool, std::move(frames.rows), std::move(pieces));
}

}  // namespace

void bind_inspection(nb::module_& module) {
  nb::borrow<nb::class_<Pool>>(nb::type<Pool>()).def("describe", describe, "expr"_a);
  module.def(
      "stack_of", [](const Cursor& cursor) { return stack_of(*cursor.arena, cursor.stack); }, "reader"_a);
  module.def(
      "stack_of", [](const Matcher& matcher) { return stack_of(matcher.arena(), matcher.live_stack()); },
      "reader"_a);
  module.def("mask_split", mask_split, "matcher"_a);
}

}  // namespace grammarkit
