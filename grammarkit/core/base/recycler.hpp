// An allocator for the small objects that each step makes. An output frees hundreds of them at once, which
// leaves `malloc` a long list to sort during some later step.
#pragma once

#include <memory>
#include <utility>

#include "base/invariant.hpp"

namespace grammarkit {

template <typename Item>
class Recycler {
 public:
  using value_type = Item;

  Recycler() = default;
  template <typename Other>
  Recycler(const Recycler<Other>&) {}
  bool operator==(const Recycler&) const = default;

  // Both are for one item at a time.
  Item* allocate(size_t) {
    Spares& spares = spares_;
    if (!spares.first) {
      return static_cast<Item*>(::operator new(sizeof(Item)));
    }
    ++spares.room;
    Block* block = std::exchange(spares.first, spares.first->next);
    for (size_t line = 0; spares.first && line < sizeof(Item); line += 64) {
      __builtin_prefetch(reinterpret_cast<char*>(spares.first) + line, 1);  // for the next step
    }
    return reinterpret_cast<Item*>(block);
  }
  void deallocate(Item* item, size_t) {
    Spares& spares = spares_;
    if (spares.room == 0) {
      return ::operator delete(item);
    }
    --spares.room;
    spares.first = new (item) Block{spares.first};
  }

 private:
  struct Block {
    Block* next;
  };
  struct Spares {
    ~Spares() {
      while (first) {
        ::operator delete(std::exchange(first, first->next));
      }
      room = 0;
    }
    Block* first = nullptr;
    size_t room = kValidates ? 0 : 4096;  // the sanitizers have to see each object go
  };
  static inline thread_local Spares spares_;
};

template <typename Item, typename... Arguments>
std::shared_ptr<Item> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<Item>(Recycler<Item>(), std::forward<Arguments>(arguments)...);
}

}  // namespace grammarkit
