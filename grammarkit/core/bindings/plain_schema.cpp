// The short path for JSON Schema, which schema/lowering/plain.py explains: subschemas that combine nothing
// are lowered straight from their dicts. It reports no fault and no warning itself. Whatever is unusual goes
// to the `document`, and if there is none, the walk gives up.
#include <nanobind/stl/optional.h>

#include <deque>
#include <unordered_map>

#include "bindings/plain_keywords.hpp"
#include "expressions/copy.hpp"
#include "expressions/members.hpp"

namespace grammarkit {
namespace {

// Neither is an expression.
constexpr Expr kOpen = ~Expr{0};      // a subschema that is being lowered
constexpr Expr kUnusual = kOpen - 1;  // one that is not for this path

// The parts that all grammars with the same options share, as expressions of the pool that they start from.
struct PlainStyle {
  std::pair<Expr, Expr> braces;
  std::pair<Expr, Expr> brackets;
  Expr inside;
  Expr colon;
  Expr comma;
  Expr quote;
  Expr character;
  Expr any_key;
  Expr any_value;
  std::array<Expr, 7> types;  // in the order of the bits of `Types`
  bool ordered;
  uint32_t deepest;
  Glossary glossary;
  size_t pool_size;
};

// A subschema and the way to it. Its term is made only if the document has to be asked.
struct Place {
  nb::object schema;
  Place* parent = nullptr;
  const char* keyword = nullptr;  // null for the target of the parent's reference
  nb::object name{};
  nb::handle resource{};  // where "#" leads
  uint64_t level = 1;     // as `Limits.nesting` counts
  uint32_t depth = 0;     // of the places around it, with those in Python
  nb::object term{};
};

// What the walks over one document share.
struct PlainSchema {
  const PlainStyle& style;
  Pool& pool;
  nb::dict leaves;  // from earlier schemas: a pool and an expression for each `leaf_key`
  uint64_t nesting;
  nb::list names{};
  uint32_t visited = 0;
  // Each subschema with its expression, or `kOpen`, or a rule once it has met itself.
  std::deque<std::pair<nb::object, Expr>> lowered{};
  FlatMap<KeyPair, size_t>
      numbers{};  // into `lowered`: by the subschema's address, and its scope and resource
  std::unordered_map<std::string, Expr> included{};  // the leaves that are in `pool`
};

class Walk {
 public:
  Walk(PlainSchema& shared, nb::handle dialect, nb::handle document, uint64_t scope)
      : shared_(shared),
        pool_(shared.pool),
        style_(shared.style),
        dialect_{dialect.attr("keywords"), dialect.attr("id_keyword"), dialect.attr("legacy").is(Py_True)},
        document_(document),
        scope_(scope) {}

  // `kUnusual` only without a document.
  Expr value(Place& place) {
    nb::handle schema = place.schema;
    share_interpreter();
    if (PyBool_Check(schema.ptr())) {
      return schema.is(Py_True) ? style_.any_value : kNothing;
    }
    if (!PyDict_CheckExact(schema.ptr()) || place.depth >= style_.deepest || place.level > shared_.nesting) {
      return ask(place.parent ? "any_value" : "combined_value", place);
    }
    PlainKeywords keywords(schema, style_.glossary, dialect_, place.level <= 1);
    if (keywords[Keyword::Ref] && place.parent) {
      std::optional<Place> target = target_of(place, keywords);
      return target ? value(*target) : ask("any_value", place);
    }
    if (keywords.is_known && !keywords.may_warn && keywords.has_only(Keyword::Type, Keyword::Type)) {
      return of_types(keywords.types, {});
    }
    if (!enter_resource(place)) {
      return ask("any_value", place);
    }
    KeyPair key{address_of(schema), hash_key(KeyPair{scope_, address_of(place.resource)})};
    if (!shared_.numbers.insert(key, shared_.lowered.size())) {
      Expr& known = shared_.lowered[*shared_.numbers.find(key)].second;
      known = known == kOpen ? pool_.rule() : known;
      return known;
    }
    Expr& known = shared_.lowered.emplace_back(place.schema, kOpen).second;
    Expr body = keywords.is_known ? described(place, keywords) : kUnusual;
    body = body == kUnusual ? ask("combined_value", place) : body;
    if (known == kOpen || body == kUnusual) {
      known = body;
    } else {
      pool_.define(known, body);
    }
    if (place.name && PyUnicode_Check(place.name.ptr())) {
      shared_.names.append(nb::make_tuple(known, place.name));
    }
    return known;
  }

