// Containers for the per-token path, where the standard ones allocate too often.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "base/fingerprint.hpp"
#include "base/invariant.hpp"

namespace grammarkit {

// Makes a set of a vector: ascending, and without repeats.
template <typename Item>
void sort_distinct(std::vector<Item>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

struct KeyPair {
  uint64_t first = 0;
  uint64_t second = 0;
  bool operator==(const KeyPair&) const = default;
};

inline uint64_t hash_key(uint64_t key) { return fold_product(key, 0x9E3779B97F4A7C15); }
inline uint64_t hash_key(const KeyPair& key) { return hash_key(hash_key(key.first) ^ key.second); }

// The next size of a hash table. A small one grows seldom, and a large one by little, since a step waits for
// it.
inline size_t grown(size_t slots) { return slots * (slots < (1 << 14) ? 4 : 2); }

// A hash map with open addressing and no erasure. The all-zero key marks a free slot and is never stored.
template <typename Key, typename Value>
class FlatMap {
 public:
  // The pointer lasts until the next insertion.
  const Value* find(const Key& key) const {
    const Slot& slot = slots_[place(key)];
    return slot.key == key ? &slot.value : nullptr;
  }

  // Returns false, changing nothing, if the key is present.
  bool insert(const Key& key, const Value& value) {
    Slot& slot = slots_[place(key)];
    if (slot.key == key) {
      return false;
    }
    slot = {key, value};
    ++size_;
    if (size_ * 2 > slots_.size()) {
      resize(grown(slots_.size()));
    }
    return true;
  }

  // `capacity` is a power of two.
  void reserve(size_t capacity) {
    if (capacity * 2 > slots_.size()) {
      resize(capacity * 2);
    }
  }

  void clear() {
    if (size_ == 0) {
      return;
    }
    slots_.assign(std::max(kFirstCapacity, std::bit_ceil(size_ * 2)), Slot{});  // room for as many again
    size_ = 0;
  }
  size_t memory_bytes() const { return slots_.size() * sizeof(Slot); }

 private:
  struct Slot {
    Key key{};
    Value value{};
  };
  static constexpr size_t kFirstCapacity = 32;

  size_t place(const Key& key) const {
    INVARIANT(key != Key{});
    size_t mask = slots_.size() - 1;
    size_t index = hash_key(key) & mask;
    while (slots_[index].key != key && slots_[index].key != Key{}) {
      index = (index + 1) & mask;
    }
    return index;
  }

  void resize(size_t slots) {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots));
    for (const Slot& slot : old) {
      if (slot.key != Key{}) {
        slots_[place(slot.key)] = slot;
      }
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kFirstCapacity);  // a power of two, at most half full
  size_t size_ = 0;
};

// A sequence that only grows, and whose items never move: a reference survives later additions.
template <typename Item>
class StableVector {
 public:
  StableVector() = default;
  StableVector(const StableVector& other)
      : starts_(other.starts_), shared_(other.shared_), size_(other.size_) {
    starts_.resize(starts_.size() - other.own_.size());
    for (const Chunk& chunk : other.own_) {
      add_chunk();
      own_.back().assign(chunk.begin(), chunk.end());
    }
  }
  StableVector(StableVector&&) = default;
  StableVector& operator=(const StableVector&) = delete;

  void push_back(const Item& item) {
    if (size_ % kChunk == 0) {
      add_chunk();
    }
    own_.back().push_back(item);
    ++size_;
  }
  Item& operator[](size_t index) { return starts_[index / kChunk][index % kChunk]; }
  const Item& operator[](size_t index) const { return starts_[index / kChunk][index % kChunk]; }
  size_t size() const { return size_; }

  // Once. The items so far will never change, so copies need not have their own.
  void share() {
    INVARIANT(!shared_);
    auto end = own_.begin() + static_cast<ptrdiff_t>(size_ / kChunk);
    shared_ = std::make_shared<std::vector<Chunk>>(std::move_iterator(own_.begin()), std::move_iterator(end));
    own_.erase(own_.begin(), end);
  }

 private:
  using Chunk = std::vector<Item>;
  static constexpr size_t kChunk = 128;
  void add_chunk() {
    own_.emplace_back().reserve(kChunk);
    starts_.push_back(own_.back().data());
  }

  std::vector<Item*> starts_;  // of the shared chunks, and then of the others
  std::shared_ptr<const std::vector<Chunk>> shared_;
  std::vector<Chunk> own_;
  size_t size_ = 0;
};

}  // namespace grammarkit
