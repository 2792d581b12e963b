#include "expressions/copy.hpp"

#include <stdexcept>

#include "expressions/derive.hpp"
#include "expressions/dfa.hpp"
#include "expressions/except.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/multiples.hpp"
#include "expressions/parse.hpp"
#include "expressions/stretches.hpp"
#include "expressions/words.hpp"

namespace grammarkit {
namespace {

// The texts that a vocabulary can write one character at a time.
class Alphabet {
 public:
  Alphabet(const std::vector<std::string>& characters, const Limits& limits) : pool_(limits) {
    std::vector<std::string> longer;
    for (const std::string& character : characters) {
      if (character.size() == 1) {
        single_bytes.add(static_cast<uint8_t>(character[0]));
      } else {
        longer.push_back(character);
      }
    }
    has_long_characters = !longer.empty();
    texts_ = pool_.repeat(pool_.alt(pool_.byte_set(single_bytes), words(pool_, longer)), 0, kUnbounded);
  }

  bool can_write(std::string_view text) { return matches(pool_, texts_, text); }

  // The writable texts of a regular expression in another pool.
  std::shared_ptr<const Dfa> writable(const Pool& source, Expr regular) {
    return intersection(pool_, copy_into(pool_, source, regular), texts_);
  }

  ByteSet single_bytes;
  bool has_long_characters;

 private:
  Pool pool_;
  Expr texts_;
};

class Copier {
 public:
  Copier(Pool& target, const Pool& source, const Narrowing* narrowing)
      : target_(target), source_(source), narrowing_(narrowing), copies_(source.size(), kNothing) {
    if (narrowing && narrowing->alphabet) {
      alphabet_.emplace(*narrowing->alphabet, target.limits());
    }
  }

  Expr copy(Expr root) {
    std::vector<Expr> reached = reach(root);
    rebuild(reached, copies_, &Copier::copy_node);
    if (!names_a_stop_) {
      return copies_[root];
    }
    stopped_.resize(copies_.size());
    rebuild(reached, stopped_, &Copier::stopped_node);
    return target_.alt(copies_[root], stopped_[root]);
  }

  Expr copy_of(Expr part) { return copies_[part] != kNothing ? copies_[part] : twin(part); }

 private:
  // The node that the target already has for a regular one, whose fingerprint is the same in every pool.
  Expr twin(Expr expr) {
    return !narrowing_ && source_[expr].regular ? target_.find(source_[expr].print) : kNothing;
  }

  void rebuild(const std::vector<Expr>& reached, std::vector<Expr>& results, Expr (Copier::*make)(Expr)) {
    for (Expr expr : reached) {
      results[expr] = (this->*make)(expr);
    }
    for (Expr expr : reached) {
      if (source_[expr].kind() == Kind::Call) {
        target_.define(results[expr], results[source_.body(source_[expr].call())]);
      }
    }
  }

  Expr alt_of(Expr choice, const std::vector<Expr>& results) {
    std::vector<Expr> options = source_.children(choice);
    for (Expr& option : options) {
      option = results[option];
    }
    return target_.alt(options);
  }

  // Ascending, so that children come first.
  std::vector<Expr> reach(Expr root) {
    std::vector<bool> seen(source_.size());
    std::vector<Expr> reached{root};
    seen[root] = true;
    for (size_t next = 0; next < reached.size(); ++next) {
      for (Expr child : source_.children(reached[next])) {
        if (!seen[child]) {
          seen[child] = true;
          if ((copies_[child] = twin(child)) == kNothing) {
            reached.push_back(child);
          }
        }
      }
    }
    std::ranges::sort(reached);
    return reached;
  }

  Expr copy_node(Expr expr) {
    const Node& node = source_[expr];
    switch (node.kind()) {
      case Kind::Nothing:
      case Kind::Empty:
        return expr;
      case Kind::Bytes:
        return target_.byte_set(alphabet_ ? node.first & alphabet_->single_bytes : node.first);
      case Kind::Concat:
        return target_.concat(copies_[node.concat().left], copies_[node.concat().right]);
      case Kind::Alt:
        return alt_of(expr, copies_);
      case Kind::Repeat:
        return target_.repeat(copies_[node.repeat().item], node.repeat().low, node.repeat().high);
      case Kind::Call:
        return target_.rule();
      case Kind::Token:
        return narrowing_ ? narrowed_token(node.token(), false)
                          : target_.token(source_.token_classes.shared(node.token().token_class));
      case Kind::Character:
        if (alphabet_ && alphabet_->has_long_characters) {
          return dfa_start(target_, alphabet_->writable(source_, expr));
        }
        [[fallthrough]];
      case Kind::Lexeme:
        return target_.wrap(node.kind(), copies_[node.wrapper().inside]);
      case Kind::Words:
        return copy_words(node.words());
      case Kind::Dfa:
        return copy_dfa(node.dfa());
      case Kind::Except:
        return except(target_, copies_[node.except().whole], copies_[node.except().removed]);
      case Kind::Multiples:
        if (alphabet_ && !alphabet_->can_write("0123456789.")) {
          return dfa_start(target_, alphabet_->writable(source_, expr));
        }
        return multiples(target_, source_.decimals[node.multiples().decimals]);
      case Kind::Stretches:
        return copy_stretches(
            target_, source_, node.stretches(),
            alphabet_ ? std::function([&](std::string_view text) { return alphabet_->can_write(text); })
                      : nullptr);
      case Kind::Members:
        return copy_members(*source_.member_states[node.members().state].spec);
      case Kind::Parse:
        return copy_parser(node.parse());
      case Kind::Items:
        return copy_items(*source_.item_states[node.items().state].spec);
      case Kind::OpenKey:
      case Kind::OpenItem:
      case Kind::Unknown:
        throw std::invalid_argument("a derived expression cannot be included");
    }
    UNREACHABLE();
  }

