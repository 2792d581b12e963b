// Carries derived expressions from one arena of a grammar over to another.
#pragma once

#include <unordered_map>

#include "expressions/pool.hpp"

namespace grammarkit {

// Both pools grew from the same frozen one, so what that held has the same numbers in both.
class Transplanter {
 public:
  Transplanter(Pool& target, const Pool& source) : target_(target), source_(source) {}

  // Takes time for the derived nodes that the expression reaches and that have not been carried yet.
  Expr carry(Expr root);

 private:
  std::vector<Expr> parts_of(Expr expr) const;
  Expr carried(Expr expr) const { return source_.is_derived(expr) ? exprs_.at(expr) : expr; }
  Expr rebuild(Expr expr);
  Expr rebuild_members(uint32_t state);
  uint32_t rebuild_state(uint32_t state) { return target_[rebuild_members(state)].members().state; }
  uint32_t rebuild_list(uint32_t list);

  Pool& target_;
  const Pool& source_;
  std::unordered_map<Expr, Expr> exprs_;
  std::unordered_map<uint32_t, uint32_t> lists_;
};

}  // namespace grammarkit