 private:
  static uint64_t address_of(nb::handle object) { return reinterpret_cast<uintptr_t>(object.ptr()); }

  // Now and then lets other threads run, and Ctrl-C through.
  void share_interpreter() {
    constexpr uint32_t kSubschemasPerTurn = 512;
    if (++shared_.visited % kSubschemasPerTurn == 0) {
      {
        nb::gil_scoped_release others_turn;
      }
      if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
      }
    }
  }

  nb::handle term_of(Place& place) {
    if (!place.term) {
      place.term = place.keyword ? document_.attr("references")
                                       .attr("subschema")(place.schema, term_of(*place.parent), place.keyword,
                                                          place.name ? place.name : nb::object(nb::none()))
                                 : nb::borrow(term_of(*place.parent));
    }
    return place.term;
  }

  Expr ask(const char* method, Place& place) {
    return document_.is_none() ? kUnusual
                               : expr_from(pool_, document_.attr(method)(term_of(place), place.depth));
  }

  bool has_id(nb::handle schema) const {
    nb::handle id = item_of(schema, dialect_.id_keyword);
    return id && PyUnicode_Check(id.ptr()) && !text_of(id).value_or("?").starts_with('#') && nb::len(id) > 0;
  }

  // False if the subschema may start another dialect.
  bool enter_resource(Place& place) const {
    if (place.schema.is(place.resource) || !has_id(place.schema)) {
      return true;
    }
    place.resource = place.schema;
    return !nb::borrow<nb::dict>(place.schema).contains("$schema");
  }

  // Follows a plain pointer to a subschema that is no reference itself.
  std::optional<Place> target_of(Place& place, const PlainKeywords& keywords) const {
    std::string_view pointer = text_of(keywords[Keyword::Ref]).value_or("");
    bool is_plain =
        keywords.is_known && !keywords.may_warn && keywords.has_only(Keyword::Ref, Keyword::Ref) &&
        (pointer == "#" || pointer.starts_with("#/")) && pointer.find_first_of("%~") == pointer.npos &&
        (place.schema.is(place.resource) || !has_id(place.schema));
    nb::handle target = place.resource;
    nb::object name;
    for (size_t start = 2, end = 0; is_plain && start <= pointer.size(); start = end + 1) {
      is_plain = target.is(place.resource) || !has_id(target);
      end = std::min(pointer.find('/', start), pointer.size());
      name = nb::str(pointer.data() + start, end - start);
      target = item_of(target, name);
      is_plain &= target && PyDict_CheckExact(target.ptr());
    }
    if (!is_plain || nb::borrow<nb::dict>(target).contains("$ref")) {
      return std::nullopt;
    }
    return Place{nb::borrow(target), &place, nullptr, name, place.resource, 1, place.depth};
  }

  Expr child(Place& parent, nb::handle schema, Keyword keyword, nb::object name = {}) {
    if (!schema) {
      return style_.any_value;
    }
    Place place{nb::borrow(schema), &parent,          name_of(keyword), std::move(name),
                parent.resource,    parent.level + 1, parent.depth + 1};
    return value(place);
  }

  // The types that a branch may have; none if it is not plain. A branch that has branches itself is left to
  // the general path, which finds the schemas that apply to themselves.
  unsigned types_of(Place place) const {
    if (!PyDict_CheckExact(place.schema.ptr())) {
      return 0;
    }
    PlainKeywords keywords(place.schema, style_.glossary, dialect_, false);
    if (keywords[Keyword::Ref]) {
      std::optional<Place> target = target_of(place, keywords);
      return target ? types_of(*target) : 0;
    }
    bool is_plain = keywords.is_known && !keywords.has_any(Keyword::AllOf, Keyword::OneOf);
    return is_plain ? keywords.types | (keywords.types & kNumber ? unsigned{kInteger} : 0u) : 0u;
  }