  Expr stopped_node(Expr expr) {
    const Node& node = source_[expr];
    switch (node.kind()) {
      case Kind::Concat: {
        const auto& [left, right] = node.concat();
        return target_.alt(target_.concat(copies_[left], stopped_[right]),
                           source_[right].nullable ? stopped_[left] : kNothing);
      }
      case Kind::Alt:
        return alt_of(expr, stopped_);
      case Kind::Repeat: {
        const auto& [item, low, high] = node.repeat();
        return target_.concat(target_.repeat(copies_[item], count_down(low), count_down(high)),
                              stopped_[item]);
      }
      case Kind::Call:
        return target_.rule();
      case Kind::Token:
        return narrowed_token(node.token(), true);
      case Kind::Nothing:
      case Kind::Empty:
      case Kind::Bytes:
      case Kind::Lexeme:
      case Kind::Character:
      case Kind::Words:
      case Kind::Dfa:
      case Kind::Except:
      case Kind::Multiples:
      case Kind::Stretches:
      case Kind::Members:
      case Kind::OpenKey:
      case Kind::Items:
      case Kind::OpenItem:
      case Kind::Parse:
      case Kind::Unknown:
        return kNothing;
    }
    UNREACHABLE();
  }

  // The ids of a label that are stop ids, or those that are not.
  Expr narrowed_token(const Node::Token& token, bool stops) {
    const std::string& label = source_.token_classes[token.token_class].label;
    auto found = narrowing_->tokens.find(label);
    if (found == narrowing_->tokens.end()) {
      return kNothing;
    }
    std::vector<TokenId> ids = found->second;
    auto is_unwanted = [&](TokenId id) {
      return std::ranges::binary_search(narrowing_->stop_ids, id) != stops;
    };
    names_a_stop_ |= std::erase_if(ids, is_unwanted) > 0;
    if (ids.empty()) {
      return kNothing;
    }
    return target_.token(
        std::make_shared<TokenClass>(TokenClass{(stops ? "$" : "") + label, TokenSet({{ids}})}));
  }

  Expr copy_words(const Node::Words& range) {
    std::vector<std::string> texts;
    for (uint64_t index = range.low; index < range.high; ++index) {
      std::string_view text = source_.word_lists[range.list].items[index].text.substr(range.depth);
      if (!alphabet_ || alphabet_->can_write(text)) {
        texts.emplace_back(text);
      }
    }
    return words(target_, std::move(texts));
  }

  Expr copy_dfa(const Node::Dfa& start) {
    const std::shared_ptr<const Dfa>& dfa = source_.dfas.shared(start.number);
    if (!alphabet_) {
      return dfa_state(target_, target_.dfas.add(dfa), start.state, start.low, start.high);
    }
    Pool scratch(target_.limits());
    Expr unbounded = dfa_state(scratch, scratch.dfas.add(dfa), start.state, 0, kUnbounded);
    Expr narrowed = dfa_start(target_, alphabet_->writable(scratch, unbounded));
    if (!dfa->unit) {
      return narrowed;
    }
    return limit_length(target_, narrowed, dfa_start(target_, dfa->unit), start.low, start.high);
  }

  Expr copy_parser(const Node::Parse& start) {
    if (source_.parse_stacks.cells[start.cell].below != 0 || start.mode != 0) {
      throw std::invalid_argument("a derived expression cannot be included");
    }
    const Parser& parser = source_.parsers[start.parser];
    std::vector<Expr> lexemes;
    for (Expr lexeme : parser.lexemes) {
      lexemes.push_back(copies_[lexeme]);
    }
    return parser_start(target_, parser.table, std::move(lexemes), parser.costs);
  }

  Expr copy_members(MemberSpec spec) {
    spec.separator = copies_[spec.separator];
    for (MemberSpec::Entry& entry : spec.entries) {
      entry.tail = !alphabet_ || alphabet_->can_write(entry.key) ? copies_[entry.tail] : kNothing;
    }
    for (MemberSpec::Other& other : spec.others) {
      other.key = copies_[other.key];
      other.tail = copies_[other.tail];
    }
    return members(target_, std::move(spec));
  }

  Expr copy_items(ItemSpec spec) {
    spec.separator = copies_[spec.separator];
    for (ItemSpec::Stage& stage : spec.stages) {
      for (ItemSpec::Move& move : stage.moves) {
        move.item = copies_[move.item];
      }
    }
    return items(target_, std::move(spec));
  }

  Pool& target_;
  const Pool& source_;
  const Narrowing* narrowing_;
  std::optional<Alphabet> alphabet_;
  // By index in the source: its texts that hold no stop id, and those that hold one as their last symbol.
  std::vector<Expr> copies_;
  std::vector<Expr> stopped_;
  bool names_a_stop_ = false;
};

}  // namespace

Expr copy_into(Pool& target, const Pool& source, Expr root, const Narrowing* narrowing) {
  return Copier(target, source, narrowing).copy(root);
}

void copy_with_parts(Pool& target, const Pool& source, std::span<Expr> exprs) {
  Copier copier(target, source, nullptr);
  copier.copy(exprs.front());
  for (Expr& expr : exprs) {
    expr = copier.copy_of(expr);
  }
}

}  // namespace grammarkit
