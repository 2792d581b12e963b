// What an `OpenItem` node knows beside its expression; items.hpp has the reasoning. A step may make a
// thousand, so a pool holds them by value, and freeing an arena does not take a call for each.
#pragma once

#include "expressions/node.hpp"
#include "expressions/value_reader.hpp"

namespace grammarkit {

class Opening;

struct OpenItem {
  std::string_view finisher() const { return std::string_view(*source).substr(offset); }

  std::shared_ptr<const Opening> opening;
  ValueReader reader{};
  // The finisher is the end of this text. Where any value will do there is none, and any text of the item is.
  std::shared_ptr<const std::string> source{};
  size_t offset = 0;
  Length owed = 0;  // the bytes that the set needs after the finisher
};

}  // namespace grammarkit
