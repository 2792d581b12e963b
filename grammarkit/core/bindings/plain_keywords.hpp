// The keywords of one JSON Schema, as far as the short path of plain_schema.cpp knows them.
#pragma once

#include "bindings/module.hpp"

namespace grammarkit {

// Those of one type are neighbours. `Format` to `MultipleOf` hold scalars.
enum class Keyword : uint8_t {
  Ref,
  AllOf,
  AnyOf,
  OneOf,
  Type,
  Enum,
  Const,
  Properties,
  Required,
  AdditionalProperties,
  Items,
  MinItems,
  MaxItems,
  UniqueItems,
  AdditionalItems,
  Format,
  Pattern,
  MinLength,
  MaxLength,
  Minimum,
  Maximum,
  ExclusiveMinimum,
  ExclusiveMaximum,
  MultipleOf,
};
constexpr size_t kKeywords = static_cast<size_t>(Keyword::MultipleOf) + 1;

const char* name_of(Keyword keyword);

// A bit for each JSON type.
enum Types : uint8_t {
  kNull = 1,
  kBoolean = 2,
  kInteger = 4,
  kNumber = 8,
  kString = 16,
  kArray = 32,
  kObject = 64,
  kAllTypes = 127 - kInteger,
};

// What the package says of the words in a schema.
struct Glossary {
  nb::object annotations;  // a set of the keywords that constrain nothing
  nb::object formats;      // by name: whether a format that is enforced needs no warning
  nb::object is_harmless;  // whether a word that is no keyword needs none either
};

struct Dialect {
  nb::object keywords;
  nb::object id_keyword;
  bool is_legacy;
};

class PlainKeywords {
 public:
  // `is_top` is for the root and for what a reference leads to.
  PlainKeywords(nb::handle schema, const Glossary& glossary, const Dialect& dialect, bool is_top);

  nb::handle operator[](Keyword keyword) const { return values_[static_cast<size_t>(keyword)]; }
  bool has_any(Keyword first, Keyword last) const { return (present_ & bits(first, last)) != 0; }
  bool has_only(Keyword first, Keyword last) const { return (present_ & ~bits(first, last)) == 0; }
  // Whether it holds more for scalars than lengths.
  bool is_leaf() const;
  // Equal exactly for leaves with the same types and keywords. Empty if a value is out of the ordinary.
  std::string leaf_key() const;

  uint8_t types = kAllTypes;  // never both `kInteger` and `kNumber`
  bool is_known = true;       // there is no other keyword, `type` is sound, and nothing is huge
  bool may_warn = false;      // the package has to look for warnings

 private:
  static uint32_t bits(Keyword first, Keyword last) {
    return (2u << static_cast<uint32_t>(last)) - (1u << static_cast<uint32_t>(first));
  }
  void read_types();
  void read_format(const Glossary& glossary);

  std::array<nb::object, kKeywords> values_;
  uint32_t present_ = 0;
};

// Of a `str` that has a UTF-8 form.
std::optional<std::string_view> text_of(nb::handle value);
// As `json.dumps(ensure_ascii=False)` writes it.
std::string json_quoted(std::string_view text);
// Null if the dict lacks the key.
inline nb::handle item_of(nb::handle dict, nb::handle key) { return PyDict_GetItem(dict.ptr(), key.ptr()); }

}  // namespace grammarkit
