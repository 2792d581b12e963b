// Which tokens a stack allows.
//
// Take the stack  [rest of a string]  ["}"]  ["," ...]  and the token  "},  among all others. The string's
// cached `Split` allows some 120,000 tokens that stay inside it, as one bitmap, and hands on a frontier: the
// rests of the few hundred tokens that close the quote and go on, here  },  . The second frame follows its
// "}" in that frontier. That allows the tokens that end there, and leaves a smaller frontier that holds  ,
// for the third frame. The walk stops when no rest is left, and it never looks at a rest that the frame
// cannot start.
//
// Each step is `advance(expression, frontier)`, which is remembered. So the work is bounded by the pairs that
// exist, not by the ways to reach them, and a place in the grammar that comes round again costs a look-up.
#pragma once

#include <list>
#include <memory_resource>

#include "masks/split.hpp"
#include "pushdown/stack.hpp"

namespace grammarkit {

// What a frame of the stack contributes to a mask.
struct Contribution {
  const Stack* below() const { return frame->below.get(); }

  std::span<const Piece> pieces;
  const Stack* frame;
  bool is_first;  // the tokens start in this frame
};

// A plain walk merges its small pieces, which makes masks quick to write. The token budget needs them apart.
enum class Detail : uint8_t { Plain, Detailed };

struct Mask;
struct ParseMemo;
using SpotSet = FlatMap<uint64_t, bool>;

// The advances and masks of one arena. They point into one cache, but do not keep it alive.
struct WalkMemo {
  WalkMemo(Pool& pool, const std::shared_ptr<MaskCache>& mask_cache) : cache(mask_cache), shared(pool) {
    advances.reserve(kUsualOutput);
    masks.reserve(kUsualOutput / 4);
  }
  size_t memory_bytes() const {
    return advances.memory_bytes() + masks.memory_bytes() + shared.memory_bytes() + stored_bytes;
  }

  // Each counts against the pool's limits.
  template <typename Item>
  std::span<Item> allocate(Pool& pool, size_t count) {
    pool.meter.spend(count / 8);
    stored_bytes += count * sizeof(Item);
    pool.limits().enforce(Limit::ArenaBytes, stored_bytes);
    return {count == 0 ? nullptr : std::pmr::polymorphic_allocator<Item>(&storage).allocate(count), count};
  }
  template <typename Item>
  std::span<const Item> store(Pool& pool, std::span<const Item> items) {
    std::span<Item> stored = allocate<Item>(pool, items.size());
    std::ranges::uninitialized_copy(items, stored);
    return stored;
  }

  std::weak_ptr<MaskCache> cache;
  SharedDfa shared;
  FlatMap<KeyPair, const Advance*> advances;
  FlatMap<KeyPair, Mask*> masks;                // by the fingerprint of the stack
  std::pmr::monotonic_buffer_resource storage;  // the advances and masks, and what they view
  size_t stored_bytes = 0;
  bool has_loose_texts = false;  // They are those of the whole grammar, so no other can use its advances.
  std::vector<std::shared_ptr<ParseMemo>> parses;
  std::list<SpotSet> spot_sets;
  FlatMap<KeyPair, SpotSet*> spots_of_lists;  // by the fingerprint of a list of items

  std::vector<Contribution> contributions;  // of the last walk

  // Scratch space. The `open_` vectors hold the results that are being put together, innermost last.
  std::vector<Piece> open_pieces;
  std::vector<Frontier> open_leaving;
  std::vector<TokenId> ids;
  std::vector<TokenView> parts;
  std::vector<std::tuple<const Stack*, Frontier, bool>> worklist;
  FlatMap<KeyPair, bool> visited;
};

// Sets `memo.contributions`.
void walk_stack(const MaskInputs& inputs, WalkMemo& memo, const StackRef& stack, Detail detail);
// One step of a plain walk.
Advance plain_advance(const MaskInputs& inputs, WalkMemo& memo, Expr expr, Frontier frontier, Exit exit);

}  // namespace grammarkit
