#include "expressions/value_search.hpp"

#include <deque>
#include <queue>

#include "expressions/derive.hpp"
#include "expressions/shortest.hpp"

namespace grammarkit {
namespace {

class Search {
 public:
  Search(Pool& pool, const std::function<bool(const Example&)>& take) : pool_(pool), take_(take) {}

  // After the shortest text has been turned down.
  std::optional<Example> run(Expr rest, const ValueReader& reader, Example shortest) {
    seen_.insert(key_of(shortest.value), true);
    texts_.push_back(std::move(shortest.text));
    follow({0, 0, rest, reader});
    while (!queue_.empty()) {
      Task task = queue_.top();
      queue_.pop();
      pool_.meter.spend(4);
      if (task.action == Action::Branch) {
        branch(task);
      } else if (task.action == Action::Try) {
        if (std::optional<Example> found = try_byte(task)) {
          return found;
        }
      } else if (++respellings_[task.tier] <= kMostInARow[task.tier]) {
        Fork fork = forks_[task.fork];
        fork.text = task.text;
        step(fork, task.byte);
        follow(std::move(fork));
      }
    }
    return std::nullopt;
  }

 private:
  // How promising a text is to follow: one with a new value; a number spelt anew; any other respelling.
  enum Tier : uint8_t { kNewValue, kSameNumber, kSameValue };
  static constexpr std::array<uint64_t, 3> kMostInARow = {kUnbounded, 128, 16};

  // A place in a text, where another byte could come.
  struct Fork {
    size_t text;
    size_t offset;
    Expr rest;
    ValueReader reader;
    ByteSet untried{};
  };

  enum class Action : uint8_t {
    Try,     // the `byte`, and the shortest text after it
    Branch,  // takes one of the untried bytes, to be tried. A wide class is not derived all at once.
    Follow,  // the `text` that trying the byte gave
  };
  struct Task {
    Tier tier;
    Action action;
    uint8_t byte;
    Length length;  // about that of the texts that it leads to
    size_t fork;
    size_t text = 0;

    // Of equals the latest fork comes first, since it keeps the most.
    bool operator<(const Task& other) const {
      return std::tie(other.tier, other.length, other.action, fork, other.byte) <
             std::tie(tier, length, action, other.fork, byte);
    }
  };

  static KeyPair key_of(const Fingerprint& value) { return {value.first | 1, value.second}; }

  void step(Fork& fork, uint8_t byte) {
    fork.reader.read(byte);
    fork.rest = derive(pool_, fork.rest, byte);
    ++fork.offset;
  }

  // The bytes that may come next, less the blanks that lead to nothing that could not come without them.
  ByteSet useful_bytes(const Fork& fork) {
    ByteSet first = pool_[fork.rest].first;
    ByteSet idle;
    (fork.reader.is_in_string() ? ByteSet() : first & kBlanks).for_each([&](uint8_t blank) {
      ByteSet onward = pool_[derive(pool_, fork.rest, blank)].first & ~kBlanks;
      if (!onward.empty() && !onward.meets(~first)) {
        idle.add(blank);
      }
    });
    return first & ~idle;
  }

  void follow(Fork fork) {
    const std::string& text = texts_[fork.text];
    pool_.meter.spend(4 * (text.size() - fork.offset));
    for (bool is_last = false; !is_last;) {
      is_last = fork.offset == text.size();
      auto own = static_cast<uint8_t>(text[fork.offset]);
      fork.untried = is_last ? useful_bytes(fork) : useful_bytes(fork) & ~ByteSet::of(own);
      if (!fork.untried.empty()) {
        queue_.push({kNewValue, Action::Branch, 0, saturate(text.size() + 1), forks_.size()});
        forks_.push_back(fork);
      }
      if (!is_last) {
        step(fork, own);
      }
    }
  }

  void branch(Task task) {
    Fork& fork = forks_[task.fork];
    uint8_t byte = preferred_byte(fork.untried);
    if (Expr next = derive(pool_, fork.rest, byte)) {
      Length length = plus(saturate(fork.offset + 1), pool_[next].shortest);
      queue_.push({kNewValue, Action::Try, byte, length, task.fork});
      task.length = plus(task.length, length > task.length);  // the other bytes may be no better
    }
    fork.untried &= ~ByteSet::of(byte);
    if (!fork.untried.empty()) {
      queue_.push(task);
    }
  }

  std::optional<Example> try_byte(const Task& task) {
    Fork next = forks_[task.fork];
    std::string text = texts_[next.text].substr(0, next.offset) + static_cast<char>(task.byte);
    step(next, task.byte);
    std::shared_ptr<const std::string> ending = shortest_text(pool_, next.rest);
    Example example{std::move(text) + *ending, next.reader.value_with(*ending)};
    pool_.meter.spend(example.text.size());
    Tier tier = next.reader.is_in_bare_word() ? kSameNumber : kSameValue;
    if (seen_.insert(key_of(example.value), true)) {
      if (take_(example)) {
        return example;
      }
      tier = kNewValue;
      respellings_ = {};
    }
    queue_.push(
        {tier, Action::Follow, task.byte, saturate(example.text.size() + 1), task.fork, texts_.size()});
    texts_.push_back(std::move(example.text));
    return std::nullopt;
  }

  Pool& pool_;
  const std::function<bool(const Example&)>& take_;
  std::vector<std::string> texts_;
  std::deque<Fork> forks_;
  std::priority_queue<Task> queue_;
  FlatMap<KeyPair, bool> seen_;
  std::array<uint64_t, 3> respellings_{};  // by tier: followed since the last new value
};

}  // namespace

std::shared_ptr<const std::string> shortest_text(Pool& pool, Expr expr) {
  if (std::optional<uint32_t> known = pool.recall(expr, kShortestTextTopic)) {
    return pool.texts.shared(*known);
  }
  Text symbols;
  append_shortest(pool, expr, kEndless, symbols);
  auto text = std::make_shared<const std::string>(symbols.begin(), symbols.end());
  pool.charge(2 * sizeof(std::string) + text->size());
  pool.remember(expr, kShortestTextTopic, pool.texts.add(text));
  return text;
}

std::optional<Example> find_value(Pool& pool, Expr rest, const ValueReader& reader,
                                  const std::function<bool(const Example&)>& take) {
  Descent descent(pool.meter);
  std::string text = *shortest_text(pool, rest);
  pool.meter.spend(text.size() / 4);
  Fingerprint value = reader.value_with(text);
  Example shortest{std::move(text), value};
  return take(shortest) ? shortest : Search(pool, take).run(rest, reader, std::move(shortest));
}

const std::vector<Example>& examples(Pool& pool, Expr expr, uint64_t count) {
  Topic<uint32_t> topic = examples_topic(static_cast<uint32_t>(std::bit_width(count)));
  if (std::optional<uint32_t> known = pool.recall(expr, topic)) {
    return pool.examples[*known];
  }
  auto found = std::make_shared<std::vector<Example>>();
  find_value(pool, expr, {}, [&](const Example& example) {
    pool.charge(sizeof(Example) + example.text.size());
    found->push_back(example);
    return std::bit_width(found->size()) > std::bit_width(count);
  });
  return pool.examples[pool.remember(expr, topic, pool.examples.add(std::move(found)))];
}

}  // namespace grammarkit
