// The pushdown automaton: where a text stands in a grammar, and how one more symbol moves it.
//
// A derivative says all that may follow, but a recursive grammar has endlessly many. So each one is cut up:
// of `Concat(a, b)`, b goes on a stack and only a is derived further.
//
// An ambiguous text has several readings. Those with the same expression on top have the same future until
// it ends, so they become one, over the union of their stacks: a graph-structured stack, as in Tomita's GLR
// parser. With  r ::= "x" | "(" r ")" | "(" r "]"  the text "((" has four readings, and n brackets have 2^n:
//
//          ,- ")" -.   ,- ")" -.
//     r --+         +-+         +-- the end
//          `- "]" -'   `- "]" -'
//
// But each bracket adds only a few frames, and reading a symbol visits each frame at most once. That keeps
// the work polynomial for any grammar without left recursion.
#pragma once

#include <memory>

#include "base/links.hpp"
#include "expressions/derive.hpp"
#include "expressions/shortest.hpp"

namespace grammarkit {

struct Stack;
using StackRef = std::shared_ptr<const Stack>;

// The texts of `top` followed by those of `below`, together with those of `other`. A null `below` is the end
// of the output. Stacks never change, so forks and history share them. No `top` is dead or pending, so every
// reading can be finished.
struct Stack {
  Stack(const Pool& pool, Expr top_expr, StackRef below_stack, StackRef other_stack);
  ~Stack();

  static Fingerprint print_of(Expr top, const Stack* below, const Stack* other);

  KeyPair key() const { return {print.first | 1, print.second}; }
  bool is_link() const { return top == kEmpty && other; }
  bool can_end() const { return shortest == 0; }
  bool may_start(Symbol symbol) const { return symbol < kFirstToken ? first.has(symbol) : first_token; }

  Expr top;
  Length shortest;
  StackRef below;
  StackRef other;
  ByteSet first;  // holds every byte that can be read next
  bool first_token;
  uint32_t height;  // the frames of its deepest reading
  Fingerprint print;
  mutable uint64_t visited = 0;  // the last read that came by; guarded by the arena's mutex
};

inline Length shortest_of(const Stack* stack) { return stack ? stack->shortest : 0; }

class Stepper {
 public:
  explicit Stepper(Pool& pool) : pool_(pool) {}

  // Each returns null if the grammar does not allow it.
  StackRef read(const StackRef& stack, std::string_view text);
  StackRef read(const StackRef& stack, Symbol symbol);

  // Either may be null.
  StackRef either(StackRef left, StackRef right);

  // As for an expression. `stack` may be null.
  bool append_shortest(StackRef stack, size_t most, Text& text);

 private:
  // One reading: the expression that is being derived, and the stack that follows it.
  struct Thread {
    Expr head;
    StackRef below;
  };

  // A lexeme, such as the inside of a string or free text, and bytes that leave it as it is.
  struct Loop {
    Expr head = kNothing;
    ByteSet bytes;
  };

  void begin(const StackRef& stack);
  bool advance(Symbol symbol);
  bool is_unmoved(const Stack& stack, std::string_view text) const;
  bool reads_alone(uint8_t byte) const;
  bool advance_alone(uint8_t byte);
  void settle();
  bool has_parts(Expr head) const;
  void split_up(Thread thread);
  StackRef end();
  StackRef push(Expr expr, StackRef below);
  StackRef unite(std::vector<StackRef>& stacks);
  uint8_t next_byte(const Stack& stack);
  Length own_shortest(const Stack& frame) const;  // without its `other`

  Pool& pool_;
  uint64_t reads_ = 0;
  Loop loop_;                    // the last that was met
  std::vector<Thread> threads_;  // their heads are distinct, and descend
  std::vector<Thread> derived_;
  std::vector<const Stack*> popped_;
  std::vector<StackRef> merging_;
  std::vector<StackRef> links_;
};

}  // namespace grammarkit