  // Branches of different types have nothing to do with one another, and nor has the only branch of `allOf`.
  Expr branched(Place& place, const PlainKeywords& keywords) {
    Keyword kind = keywords[Keyword::AllOf]   ? Keyword::AllOf
                   : keywords[Keyword::AnyOf] ? Keyword::AnyOf
                                              : Keyword::OneOf;
    nb::handle branches = keywords[kind];
    if (!keywords.has_only(kind, kind) || !PyList_CheckExact(branches.ptr()) || nb::len(branches) == 0 ||
        (kind == Keyword::AllOf && nb::len(branches) > 1)) {
      return kUnusual;
    }
    nb::tuple schemas(branches);
    unsigned seen = 0;
    for (nb::handle schema : schemas) {
      unsigned types = types_of({.schema = nb::borrow(schema), .resource = place.resource});
      if (types == 0 || (types & seen) != 0) {
        return kUnusual;
      }
      seen |= types;
    }
    std::vector<Expr> options;
    for (nb::handle schema : schemas) {
      options.push_back(child(place, schema, kind, nb::int_(options.size())));
    }
    return std::ranges::count(options, kUnusual) > 0 ? kUnusual : pool_.alt(options);
  }

  Expr described(Place& place, const PlainKeywords& keywords) {
    if (keywords[Keyword::Ref] || (keywords.may_warn && document_.is_none())) {
      return kUnusual;
    }
    if (keywords.may_warn) {
      document_.attr("lint")(term_of(place));
    }
    pool_.meter.begin_task();
    if (keywords.has_any(Keyword::AllOf, Keyword::OneOf)) {
      return branched(place, keywords);
    }
    if (keywords.has_any(Keyword::Enum, Keyword::Const)) {
      return keywords.has_only(Keyword::Type, Keyword::Const) ? listed(keywords) : kUnusual;
    }
    if (keywords.is_leaf()) {
      return leaf(place, keywords);
    }
    Narrowed narrowed;
    if ((keywords.types & kString) && keywords.has_any(Keyword::MinLength, Keyword::MaxLength)) {
      narrowed.string = text(keywords);
    }
    if ((keywords.types & kArray) && keywords.has_any(Keyword::Items, Keyword::AdditionalItems)) {
      narrowed.array = list(place, keywords);
    }
    if ((keywords.types & kObject) && keywords.has_any(Keyword::Properties, Keyword::AdditionalProperties)) {
      narrowed.object = record(place, keywords);
    }
    return of_types(keywords.types, narrowed);
  }

  struct Narrowed {
    std::optional<Expr> string;
    std::optional<Expr> array;
    std::optional<Expr> object;
  };

  Expr of_types(uint8_t types, const Narrowed& narrowed) {
    if (types == kAllTypes && !narrowed.string && !narrowed.array && !narrowed.object) {
      return style_.any_value;
    }
    std::array<Expr, 7> options{};
    for (size_t bit = 0; bit < options.size(); ++bit) {
      unsigned type = 1u << bit;
      auto own = type == kString   ? narrowed.string
                 : type == kArray  ? narrowed.array
                 : type == kObject ? narrowed.object
                                   : std::nullopt;
      options[bit] = types & type ? own.value_or(style_.types[bit]) : kNothing;
    }
    if ((types & kNull) && (types & kBoolean)) {
      options[0] = options[1] = words(pool_, {"false", "null", "true"});
    }
    if (std::ranges::count(options, kUnusual) > 0) {
      return kUnusual;
    }
    return std::has_single_bit(types) ? options[static_cast<size_t>(std::countr_zero(types))]
                                      : pool_.alt(options);
  }

  // A range of numbers, a format or a pattern. The document builds each once for all schemas.
  Expr leaf(Place& place, const PlainKeywords& keywords) {
    std::string key = keywords.types & (kArray | kObject) ? "" : keywords.leaf_key();
    if (key.empty()) {
      return kUnusual;
    }
    if (auto known = shared_.included.find(key); known != shared_.included.end()) {
      return known->second;
    }
    if (nb::object built = nb::borrow(item_of(shared_.leaves, to_bytes(key)))) {
      const Pool& owner = nb::cast<const Pool&>(built[0]);
      return shared_.included[key] = copy_into(pool_, owner, expr_from(owner, built[1]));
    }
    if (document_.is_none()) {
      return kUnusual;
    }
    return expr_from(pool_, document_.attr("new_leaf")(term_of(place), to_bytes(key)));
  }

