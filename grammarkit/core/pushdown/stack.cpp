#include "pushdown/stack.hpp"

#include "base/recycler.hpp"

namespace grammarkit {

Stack::Stack(const Pool& pool, Expr top_expr, StackRef below_stack, StackRef other_stack)
    : top(top_expr), below(std::move(below_stack)), other(std::move(other_stack)) {
  const Node& node = pool[top];
  INVARIANT(!node.pending && !node.is_dead());
  shortest = plus(node.shortest, shortest_of(below.get()));
  first = node.first;
  first_token = node.first_token;
  print = print_of(top, below.get(), other.get());
  height = std::max((below ? below->height : 0) + !is_link(), other ? other->height : 0);
  if (node.nullable && below) {
    first |= below->first;
    first_token |= below->first_token;
  }
  if (other) {
    shortest = std::min(shortest, other->shortest);
    first |= other->first;
    first_token |= other->first_token;
  }
}

Fingerprint Stack::print_of(Expr top, const Stack* below, const Stack* other) {
  Fingerprint print = (below ? below->print : Fingerprint()).with(0).with(top).with(0);
  print += other ? other->print : Fingerprint();
  return print;
}

Stack::~Stack() {
  release_link(std::move(below));
  release_link(std::move(other));
}

StackRef Stepper::read(const StackRef& stack, std::string_view text) {
  if (is_unmoved(*stack, text)) {
    return stack;
  }
  begin(stack);
  for (char character : text) {
    auto byte = static_cast<uint8_t>(character);
    if (!(reads_alone(byte) ? advance_alone(byte) : advance(byte))) {
      break;
    }
  }
  INVARIANT(threads_.empty() || text.empty() || stack->first.has(static_cast<uint8_t>(text[0])));
  return end();
}

StackRef Stepper::read(const StackRef& stack, Symbol symbol) {
  begin(stack);
  advance(symbol);
  INVARIANT(threads_.empty() || stack->may_start(symbol));
  return end();
}

StackRef Stepper::either(StackRef left, StackRef right) {
  if (!left || !right) {
    return left ? left : right;
  }
  return make_recycled<Stack>(pool_, kEmpty, std::move(left), std::move(right));
}

void Stepper::begin(const StackRef& stack) {
  threads_.clear();
  threads_.push_back(stack->other ? Thread{kEmpty, stack} : Thread{stack->top, stack->below});
}

StackRef Stepper::end() {
  StackRef stack;
  for (Thread& thread : threads_) {
    bool is_alone = threads_.size() == 1;
    stack = is_alone ? push(thread.head, std::move(thread.below))
                     : make_recycled<Stack>(pool_, thread.head, std::move(thread.below), std::move(stack));
  }
  threads_.clear();
  return stack;
}

bool Stepper::advance(Symbol symbol) {
  ++reads_;
  derived_.clear();
  popped_.clear();
  auto pop = [&](const Stack* stack) {
    if (stack && stack->may_start(symbol) && std::exchange(stack->visited, reads_) != reads_) {
      popped_.push_back(stack);
    }
  };
  for (Thread& thread : threads_) {
    if (pool_[thread.head].nullable) {
      pop(thread.below.get());
    }
    if (Expr next = derive(pool_, thread.head, symbol)) {
      derived_.push_back({next, std::move(thread.below)});
    }
  }
  while (!popped_.empty()) {
    const Stack* stack = popped_.back();
    popped_.pop_back();
    pool_.meter.spend(1);
    if (Expr next = derive(pool_, stack->top, symbol)) {
      derived_.push_back({next, stack->below});
    }
    if (pool_[stack->top].nullable) {
      pop(stack->below.get());
    }
    pop(stack->other.get());
  }
  threads_.clear();
  settle();
  return !threads_.empty();
}

// Whether the text only goes round the last loop, and none of it could be read by what lies below instead.
bool Stepper::is_unmoved(const Stack& stack, std::string_view text) const {
  if (stack.top != loop_.head || stack.other) {
    return false;
  }
  ByteSet staying = loop_.bytes;
  if (pool_[stack.top].nullable && stack.below) {
    staying &= ~stack.below->first;
  }
  return std::ranges::all_of(text, [&](char byte) { return staying.has(static_cast<uint8_t>(byte)); });
}

// The usual case: one reading, and only its head can take the byte. There is nothing to pop or to merge.
bool Stepper::reads_alone(uint8_t byte) const {
  if (threads_.size() != 1) {
    return false;
  }
  const Thread& thread = threads_[0];
  return !pool_[thread.head].nullable || !thread.below || !thread.below->first.has(byte);
}

bool Stepper::advance_alone(uint8_t byte) {
  Thread& thread = threads_[0];
  if (thread.head == loop_.head && loop_.bytes.has(byte)) {
    return true;
  }
  Expr next = derive(pool_, thread.head, byte);
  if (next == thread.head && pool_[next].kind() == Kind::Lexeme) {
    loop_ = {next, byte_class(pool_, next, byte) | (next == loop_.head ? loop_.bytes : ByteSet())};
  } else if (next == kNothing) {
    threads_.clear();
  } else if (has_parts(next)) {
    derived_.clear();
    derived_.push_back({next, std::move(thread.below)});
    threads_.clear();
    settle();
  } else {
    thread.head = next;
  }
  return !threads_.empty();
}

// Takes the derived threads apart, largest expression first. Parts are smaller than their whole, so all the
// threads with one head have arrived by the time that it is their turn, and are merged once.
void Stepper::settle() {
  std::ranges::make_heap(derived_, {}, &Thread::head);
  auto take_largest = [&] {
    std::ranges::pop_heap(derived_, {}, &Thread::head);
    Thread thread = std::move(derived_.back());
    derived_.pop_back();
    return thread;
  };
  while (!derived_.empty()) {
    pool_.limits().enforce(Limit::Threads, derived_.size() + threads_.size());
    Thread thread = take_largest();
    if (!derived_.empty() && derived_.front().head == thread.head) {
      merging_.assign(1, thread.below);
      while (!derived_.empty() && derived_.front().head == thread.head) {
        merging_.push_back(take_largest().below);
      }
      thread.below = unite(merging_);
    }
    split_up(std::move(thread));
  }
}

// A literal's derivatives exist already, and so do the options of a choice that nothing has entered.
bool Stepper::has_parts(Expr head) const {
  const Node& node = pool_[head];
  return node.kind() == Kind::Concat ? pool_[node.concat().left].kind() != Kind::Bytes
                                     : node.kind() == Kind::Alt && pool_.is_derived(head);
}

void Stepper::split_up(Thread thread) {
  const Node& node = pool_[thread.head];
  auto enqueue = [&](Expr head, StackRef below) {
    pool_.meter.spend(1);
    derived_.push_back({head, std::move(below)});
    std::ranges::push_heap(derived_, {}, &Thread::head);
  };
  if (!has_parts(thread.head)) {
    INVARIANT(threads_.empty() || thread.head < threads_.back().head);
    threads_.push_back(std::move(thread));
  } else if (node.kind() == Kind::Concat) {
    enqueue(node.concat().left, push(node.concat().right, std::move(thread.below)));
  } else {
    for (uint32_t index = 0; index < node.alt().count; ++index) {
      enqueue(pool_.option(node.alt(), index), thread.below);
    }
  }
}

StackRef Stepper::push(Expr expr, StackRef below) {
  // x* x* is x*. Without this, `e ::= atom ("+" e)*` grows by a frame with each operator.
  if (below && (expr == kEmpty || (pool_[expr].is_star() && below->top == expr && !below->other))) {
    return below;
  }
  return make_recycled<Stack>(pool_, expr, std::move(below), nullptr);
}

// A union is a chain of links with `kEmpty` on top. It is kept flat and free of equal members, or a loop that
// two readings share would make it longer with every byte. The lowest members come last, and links that exist
// are used again. So where each union has one member more than an earlier one, as after each of n marks that
// may or may not open something, they have n links between them and not n².
StackRef Stepper::unite(std::vector<StackRef>& stacks) {
  ++reads_;
  links_.clear();
  size_t members = 0;
  for (size_t index = 0; index < stacks.size(); ++index) {
    StackRef stack = std::move(stacks[index]);
    pool_.meter.spend(1);
    if (stack && std::exchange(stack->visited, reads_) == reads_) {
      continue;
    }
    if (stack && stack->is_link()) {
      stacks.push_back(stack->below);
      stacks.push_back(stack->other);
      links_.push_back(std::move(stack));
    } else {
      stacks[members++] = std::move(stack);
    }
  }
  stacks.resize(members);
  auto identity = [](const StackRef& stack) {
    using Identity = std::tuple<uint32_t, uint64_t, uint64_t>;
    return stack ? Identity{stack->height, stack->print.first, stack->print.second} : Identity{};
  };
  std::ranges::sort(stacks, {}, identity);
  stacks.erase(std::ranges::unique(stacks, {}, identity).begin(), stacks.end());
  pool_.limits().enforce(Limit::Threads, stacks.size());
  if (!stacks[0] && stacks.size() > 1) {
    std::swap(stacks[0], stacks[1]);  // a chain cannot end in null
  }
  auto print_of = [](const StackRef& link) { return link->print.first; };
  std::ranges::sort(links_, {}, print_of);
  StackRef united = std::move(stacks[0]);
  for (StackRef& member : std::span(stacks).subspan(1)) {
    Fingerprint print = Stack::print_of(kEmpty, member.get(), united.get());
    auto known = std::ranges::lower_bound(links_, print.first, {}, print_of);
    united = known != links_.end() && (*known)->print == print
                 ? *known
                 : make_recycled<Stack>(pool_, kEmpty, std::move(member), std::move(united));
  }
  stacks.clear();
  links_.clear();
  return united;
}

// The most preferred of the bytes that the stack's shortest readings start with.
uint8_t Stepper::next_byte(const Stack& stack) {
  ++reads_;
  ByteSet bytes;
  auto pop = [&](const Stack* next) {
    if (next && next->shortest == stack.shortest && std::exchange(next->visited, reads_) != reads_) {
      popped_.push_back(next);
    }
  };
  popped_.clear();
  pop(&stack);
  while (!popped_.empty()) {
    const Stack* frame = popped_.back();
    popped_.pop_back();
    pool_.meter.spend(1);
    if (pool_[frame->top].nullable) {
      pop(frame->below.get());
    } else if (own_shortest(*frame) == stack.shortest) {
      bytes.add(grammarkit::next_byte(pool_, frame->top));
    }
    pop(frame->other.get());
  }
  return preferred_byte(bytes);
}

Length Stepper::own_shortest(const Stack& frame) const {
  return plus(pool_[frame.top].shortest, shortest_of(frame.below.get()));
}

bool Stepper::append_shortest(StackRef stack, size_t most, Text& text) {
  while (stack && !stack->can_end() && text.size() <= most) {
    // The order of alternatives is an accident of what was derived first, so ties go by the text.
    bool own_is_shortest = own_shortest(*stack) == stack->shortest;
    bool other_is_shortest = stack->other && stack->other->shortest == stack->shortest;
    if (own_is_shortest && other_is_shortest && !stack->first_token) {
      uint8_t best = next_byte(*stack);
      text.push_back(best);
      stack = read(stack, best);
    } else if (other_is_shortest) {
      stack = StackRef(stack->other);
    } else {
      grammarkit::append_shortest(pool_, stack->top, most, text);
      stack = StackRef(stack->below);
    }
  }
  return text.size() <= most;
}

}  // namespace grammarkit
