#include "masks/advance.hpp"

#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "masks/horizon.hpp"
#include "masks/pieces.hpp"
#include "masks/regroup.hpp"

namespace grammarkit {

Advance Walk::advance(Expr expr, Frontier frontier, Exit exit) {
  const Node& node = pool_[expr];
  if (expr == kEmpty || node.is_dead() ||
      (!frontier.is_root() && !inputs_.cache.meets(frontier, node.first))) {
    return {};
  }
  bool lacks_runs = is_beside_runs_ && frontier.is_root();
  bool is_common = pool_.is_common(expr) && !is_detailed_ && !lacks_runs;
  if (const Advance* known = is_common ? inputs_.cache.advance(common_key(expr, frontier, exit)) : nullptr) {
    return *known;
  }
  KeyPair key{frontier.key(),
              uint64_t{expr} * 16 + static_cast<uint64_t>(exit) * 4 + lacks_runs * 2u + is_detailed_};
  if (const Advance* const* known = memo_.advances.find(key)) {
    return **known;
  }
  Descent descent(pool_.meter);
  size_t first_piece = memo_.open_pieces.size();
  size_t first_leaving = memo_.open_leaving.size();
  add_node(expr, frontier, exit);
  Advance result{close_pieces(first_piece), close_leaving(first_leaving)};
  memo_.advances.insert(key, memo_.store<Advance>(pool_, {&result, 1}).data());
  if (is_common && !memo_.has_loose_texts) {
    inputs_.cache.keep_advance(common_key(expr, frontier, exit), result);
  }
  return result;
}

Fingerprint Walk::common_key(Expr expr, Frontier frontier, Exit exit) const {
  return pool_.common_print(expr).with(frontier.key()).with(static_cast<uint64_t>(exit));
}

void Walk::add_node(Expr expr, Frontier frontier, Exit exit) {
  const Node& node = pool_[expr];
  switch (node.kind()) {
    case Kind::Nothing:
    case Kind::Empty:
      return;
    case Kind::Bytes:
      return is_one_byte(expr) ? add_byte(node.first.least(), kEmpty, frontier, exit)
                               : add_lexeme(expr, frontier, exit);
    case Kind::Concat: {
      const auto& [left, right] = node.concat();
      add_sequence(left, right, frontier, exit);
      return pool_[left].nullable ? add_node_once(right, frontier, exit) : void();
    }
    case Kind::Alt:
      pool_.meter.spend(node.alt().count);
      for (uint32_t index = 0; index < node.alt().count; ++index) {
        add_node_once(pool_.option(node.alt(), index), frontier, exit);
      }
      return;
    case Kind::Repeat:
      return add_rounds(expr, frontier, exit);
    case Kind::Call:
      return add_node_once(pool_.body(node.call()), frontier, exit);
    case Kind::Token:
      return frontier.is_root() ? add_piece({pool_.token_classes[node.token().token_class].ids.view()})
                                : void();
    case Kind::Lexeme:
      return add_lexeme(node.wrapper().inside, frontier, exit);
    case Kind::Character:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
      return add_lexeme(expr, frontier, exit);
    case Kind::Words:
      return add_words(expr, frontier, exit);
    case Kind::Members:
      return add_node(next_entry(pool_, expr), frontier, exit);
    case Kind::OpenKey:
      return add_open_key(expr, frontier, exit);
    case Kind::Items:
      return pool_.item_states[node.items().state].is_stand_in()
                 ? add_unknown(node, frontier)
                 : add_node(next_item(pool_, expr), frontier, exit);
    case Kind::OpenItem:
      return add_open_item(expr, frontier, exit);
    case Kind::Parse:
      return add_steps(node.parse(), frontier, exit);
    case Kind::Unknown:
      return add_unknown(node, frontier);
  }
}

// Through the memo, since other nodes may share this one.
void Walk::add_node_once(Expr expr, Frontier frontier, Exit exit) {
  if (is_one_byte(expr)) {
    return add_byte(pool_[expr].first.least(), kEmpty, frontier, exit);
  }
  Advance part = advance(expr, frontier, exit);
  memo_.open_pieces.insert(memo_.open_pieces.end(), part.pieces.begin(), part.pieces.end());
  memo_.open_leaving.insert(memo_.open_leaving.end(), part.leaving.begin(), part.leaving.end());
}

void Walk::add_byte(uint8_t byte, Expr next, Frontier frontier, Exit exit) {
  if (std::optional<Followed> followed = inputs_.cache.follow(frontier, byte)) {
    add_piece(followed_by({{followed->ended}}, next));
    add_continuation(next, followed->rest, exit);
  }
}

// The tokens that have just left something go on into `next`, or past it.
void Walk::add_continuation(Expr next, Frontier frontier, Exit exit) {
  add_node_once(next, frontier, exit);
  if (pool_[next].nullable) {
    add_leaving(frontier, exit);
  }
}

void Walk::add_sequence(Expr first, Expr second, Frontier frontier, Exit exit) {
  if (is_one_byte(first)) {
    return add_byte(pool_[first].first.least(), second, frontier, exit);
  }
  Advance head = advance(first, frontier, exit_before(second, exit));
  for (const Piece& piece : head.pieces) {
    add_piece(followed_by(piece, second));
  }
  for (Frontier leaving : head.leaving) {
    add_continuation(second, leaving, exit);
  }
}

void Walk::add_rounds(Expr loop, Frontier frontier, Exit exit) {
  const auto& [item, low, high] = pool_[loop].repeat();
  Runs runs = runs_of(pool_, loop, inputs_.index.longest());
  if (runs.run == kNothing) {
    return add_sequence(item, pool_.repeat(item, count_down(low), count_down(high)), frontier, exit);
  }
  if (runs.is_ambiguous) {
    // Following all readings would take the cube of a token's length. But they add few tokens to the run's,
    // and those are among the few that the grammar could take at all, so they are left in doubt.
    memo_.has_loose_texts = true;
    if (Expr loose = loose_texts(pool_, inputs_.root); loose != runs.run) {
      add_piece({.tokens = split_lexeme(loose, frontier, Exit::None, Leaving::IfNeeded).first.tokens,
                 .is_doubtful = true});
    }
    return add_leaving(add_split(runs.run, frontier, exit, Leaving::IfNeeded), exit);
  }
  // After a run comes no other.
  Expr other_round = pool_.concat(runs.others, pool_.repeat(item, 0, kUnbounded));
  Expr after_run = pool_.alt(kEmpty, other_round);
  const Split& found = add_split(runs.run, frontier, exit_before(after_run, exit), Leaving::IfNeeded);
  for (Frontier leaving : found.leaving) {
    add_continuation(after_run, leaving, exit);
  }
  add_node_once(other_round, found.unsettled, exit);
}

std::pair<Piece, const Split&> Walk::split_lexeme(Expr lexeme, Frontier frontier, Exit exit,
                                                  Leaving leaving) {
  Expr nearby = lexeme;
  Length hidden = 0;  // by how much the true state's texts can be longer than those of the shared one
  if (has_sparse_exclusions(pool_, lexeme)) {
    const auto& [whole, removed] = pool_[lexeme].except();
    nearby = drop_distant_exclusions(inputs_, lexeme, frontier);
    // Going up through the ways to finish, a stride at a time, one is soon longer than any exclusion.
    hidden = plus(pool_[removed].longest, pool_[whole].stride);
  }
  Expr shared = clamp_counters(pool_, nearby, inputs_.index.longest(), Clamp::Both);
  const Split& found = split(inputs_, shared, frontier, exit,
                             is_beside_runs_ && frontier.is_root() ? Leaving::BesideRuns : leaving);
  Length worst = plus(found.worst, hidden);
  if (found.worst > 0 && shared != nearby) {
    worst = plus(worst, hidden_by_clamping(pool_, nearby, inputs_.index.longest()));
  }
  return {
      {.tokens = found.inside.view(), .worst = worst, .is_split = true, .head = lexeme, .frontier = frontier},
      found};
}

const Split& Walk::add_split(Expr lexeme, Frontier frontier, Exit exit, Leaving leaving) {
  auto [piece, found] = split_lexeme(lexeme, frontier, exit, leaving);
  add_piece(piece);
  return found;
}

void Walk::add_lexeme(Expr lexeme, Frontier frontier, Exit exit) {
  const Node& node = pool_[lexeme];
  if (!node.counted || !multiplies_counts(pool_, lexeme)) {
    return add_leaving(add_split(lexeme, frontier, exit, is_detailed_ ? Leaving::Always : Leaving::IfNeeded),
                       exit);
  }
  std::vector<Expr> parts = pool_.children(lexeme);
  for (Expr& part : parts) {
    part = is_one_byte(part) ? part : pool_.wrap(Kind::Lexeme, part);
  }
  add_node(node.kind() == Kind::Alt ? pool_.alt(parts) : pool_.concat(parts[0], parts[1]), frontier, exit);
}

std::span<const Frontier> Walk::close_leaving(size_t first) {
  std::span open = std::span(memo_.open_leaving).subspan(first);
  std::ranges::sort(open, {}, &Frontier::key);
  std::span stored = memo_.store<Frontier>(pool_, {open.begin(), std::ranges::unique(open).begin()});
  memo_.open_leaving.resize(first);
  return stored;
}

std::span<const Piece> Walk::close_pieces(size_t first) {
  std::span open = std::span(memo_.open_pieces).subspan(first);
  if (open.size() > 1) {
    open =
        without_repeats(pool_, is_detailed_ ? open : with_lists_merged(inputs_, memo_, open), is_detailed_);
  }
  std::span stored = memo_.store<Piece>(pool_, open);
  memo_.open_pieces.resize(first);
  return stored;
}

}  // namespace grammarkit