  Expr listed(const PlainKeywords& keywords) {
    nb::object values = nb::borrow(keywords[Keyword::Enum]);
    if (keywords[Keyword::Const] ? values.is_valid() : !PyList_CheckExact(values.ptr())) {
      return kUnusual;
    }
    std::vector<std::string> strings;
    Expr null = kNothing;
    for (nb::handle value : values ? values : nb::make_tuple(keywords[Keyword::Const])) {
      if (std::optional<std::string_view> text = text_of(value); text && (keywords.types & kString)) {
        strings.push_back(json_quoted(*text));
      } else if (value.is_none()) {
        null = keywords.types & kNull ? style_.types[0] : kNothing;
      } else {
        return kUnusual;
      }
    }
    // The general path warns of a list that allows nothing.
    return null == kNothing && strings.empty() ? kUnusual : pool_.alt(null, words(pool_, std::move(strings)));
  }

  // Two counts, if they are ordinary ones and allow more than nothing.
  static std::optional<std::pair<uint64_t, uint64_t>> bounds(nb::handle least, nb::handle most) {
    constexpr uint64_t kHuge = uint64_t{1} << 62;
    auto read = [](nb::handle count, uint64_t& number) {
      return !count || (PyLong_CheckExact(count.ptr()) && nb::try_cast(count, number) && number <= kHuge);
    };
    std::pair<uint64_t, uint64_t> range{0, kUnbounded};
    bool is_sound = read(least, range.first) && read(most, range.second);
    return is_sound && range.first <= range.second && range.second > 0 ? std::optional(range) : std::nullopt;
  }

  Expr text(const PlainKeywords& keywords) {
    auto range = bounds(keywords[Keyword::MinLength], keywords[Keyword::MaxLength]);
    if (!range) {
      return kUnusual;
    }
    Expr inside = pool_.repeat(style_.character, range->first, range->second);
    return pool_.wrap(Kind::Lexeme, pool_.concat(style_.quote, pool_.concat(inside, style_.quote)));
  }

  Expr list(Place& place, const PlainKeywords& keywords) {
    auto range = bounds(keywords[Keyword::MinItems], keywords[Keyword::MaxItems]);
    nb::handle items = keywords[Keyword::Items];
    nb::handle unique = keywords[Keyword::UniqueItems];
    if (!range || (unique && !unique.is(Py_False)) || (items && !PyDict_CheckExact(items.ptr()))) {
      return kUnusual;
    }
    Expr item = child(place, items, Keyword::Items);
    if (item == kUnusual) {
      return kUnusual;
    }
    Expr more =
        pool_.repeat(pool_.concat(style_.comma, item), count_down(range->first), count_down(range->second));
    return enclosed(style_.brackets, pool_.concat(item, more), range->first == 0);
  }

  Expr record(Place& place, const PlainKeywords& keywords) {
    nb::handle declared = keywords[Keyword::Properties];
    nb::handle required = keywords[Keyword::Required];
    if ((declared && !PyDict_CheckExact(declared.ptr())) ||
        (required && !PyList_CheckExact(required.ptr()))) {
      return kUnusual;
    }
    nb::dict properties = declared ? nb::borrow<nb::dict>(declared) : nb::dict();
    nb::set needed;
    for (nb::handle name : required ? nb::borrow<nb::list>(required) : nb::list()) {
      if (!text_of(name) || !item_of(properties, name)) {
        return kUnusual;
      }
      needed.add(name);
    }
    MemberSpec spec;
    spec.entries.reserve(properties.size());
    for (auto [borrowed, schema] : properties) {
      nb::object name = nb::borrow(borrowed);
      std::optional<std::string_view> key = text_of(name);
      Expr inner = key ? child(place, schema, Keyword::Properties, name) : kUnusual;
      if (inner == kUnusual || (inner == kNothing && !schema.is(Py_False))) {
        return kUnusual;
      }
      spec.entries.push_back({json_quoted(*key), pool_.concat(style_.colon, inner), needed.contains(name)});
    }
    Expr extra = child(place, keywords[Keyword::AdditionalProperties], Keyword::AdditionalProperties);
    if (extra == kUnusual) {
      return kUnusual;
    }
    if (extra != kNothing) {
      spec.others.push_back({style_.any_key, pool_.concat(style_.colon, extra), 0});
    }
    spec.separator = style_.comma;
    spec.ordered = style_.ordered;
    spec.distinct = !style_.ordered;
    pool_.meter.begin_task();
    return enclosed(style_.braces, members(pool_, std::move(spec)), needed.size() == 0);
  }

