#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/module.hpp"
#include "expressions/copy.hpp"
#include "expressions/derive.hpp"
#include "expressions/dfa.hpp"
#include "expressions/except.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/multiples.hpp"
#include "expressions/parse.hpp"
#include "expressions/prefix_tree.hpp"
#include "expressions/shortest.hpp"
#include "expressions/stretches.hpp"
#include "expressions/utf8.hpp"

namespace grammarkit {
namespace {

using namespace nb::literals;
using Count = std::optional<uint64_t>;
using Others = std::vector<std::tuple<nb::object, nb::object, uint8_t>>;
using Stages = std::vector<std::pair<std::vector<std::pair<nb::object, uint32_t>>, bool>>;
using Condition = std::vector<std::pair<uint32_t, std::vector<std::pair<int32_t, int32_t>>>>;

Expr regular_from(const Pool& pool, nb::handle handle) {
  Expr expr = expr_from(pool, handle);
  if (!pool[expr].regular) {
    throw nb::value_error("the expression must be regular");
  }
  return expr;
}

Expr resolved_from(Pool& pool, nb::handle handle) {
  Expr expr = expr_from(pool, handle);
  pool.resolve(expr);
  return expr;
}

std::vector<Expr> exprs_from(const Pool& pool, nb::handle sequence) {
  std::vector<Expr> exprs;
  for (nb::handle item : sequence) {
    exprs.push_back(expr_from(pool, item));
  }
  return exprs;
}

std::vector<std::string> texts_from(nb::handle sequence) {
  std::vector<std::string> texts;
  for (nb::handle item : sequence) {
    if (texts.size() % kManyItems == kManyItems - 1) {
      Caller::report();
    }
    if (!nb::isinstance<nb::bytes>(item)) {
      throw nb::type_error("a text must be bytes");
    }
    texts.emplace_back(view_of(nb::borrow<nb::bytes>(item)));
  }
  return texts;
}

Uint128 number_from(const nb::int_& number) {
  nb::int_ word_bits(64);
  nb::object high = number >> word_bits;
  return Uint128{nb::cast<uint64_t>(high)} << 64 | nb::cast<uint64_t>(number - (high << word_bits));
}

Expr concat_all(Pool& pool, nb::handle sequence) {
  std::vector<Expr> parts = exprs_from(pool, sequence);
  Expr chain = kEmpty;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    chain = pool.concat(*part, chain);
  }
  return chain;
}

Expr words_of(Pool& pool, nb::handle sequence) {
  std::vector<std::string> texts = texts_from(sequence);
  NativeCall call(texts.size() > kManyItems);
  return words(pool, std::move(texts));
}

Expr byte_set_of(Pool& pool, const nb::bytes& members) {
  ByteSet set;
  for (char byte : view_of(members)) {
    set.add(static_cast<uint8_t>(byte));
  }
  return pool.byte_set(set);
}

std::vector<Expr> include_with_parts(Pool& pool, const Pool& other, nb::handle expr, nb::handle parts) {
  std::vector<Expr> exprs = exprs_from(other, parts);
  exprs.insert(exprs.begin(), expr_from(other, expr));
  copy_with_parts(pool, other, exprs);
  return exprs;
}

Expr include_narrowed(Pool& pool, Pool& other, nb::handle expr, nb::handle alphabet,
                      std::map<std::string, std::vector<TokenId>> tokens, std::vector<TokenId> stop_ids) {
  std::ranges::sort(stop_ids);
  Narrowing narrowing{alphabet.is_none() ? std::nullopt : std::optional(texts_from(alphabet)),
                      std::move(tokens), std::move(stop_ids)};
  other.meter.begin_task();
  return copy_into(pool, other, resolved_from(other, expr), &narrowing);
}

std::vector<MemberSpec::Entry> entries_from(const Pool& pool, nb::handle keys, nb::handle tails) {
  bool is_set = tails.is_none();
  std::vector<std::string> texts = texts_from(keys);
  std::vector<Expr> exprs = is_set ? std::vector(texts.size(), kEmpty) : exprs_from(pool, tails);
  if (texts.size() != exprs.size()) {
    throw nb::value_error("each key needs one tail");
  }
  NativeCall call(texts.size() > kManyItems);
  if (is_set) {
    sort_distinct(texts);
  }
  std::vector<MemberSpec::Entry> entries;
  entries.reserve(texts.size());
  for (size_t index = 0; index < texts.size(); ++index) {
    entries.push_back({std::move(texts[index]), exprs[index]});
  }
  return entries;
}

Expr members_of(Pool& pool, nb::handle keys, nb::handle tails, const std::vector<uint32_t>& required,
                nb::handle separator, bool ordered, const Others& others, bool distinct, uint64_t low,
                Count high, uint8_t marks, const Condition& condition,
                const std::vector<std::optional<uint32_t>>& wider, const std::vector<uint32_t>& repeating) {
  MemberSpec spec;
  spec.entries = entries_from(pool, keys, tails);
  for (uint32_t index : required) {
    spec.entries.at(index).required = true;
  }
  for (uint32_t index : repeating) {
    spec.entries.at(index).repeats = true;
  }
  for (const auto& [key, tail, other_marks] : others) {
    spec.others.push_back({expr_from(pool, key), expr_from(pool, tail), other_marks});
  }
  for (size_t kind = 0; kind < wider.size(); ++kind) {
    spec.others.at(kind).wider = wider[kind];
  }
  for (const auto& [entry, states] : condition) {
    spec.condition.push_back({entry, states});
  }
  spec.separator = expr_from(pool, separator);
  spec.ordered = ordered;
  spec.distinct = distinct;
  spec.low = low;
  spec.high = high.value_or(kUnbounded);
  spec.marks = marks;
  NativeCall call(spec.entries.size() > kManyItems);
  return members(pool, std::move(spec));
}

Expr items_of(Pool& pool, const Stages& stages, nb::handle separator, uint64_t low, Count high) {
  ItemSpec spec{{}, expr_from(pool, separator), low, high.value_or(kUnbounded)};
  for (const auto& [moves, may_end] : stages) {
    spec.stages.push_back({{}, may_end});
    for (const auto& [item, to] : moves) {
      spec.stages.back().moves.push_back({expr_from(pool, item), to});
    }
  }
  return items(pool, std::move(spec));
}

Expr prefix_tree_of(Pool& pool, std::vector<std::pair<std::string, Expr>> options, Shortcuts shortcuts) {
  auto check = [&](const auto& pair) { expr_from(pool, nb::int_(pair.second)); };
  std::ranges::for_each(options, check);
  std::ranges::for_each(shortcuts, check);
  return prefix_tree(pool, std::move(options), shortcuts);
}

nb::list texts_of(Pool& pool, nb::handle regular, uint64_t count) {
  nb::list texts;
  for (const std::string& text : shortest_texts(pool, regular_from(pool, regular), count)) {
    texts.append(to_bytes(text));
  }
  return texts;
}

std::tuple<const char*, std::vector<Expr>, uint64_t, Count> view(Pool& pool, nb::handle handle) {
  Expr expr = resolved_from(pool, handle);
  while (!pool[expr].is_dead() && (pool[expr].kind() == Kind::Call || pool[expr].kind() == Kind::Lexeme)) {
    expr = pool.children(expr).front();
  }
  const Node& node = pool[expr];
  switch (node.kind()) {
    case Kind::Concat:
      return {"concat", pool.children(expr), 1, 1};
    case Kind::Alt:
      return {"alt", pool.children(expr), 1, 1};
    case Kind::Repeat:
      return {"repeat",
              {node.repeat().item},
              node.repeat().low,
              node.repeat().high == kUnbounded ? Count() : node.repeat().high};
    case Kind::Parse:
      return {"alt", all_steps(pool, node.parse()), 1, 1};
    case Kind::Token:
      return {"token", {}, 1, 1};
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Call:
    case Kind::Lexeme:
    case Kind::Character:
    case Kind::Words:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Members:
    case Kind::OpenKey:
    case Kind::Items:
    case Kind::OpenItem:
    case Kind::Unknown:
      return {"bytes", {}, 1, 1};
  }
  UNREACHABLE();
}

nb::list branches(Pool& pool, nb::handle expr) {
  nb::list found;
  for_each_branch(pool, resolved_from(pool, expr), [&](const ByteSet& bytes, Expr next) {
    found.append(nb::make_tuple(to_bytes(bytes), next));
  });
  return found;
}

void bind_constructors(nb::class_<Pool>& type) {
  using Handle = nb::handle;
  type.def("include", task(+[](Pool& pool, const Pool& other, Handle expr) {
             return copy_into(pool, other, expr_from(other, expr));
           }),
           "other"_a, "expr"_a);
  type.def("include_with_parts", task(include_with_parts), "other"_a, "expr"_a, "parts"_a);
  type.def("include_narrowed", task(include_narrowed), "other"_a, "expr"_a, "alphabet"_a.none(), "tokens"_a,
           "stop_ids"_a = std::vector<TokenId>());
  type.def("literal", task(+[](Pool& pool, const nb::bytes& text) { return literal(pool, view_of(text)); }));
  type.def("byte_set", task(byte_set_of));
  type.def("characters", task(characters));
  type.def("words", task(words_of));
  type.def("prefix_tree", task(prefix_tree_of), "options"_a, "shortcuts"_a);
  type.def("concat", task(concat_all));
  type.def("alt", task(+[](Pool& pool, Handle options) { return pool.alt(exprs_from(pool, options)); }));
  type.def("repeat", task(+[](Pool& pool, Handle item, uint64_t low, Count high) {
             return pool.repeat(expr_from(pool, item), low, high.value_or(kUnbounded));
           }),
           "item"_a, "low"_a, "high"_a.none());
  type.def("lexeme",
           task(+[](Pool& pool, Handle expr) { return pool.wrap(Kind::Lexeme, regular_from(pool, expr)); }));
  type.def("token", task(+[](Pool& pool, std::string label) {
             return pool.token(std::make_shared<TokenClass>(TokenClass{std::move(label), {}}));
           }));
  type.def("make_common", task(+[](Pool& pool) { pool.make_common(); }));
  type.def("rule", &Pool::rule);
  type.def("define", [](Pool& pool, Handle rule, Handle body) {
    pool.define(expr_from(pool, rule), expr_from(pool, body));
  });
  type.def("dfa", task(+[](Pool& pool, Handle expr) {
             return dfa_start(pool, difference(pool, expr_from(pool, expr), kNothing));
           }));
  type.def("intersect", task(+[](Pool& pool, Handle left, Handle right) {
             return dfa_start(pool, intersection(pool, regular_from(pool, left), regular_from(pool, right)));
           }));
  type.def("subtract", task(+[](Pool& pool, Handle left, Handle right) {
             return dfa_start(pool, difference(pool, regular_from(pool, left), regular_from(pool, right)));
           }));
  type.def("excluding", task(+[](Pool& pool, Handle regular, Handle texts) {
             return except(pool, regular_from(pool, regular), words_of(pool, texts));
           }));
  type.def("limit_length", task(+[](Pool& pool, Handle regular, Handle unit, uint64_t low, Count high) {
             return limit_length(pool, regular_from(pool, regular), regular_from(pool, unit), low,
                                 high.value_or(kUnbounded));
           }),
           "regular"_a, "unit"_a, "low"_a, "high"_a.none());
  type.def("multiples",
           task(+[](Pool& pool, nb::int_ step, nb::int_ low, nb::int_ high, uint32_t scale,
                    uint32_t fraction_digits, const std::vector<nb::int_>& avoided) {
             Decimals decimals{number_from(step), number_from(low), number_from(high), scale,
                               fraction_digits};
             std::ranges::transform(avoided, std::back_inserter(decimals.avoided), number_from);
             return multiples(pool, decimals);
           }),
           "step"_a, "low"_a, "high"_a, "scale"_a, "fraction_digits"_a, "avoided"_a = nb::tuple());
  type.def("items", task(items_of), "stages"_a, "separator"_a, "low"_a, "high"_a.none());
  type.def("stretches",
           task(+[](Pool& pool, Handle pieces, std::vector<uint32_t> units, uint64_t low, Count high) {
             return stretches(pool, texts_from(pieces), units, low, high.value_or(kUnbounded));
           }),
           "pieces"_a, "units"_a, "low"_a, "high"_a.none());
  type.def("members", task(members_of), "keys"_a, "tails"_a.none(), "required"_a, "separator"_a, "ordered"_a,
           "others"_a = Others(), "distinct"_a = false, "low"_a = 0, "high"_a = nb::none(), "marks"_a = 0,
           "condition"_a = Condition(), "wider"_a = nb::tuple(), "repeating"_a = nb::tuple());
}

void bind_queries(nb::class_<Pool>& type) {
  using Handle = nb::handle;
  type.def("token_labels", [](const Pool& pool) {
    std::vector<std::string> labels;
    for (uint32_t number = 0; number < pool.token_classes.size(); ++number) {
      labels.push_back(pool.token_classes[number].label);
    }
    return labels;
  });
  type.def_prop_ro("memory_bytes", &Pool::memory_bytes);
  type.def_prop_ro("explored", [](const Pool& pool) { return pool.meter.explored; });
  type.def("is_regular", [](const Pool& pool, Handle expr) { return pool[expr_from(pool, expr)].regular; });
  type.def("is_empty",
           task(+[](Pool& pool, Handle expr) { return pool[resolved_from(pool, expr)].is_dead(); }));
  type.def("is_nullable",
           task(+[](Pool& pool, Handle expr) { return pool[resolved_from(pool, expr)].nullable; }));
  type.def("shortest",
           task(+[](Pool& pool, Handle expr) { return pool[resolved_from(pool, expr)].shortest; }));
  type.def("longest", [](const Pool& pool, Handle regular) {
    Length longest = pool[regular_from(pool, regular)].longest;
    return longest == kEndless ? Count() : longest;
  });
  type.def("matches", task(+[](Pool& pool, Handle regular, const nb::bytes& text) {
             return matches(pool, regular_from(pool, regular), view_of(text));
           }));
  type.def("texts", task(texts_of), "regular"_a, "count"_a);
  type.def("view", task(view));
  type.def("branches", task(branches));
}

}  // namespace

void bind_pool(nb::module_& module) {
  module.attr("NOTHING") = kNothing;
  module.attr("EMPTY") = kEmpty;
  nb::class_<Pool> type(module, "Pool");
  type.def(
      "__init__", [](Pool* pool, nb::handle limits) { new (pool) Pool(limits_from(limits)); }, "limits"_a);
  type.def(
      "copy",
      [](const Pool& pool, nb::handle limits) {
        Meter meter(limits_from(limits));
        NativeCall call(pool.size() > kManyItems);
        std::lock_guard lock(pool.mutex);
        Pool copy(pool);
        copy.meter = meter;
        return copy;
      },
      "limits"_a);
  bind_constructors(type);
  bind_queries(type);
}

}  // namespace grammarkit
