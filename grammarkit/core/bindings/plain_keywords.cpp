#include "bindings/plain_keywords.hpp"

namespace grammarkit {
namespace {

// In the order of `Keyword`, and of the bits of `Types`.
constexpr std::array<std::string_view, kKeywords> kKeywordNames = {"$ref",
                                                                   "allOf",
                                                                   "anyOf",
                                                                   "oneOf",
                                                                   "type",
                                                                   "enum",
                                                                   "const",
                                                                   "properties",
                                                                   "required",
                                                                   "additionalProperties",
                                                                   "items",
                                                                   "minItems",
                                                                   "maxItems",
                                                                   "uniqueItems",
                                                                   "additionalItems",
                                                                   "format",
                                                                   "pattern",
                                                                   "minLength",
                                                                   "maxLength",
                                                                   "minimum",
                                                                   "maximum",
                                                                   "exclusiveMinimum",
                                                                   "exclusiveMaximum",
                                                                   "multipleOf"};
constexpr std::array<std::string_view, 7> kTypeNames = {"null",   "boolean", "integer", "number",
                                                        "string", "array",   "object"};

// The size of `names` if the value is not among them.
size_t index_in(std::span<const std::string_view> names, nb::handle value) {
  return static_cast<size_t>(std::ranges::find(names, text_of(value).value_or("")) - names.begin());
}

bool is_in(nb::handle set, nb::handle word) { return PySet_Contains(set.ptr(), word.ptr()) == 1; }

template <typename Number>
void append_tagged(std::string& key, char tag, Number number) {
  key += tag;
  key.append(std::bit_cast<std::array<char, sizeof(Number)>>(number).data(), sizeof(Number));
}

// The general path builds these in calls that let other threads run.
bool is_huge(nb::handle value) {
  constexpr size_t kMostItems = 20'000;
  return (PyList_Check(value.ptr()) || PyDict_Check(value.ptr())) && nb::len(value) > kMostItems;
}

}  // namespace

const char* name_of(Keyword keyword) { return kKeywordNames[static_cast<size_t>(keyword)].data(); }

PlainKeywords::PlainKeywords(nb::handle schema, const Glossary& glossary, const Dialect& dialect,
                             bool is_top) {
  bool has_unknown_words = false;
  for (auto [word, value] : nb::borrow<nb::dict>(schema)) {
    if (!PyUnicode_CheckExact(word.ptr())) {
      is_known = false;
    } else if (!is_in(dialect.keywords, word)) {
      has_unknown_words = true;
      bool may_be_field = PyDict_Check(value.ptr()) && nb::borrow<nb::dict>(value).contains("type");
      may_warn |= may_be_field || !glossary.is_harmless(word).is(Py_True);
    } else if (size_t index = index_in(kKeywordNames, word); index < kKeywords) {
      values_[index] = nb::borrow(value);
      present_ |= 1u << index;
      is_known &= !is_huge(value);
    } else {
      is_known &= is_in(glossary.annotations, word);
    }
  }
  may_warn |= has_unknown_words && present_ == 0 && is_top;
  read_types();
  read_format(glossary);
}

void PlainKeywords::read_types() {
  nb::handle names = (*this)[Keyword::Type];
  if (!names) {
    return;
  }
  unsigned found = 0;
  if (PyList_CheckExact(names.ptr())) {
    for (nb::handle name : nb::borrow<nb::list>(names)) {
      found |= 1u << index_in(kTypeNames, name);
    }
  } else {
    found = 1u << index_in(kTypeNames, names);
    may_warn |= (!(found & kObject) && has_any(Keyword::Properties, Keyword::AdditionalProperties)) ||
                (!(found & kArray) && has_any(Keyword::Items, Keyword::AdditionalItems)) ||
                (!(found & kString) && has_any(Keyword::Pattern, Keyword::MaxLength)) ||
                (!(found & (kInteger | kNumber)) && has_any(Keyword::Minimum, Keyword::MultipleOf));
  }
  is_known &= found != 0 && found < 1u << kTypeNames.size();
  types = static_cast<uint8_t>(found & kNumber ? found & ~unsigned{kInteger} : found);
}

void PlainKeywords::read_format(const Glossary& glossary) {
  nb::handle name = (*this)[Keyword::Format];
  if (!name) {
    return;
  }
  is_known &= PyUnicode_CheckExact(name.ptr());
  nb::handle is_quiet = is_known ? item_of(glossary.formats, name) : nb::handle();
  may_warn |= !is_quiet.is(Py_True);
  if (!is_quiet) {
    values_[static_cast<size_t>(Keyword::Format)].reset();
    present_ &= ~bits(Keyword::Format, Keyword::Format);
  }
}

bool PlainKeywords::is_leaf() const {
  return ((types & kString) && has_any(Keyword::Format, Keyword::Pattern)) ||
         ((types & (kInteger | kNumber)) && has_any(Keyword::Minimum, Keyword::MultipleOf));
}

std::string PlainKeywords::leaf_key() const {
  std::string key(1, static_cast<char>(types));
  for (size_t index = static_cast<size_t>(Keyword::Format); index < kKeywords; ++index) {
    nb::handle value = values_[index];
    int64_t whole = 0;
    if (!value || PyBool_Check(value.ptr())) {
      key += !value ? '-' : value.is(Py_True) ? 't' : 'f';
    } else if (PyFloat_CheckExact(value.ptr())) {
      append_tagged(key, 'd', PyFloat_AsDouble(value.ptr()));
    } else if (PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) {
      append_tagged(key, 'i', whole);
    } else if (std::optional<std::string_view> text = text_of(value)) {
      append_tagged(key, 's', text->size());
      key += *text;
    } else {
      return {};
    }
  }
  return key;
}

std::optional<std::string_view> text_of(nb::handle value) {
  Py_ssize_t size = 0;
  const char* data =
      PyUnicode_CheckExact(value.ptr()) ? PyUnicode_AsUTF8AndSize(value.ptr(), &size) : nullptr;
  if (!data) {
    PyErr_Clear();
    return std::nullopt;
  }
  return std::string_view(data, static_cast<size_t>(size));
}

std::string json_quoted(std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view kLetters = "\"\\bfnrt";
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted;
  quoted.reserve(text.size() + 2);
  quoted += '"';
  for (char each : text) {
    auto byte = static_cast<uint8_t>(each);
    if (byte >= ' ' && each != '"' && each != '\\') {
      quoted += each;
    } else if (size_t index = kEscaped.find(each); index != std::string_view::npos) {
      quoted += {'\\', kLetters[index]};
    } else {
      quoted += {'\\', 'u', '0', '0', kHex[byte / 16], kHex[byte % 16]};
    }
  }
  quoted += '"';
  return quoted;
}

}  // namespace grammarkit