  Expr enclosed(std::pair<Expr, Expr> pair, Expr content, bool may_be_empty) {
    if (may_be_empty) {
      return pool_.concat(
          pair.first, pool_.concat(pool_.repeat(pool_.concat(content, style_.inside), 0, 1), pair.second));
    }
    return pool_.concat(pair.first, pool_.concat(content, pool_.concat(style_.inside, pair.second)));
  }

  PlainSchema& shared_;
  Pool& pool_;
  const PlainStyle& style_;
  Dialect dialect_;
  nb::handle document_;
  uint64_t scope_;
};

void make_style(PlainStyle* style, const Pool& pool, nb::handle punctuation, nb::handle any_value,
                nb::handle types, bool ordered, uint32_t deepest, nb::tuple glossary) {
  auto part = [&](const char* name) { return expr_from(pool, punctuation.attr(name)); };
  auto pair = [&](const char* name) {
    return std::pair(expr_from(pool, punctuation.attr(name)[0]), expr_from(pool, punctuation.attr(name)[1]));
  };
  std::array<Expr, 7> exprs{};
  for (size_t bit = 0; bit < exprs.size(); ++bit) {
    exprs[bit] = expr_from(pool, types[bit]);
  }
  new (style) PlainStyle{pair("braces"),
                         pair("brackets"),
                         part("inside"),
                         part("colon"),
                         part("comma"),
                         part("quote"),
                         part("character"),
                         part("any_key"),
                         expr_from(pool, any_value),
                         exprs,
                         ordered,
                         deepest,
                         {nb::cast<nb::frozenset>(glossary[0]), nb::cast<nb::dict>(glossary[1]), glossary[2]},
                         pool.size()};
}

void make_schema(PlainSchema* schema, const PlainStyle& style, Pool& pool, nb::dict leaves,
                 uint64_t nesting) {
  if (pool.size() < style.pool_size) {
    throw nb::value_error("the pool must be a copy of the style's");
  }
  new (schema) PlainSchema{style, pool, std::move(leaves), nesting};
}

std::optional<Expr> whole_value(PlainSchema& shared, nb::handle schema, nb::handle dialect) {
  Place outside{};
  Place root{nb::borrow(schema), &outside, "", {}, schema};
  Expr expr = Walk(shared, dialect, nb::none(), 0).value(root);
  return expr == kUnusual ? std::nullopt : std::optional(expr);
}

Expr value_of_term(PlainSchema& shared, nb::object term, nb::handle document, uint32_t depth) {
  nb::object scope = term.attr("scope");
  nb::object resource = scope.attr("resource").attr("raw");
  Place place{
      term.attr("raw"), nullptr, nullptr, {}, resource, nb::cast<uint64_t>(term.attr("depth")), depth, term};
  return Walk(shared, scope.attr("dialect"), document, reinterpret_cast<uintptr_t>(scope.ptr())).value(place);
}

}  // namespace

void bind_plain_schema(nb::module_& module) {
  nb::class_<PlainStyle>(module, "PlainStyle").def("__init__", make_style);
  nb::class_<PlainSchema>(module, "PlainSchema")
      .def("__init__", make_schema, nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
      .def("whole_value", whole_value)
      .def("value", value_of_term)
      .def_ro("names", &PlainSchema::names);
}

}  // namespace grammarkit
