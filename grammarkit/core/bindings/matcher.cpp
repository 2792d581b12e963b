#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings/mask_buffer.hpp"
#include "matching/batch.hpp"
#include "matching/cursor.hpp"

namespace grammarkit {
namespace {

using namespace nb::literals;

// Any integer, numpy's and torch's too, brought within 64 bits.
int64_t integer_from(nb::handle number) {
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  if (value == -1 && PyErr_Occurred()) {
    throw nb::python_error();
  }
  return overflow == 0 ? value : overflow * std::numeric_limits<int64_t>::max();
}

// A model's logits can be wider than its vocabulary, so an id just past the end is merely not allowed.
TokenId token_from(const Matcher& matcher, nb::handle number) {
  constexpr size_t kWidestLogits = 1 << 24;
  int64_t id = integer_from(number);
  if (id < 0 || static_cast<size_t>(id) >= std::max(matcher.vocabulary_size(), kWidestLogits)) {
    throw std::invalid_argument(std::string(nb::str(number).c_str()) +
                                " is not a token id: the vocabulary has " +
                                std::to_string(matcher.vocabulary_size()));
  }
  return static_cast<TokenId>(id);
}

void build_index(TokenIndex* index, nb::handle tokens, size_t cache_bytes) {
  nb::tuple held(tokens);
  std::vector<std::string_view> texts;
  for (nb::handle token : held) {
    if (!token.is_none() && !nb::isinstance<nb::bytes>(token)) {
      throw nb::type_error("a token must be bytes or None");
    }
    texts.push_back(token.is_none() ? std::string_view() : view_of(nb::borrow<nb::bytes>(token)));
  }
  NativeCall call(texts.size() > kManyItems);
  new (index) TokenIndex(texts, cache_bytes);
}

std::map<std::string, uint64_t> cache_stats(TokenIndex& index) {
  std::shared_ptr<MaskCache> cache = index.cache();
  return {{"entries", cache->entries()},
          {"bytes", cache->memory_bytes()},
          {"hits", index.counters().hits},
          {"misses", index.counters().misses},
          {"evictions", index.counters().evictions}};
}

std::vector<TokenId> extensions(const TokenIndex& index, const nb::bytes& prefix) {
  const Trie& trie = index.trie();
  Place place = kRoot;
  for (char byte : view_of(prefix)) {
    place = trie.child(place, static_cast<uint8_t>(byte));
    if (place == kNowhere) {
      return {};
    }
  }
  return {trie.tokens_below(place).begin(), trie.tokens_below(place).end()};
}

size_t feed(Cursor& cursor, const nb::bytes& bytes) {
  std::string_view text = view_of(bytes);
  size_t done = 0;
  NativeCall call;
  // Reads in strides, and finds the byte that does not fit by reading the last stride again, singly.
  for (size_t stride : {size_t{64}, size_t{1}}) {
    while (done < text.size()) {
      Caller::report(true);
      std::unique_lock lock = cursor.arena->begin_task();
      StackRef next = cursor.arena->stepper.read(cursor.stack, text.substr(done, stride));
      if (!next) {
        break;
      }
      cursor.stack = std::move(next);
      done = std::min(done + stride, text.size());
    }
  }
  return done;
}

bool accept_bytes(Matcher& matcher, const nb::bytes& bytes) {
  std::string_view text = view_of(bytes);
  NativeCall call;
  return matcher.accept_bytes(text);
}

bool accept_token(Matcher& matcher, nb::handle number) {
  TokenId id = token_from(matcher, number);
  NativeCall call;
  return matcher.accept_token(id);
}

size_t validate_tokens(const Matcher& matcher, nb::handle ids) {
  Matcher trial(matcher);
  MixedCall call;
  size_t count = 0;
  for (nb::handle id : ids) {
    if (!accept_token(trial, id)) {
      break;
    }
    ++count;
    Caller::report(true);
  }
  return count;
}

void rollback(Matcher& matcher, nb::handle number) {
  int64_t accepts = integer_from(number);
  if (accepts < 0) {
    throw nb::value_error("cannot roll back a negative number of accepts");
  }
  NativeCall call;
  matcher.rollback(static_cast<uint64_t>(accepts));
}

template <bool kHeedBudget>
void fill_bitmask(Matcher& matcher, nb::handle mask, nb::handle row) {
  MaskBuffer buffer(mask);
  MaskRow words = buffer.row(integer_from(row), matcher.vocabulary_size());
  NativeCall call;
  matcher.fill(words, kHeedBudget);
}

void fill_bitmasks(nb::handle matchers, nb::handle mask) {
  nb::tuple held(matchers);  // the caller's list may change while the interpreter's lock is released
  MaskBuffer buffer(mask);
  std::vector<RowToFill> rows;
  for (nb::handle item : held) {
    Matcher* matcher = nullptr;
    if (!item.is_none() && !nb::try_cast(item, matcher)) {
      throw nb::type_error("each matcher must be a Matcher or None");
    }
    rows.push_back({matcher, buffer.row(std::ssize(rows), matcher ? matcher->vocabulary_size() : 0)});
  }
  NativeCall call(true);
  fill_batch(rows);
}

// What `find` makes of a cursor's stack, as Python's bytes.
template <auto kFind>
nb::bytes bytes_at(Cursor& cursor) {
  return to_bytes([&] {
    NativeCall call;
    std::unique_lock lock = cursor.arena->begin_task();
    return kFind(cursor.arena->stepper, cursor.stack);
  }());
}

void build_program(Program* program, const Pool& pool, nb::handle root, nb::handle limits,
                   std::shared_ptr<TokenIndex> index, std::vector<TokenId> barred_first) {
  Expr start = expr_from(pool, root);
  Limits bounds = limits_from(limits);
  NativeCall call(pool.size() > kManyItems);
  std::lock_guard lock(pool.mutex);
  new (program) Program(pool, start, bounds, index, std::move(barred_first));
}

void build_matcher(Matcher* matcher, std::shared_ptr<Program> program, std::vector<TokenId> stop_ids,
                   std::optional<uint64_t> budget) {
  NativeCall call;
  new (matcher) Matcher(program, std::move(stop_ids), budget);
}

void bind_cursor(nb::module_& module) {
  nb::class_<Cursor>(module, "Cursor")
      .def("__init__",
           [](Cursor* cursor, Program& program) {
             std::shared_ptr<Arena> arena = native(&Program::arena)(program);
             new (cursor) Cursor{arena, arena->start};
           })
      .def("feed", feed)
      .def("fork", [](const Cursor& cursor) { return cursor; })
      .def_prop_ro("can_stop", [](const Cursor& cursor) { return cursor.stack->can_end(); })
      .def_prop_ro("state",
                   [](const Cursor& cursor) {
                     return std::pair(cursor.stack->print.first, cursor.stack->print.second);
                   })
      .def("next_bytes", bytes_at<next_bytes>)
      .def("completion", bytes_at<shortest_bytes>);
}

}  // namespace

void bind_matcher(nb::module_& module) {
  nb::class_<TokenIndex>(module, "TokenIndex")
      .def("__init__", build_index, "tokens"_a, "cache_bytes"_a)
      .def("cache_stats", cache_stats)
      .def("extensions", extensions);

  nb::class_<Program>(module, "Program")
      .def("__init__", build_program, "pool"_a, "root"_a, "limits"_a, "index"_a = nb::none(),
           "barred_first"_a = std::vector<TokenId>())
      .def_prop_ro("memory_bytes", native(&Program::memory_bytes));

  bind_cursor(module);

  nb::class_<Matcher>(module, "Matcher")
      .def("__init__", build_matcher, "program"_a, "stop_ids"_a, "budget"_a.none())
      .def("_become", [](Matcher& matcher, const Matcher& other) { matcher = other; })
      .def("fill_bitmask", fill_bitmask<true>, "mask"_a, "row"_a = 0)
      .def("accept_token", accept_token, "id"_a)
      .def("validate_tokens", validate_tokens, "ids"_a)
      .def("rollback", rollback, "n"_a = 1)
      .def("reset", native(&Matcher::reset))
      .def("forced_bytes", [](Matcher& matcher) { return to_bytes(native(&Matcher::forced_bytes)(matcher)); })
      .def_prop_ro("can_stop", &Matcher::can_stop)
      .def_prop_ro("_at_start", &Matcher::is_at_start)
      .def_prop_ro("is_finished", &Matcher::is_finished)
      .def_prop_ro("budget_limited", &Matcher::budget_limited)
      .def_prop_ro("error", [](const Matcher& matcher) {
        return matcher.error() ? limit_error(*matcher.error()) : nb::none();
      });

  // Not methods, since the public `Matcher` inherits those.
  module.def("accept_bytes", accept_bytes);
  module.def("fill_unbudgeted", fill_bitmask<false>, "matcher"_a, "mask"_a, "row"_a = 0);
  module.def("shortest_completion",
             [](Matcher& matcher) { return to_bytes(native(&Matcher::completion)(matcher)); });
  module.def("tokens_needed", native(&Matcher::tokens_needed));
  module.def("token_split", native(&Matcher::token_split));
  module.def("vocabulary_size", [](const Matcher& matcher) { return matcher.vocabulary_size(); });
  module.def("fill_bitmasks", fill_bitmasks, "matchers"_a, "mask"_a);
}

}  // namespace grammarkit
