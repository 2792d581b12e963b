#include "expressions/prefix_tree.hpp"

#include "expressions/utf8.hpp"

namespace grammarkit {
namespace {

// In whole characters, since a vocabulary may be able to write only those.
size_t shared_length(std::string_view left, std::string_view right) {
  auto length = static_cast<size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  while (length > 0 && length < left.size() && (static_cast<uint8_t>(left[length]) & 0xC0) == 0x80) {
    --length;
  }
  return length;
}

// The texts come in ascending order. So only the forks along the last one can still gain an option, and the
// others have already become expressions.
class Trie {
 public:
  Trie(Pool& pool, const Shortcuts& shortcuts) : pool_(pool), shortcuts_(shortcuts) {
    for (const auto& [letters, expr] : shortcuts) {
      if (!letters.empty()) {
        first_bytes_.add(static_cast<uint8_t>(letters[0]));
        lengths_.push_back(letters.size());
      }
    }
    sort_distinct(lengths_);
  }

  void add(std::string_view text, Expr tail) {
    size_t shared = shared_length(last_, text);
    close_beyond(shared);
    last_ = text;
    path_[text.size()].options.push_back(tail);
    size_t longest = lengths_.empty() ? 0 : lengths_.back();
    for (size_t start = shared - std::min(shared, longest); start < text.size(); ++start) {
      if (first_bytes_.has(static_cast<uint8_t>(text[start]))) {
        add_shortcuts(start, shared);
      }
    }
  }

  Expr finish() {
    close_beyond(0);
    return pool_.alt(path_[0].options);
  }

 private:
  struct Fork {
    std::vector<Expr> options;
    std::vector<std::pair<size_t, Expr>> arrivals;  // the shortcuts that end here, and where each starts
  };

  // Those that end within the `shared` bytes came with an earlier text.
  void add_shortcuts(size_t start, size_t shared) {
    pool_.meter.spend(lengths_.size());
    for (size_t length : lengths_) {
      if (start + length <= shared || start + length > last_.size()) {
        continue;
      }
      if (auto found = shortcuts_.find(last_.substr(start, length)); found != shortcuts_.end()) {
        path_.try_emplace(start);
        path_[start + length].arrivals.emplace_back(start, found->second);
      }
    }
  }

  void close_beyond(size_t depth) {
    path_.try_emplace(depth);
    while (path_.rbegin()->first > depth) {
      auto closed = path_.extract(std::prev(path_.end()));
      Expr rest = pool_.alt(closed.mapped().options);
      for (auto [start, shortcut] : closed.mapped().arrivals) {
        path_[start].options.push_back(pool_.concat(shortcut, rest));
      }
      auto& [start, parent] = *path_.rbegin();
      parent.options.push_back(pool_.concat(literal(pool_, last_.substr(start, closed.key() - start)), rest));
    }
  }

  Pool& pool_;
  const Shortcuts& shortcuts_;
  ByteSet first_bytes_;
  std::vector<size_t> lengths_;
  std::string_view last_;
  std::map<size_t, Fork> path_;  // by the bytes of `last_` that lead there
};

}  // namespace

Expr prefix_tree(Pool& pool, std::vector<std::pair<std::string, Expr>> options, const Shortcuts& shortcuts) {
  std::ranges::sort(options);
  Trie trie(pool, shortcuts);
  for (const auto& [text, tail] : options) {
    trie.add(text, tail);
  }
  return trie.finish();
}

}  // namespace grammarkit
