#include "masks/mask.hpp"

#include "masks/pieces.hpp"

namespace grammarkit {

void Mask::write(MaskRow row) const {
  // Starting from a copy of the first bitmap saves one pass over the row.
  bool has_base = !parts.empty() && parts.front().is_bitmap;
  assign(row, has_base ? parts.front().data : std::span<const uint32_t>());
  for (const TokenView& part : parts.subspan(has_base)) {
    part.add_to(row);
  }
}

std::vector<Contribution> Walker::contributions(const StackRef& stack, Detail detail) {
  walk_stack(inputs(), *memo_, stack, detail);
  return memo_->contributions;
}

const Mask& Walker::mask(const StackRef& stack) {
  constexpr uint32_t kUsesBeforeFlattening = 128;  // by then, adding the parts has cost more than a new row
  KeyPair key = stack->key();
  if (Mask* const* known = memo_->masks.find(key)) {
    if (++(*known)->uses == kUsesBeforeFlattening) {
      flatten(**known);
    }
    return **known;
  }
  Mask gathered = gather(stack);
  Mask* stored = std::construct_at(memo_->allocate<Mask>(arena_.pool, 1).data(), gathered);
  memo_->masks.insert(key, stored);
  return *stored;
}

// Joins a bitmap with all that is added to it. The old parts stay, since other threads may be writing them.
void Walker::flatten(Mask& mask) {
  if (mask.parts.size() > 1 && mask.parts.front().is_bitmap) {
    MaskRow row = memo_->allocate<uint32_t>(arena_.pool, mask_words(index_.size()));
    mask.write(row);
    TokenView whole{row, true};
    mask.parts = memo_->store<TokenView>(arena_.pool, {&whole, 1});
  }
}

Mask Walker::gather(const StackRef& stack) {
  // Such lists are joined, so that writing them reads one stretch of memory.
  constexpr size_t kShortList = 16;
  walk_stack(inputs(), *memo_, stack, Detail::Plain);
  std::vector<TokenId>& ids = memo_->ids;
  std::vector<TokenView>& parts = memo_->parts;
  ids.clear();
  parts.clear();
  Length worst = 0;
  bool has_doubts = false;
  bool has_suspects = false;
  std::vector<TokenId> refused;
  for (const Contribution& contribution : memo_->contributions) {
    for (const Piece& piece : contribution.pieces) {
      if (piece.is_doubtful) {
        has_doubts = true;
        has_suspects |= piece.is_suspect;
        continue;
      }
      worst = std::max(worst, plus(piece.worst, shortest_of(contribution.below())));
      if (piece.tokens.is_bitmap || piece.tokens.data.size() > kShortList) {
        parts.push_back(piece.tokens);
      } else {
        ids.insert(ids.end(), piece.tokens.data.begin(), piece.tokens.data.end());
      }
    }
  }
  for (TokenId id :
       has_doubts ? doubtful_tokens(memo_->contributions, index_.size()) : std::vector<TokenId>()) {
    if (StackRef next = arena_.read_token(stack, index_, id)) {
      ids.push_back(id);
      worst = std::max(worst, next->shortest);
    } else if (has_suspects) {
      refused.push_back(id);
    }
  }
  parts.resize(distinct_views(parts).size());
  parts.push_back({memo_->store<TokenId>(arena_.pool, ids)});
  if (!refused.empty()) {
    MaskRow row = memo_->allocate<uint32_t>(arena_.pool, mask_words(index_.size()));
    Mask{parts}.write(row);
    std::ranges::for_each(refused, [&](TokenId id) { forbid(row, id); });
    parts.assign(1, {row, true});
  }
  return {memo_->store<TokenView>(arena_.pool, parts), worst};
}

}  // namespace grammarkit
