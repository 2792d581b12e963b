// Finds nodes by their fingerprints.
#pragma once

#include "base/containers.hpp"
#include "expressions/node.hpp"

namespace grammarkit {

// Open addressing. A slot has 32 bits of the fingerprint, so a search seldom reads a node that it does not
// want.
class NodeTable {
 public:
  // `kNothing` if there is none.
  Expr find(const Fingerprint& print, const StableVector<Node>& nodes) const {
    auto tag = static_cast<uint32_t>(print.first);
    for (size_t index = tag & mask();; index = (index + 1) & mask()) {
      const Slot& slot = slots_[index];
      if (slot.expr == kNothing || (slot.tag == tag && nodes[slot.expr].print == print)) {
        return slot.expr;
      }
    }
  }

  // For a fingerprint that is not there.
  void insert(const Fingerprint& print, Expr expr) {
    put({static_cast<uint32_t>(print.first), expr});
    if (++size_ * 2 > slots_.size()) {
      reserve(grown(slots_.size()) / 2);
    }
  }

  // `capacity` is a power of two.
  void reserve(size_t capacity) {
    if (capacity * 2 > slots_.size()) {
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(capacity * 2))) {
        slot.expr == kNothing ? void() : put(slot);
      }
    }
  }
  size_t memory_bytes() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    uint32_t tag = 0;
    Expr expr = kNothing;
  };

  size_t mask() const { return slots_.size() - 1; }
  void put(const Slot& slot) {
    size_t index = slot.tag & mask();
    while (slots_[index].expr != kNothing) {
      index = (index + 1) & mask();
    }
    slots_[index] = slot;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);  // a power of two, at most half full
  size_t size_ = 0;
};

}  // namespace grammarkit
