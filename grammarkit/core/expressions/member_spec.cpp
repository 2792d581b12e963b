#include "expressions/member_spec.hpp"

#include <cstring>
#include <stdexcept>

#include "expressions/except.hpp"
#include "expressions/shortest.hpp"
#include "expressions/words.hpp"

namespace grammarkit {
namespace {

Fingerprint fingerprint(const Pool& pool, const MemberSpec& spec) {
  Fingerprint print = pool[spec.separator].print.with(spec.low).with(spec.high);
  print = print.with(uint64_t{spec.marks} * 4 + spec.ordered * 2u + spec.distinct);
  print = print.with(spec.entries.size()).with(spec.others.size());
  for (const MemberSpec::Entry& entry : spec.entries) {
    print = print.with(entry.key).with(pool[entry.tail].print).with(entry.required + 2u * entry.repeats);
  }
  for (const MemberSpec::Other& other : spec.others) {
    print = print.with(pool[other.key].print).with(pool[other.tail].print).with(other.marks);
    print = other.wider ? print.with(*other.wider) : print;
  }
  for (const MemberSpec::Layer& layer : spec.condition) {
    print = print.with(layer.entry).with(layer.states.size());
    for (auto [if_absent, if_present] : layer.states) {
      print = print.with(static_cast<uint32_t>(if_absent)).with(static_cast<uint32_t>(if_present));
    }
  }
  return print;
}

void index_entries(MemberSpec& spec) {
  spec.required.clear();
  spec.repeating.clear();
  spec.by_key.clear();
  spec.first = {};
  for (uint32_t number = 0; number < spec.entries.size(); ++number) {
    spec.first.add(static_cast<uint8_t>(spec.entries[number].key[0]));
    if (spec.entries[number].required) {
      spec.required.push_back(number);
    }
    if (spec.entries[number].repeats) {
      spec.repeating.push_back(number);
    }
    if (!spec.ordered) {
      spec.by_key.push_back(number);
    }
  }
  std::ranges::sort(spec.by_key, {}, [&](uint32_t number) { return std::pair(spec.key(number), number); });
}

void measure_others(Pool& pool, MemberSpec& spec) {
  std::vector<std::string> keys;
  for (const MemberSpec::Entry& entry : spec.entries) {
    keys.push_back(entry.key);
  }
  spec.declared = words(pool, std::move(keys));
  spec.spares.clear();
  spec.spares_by_key.clear();
  for (uint32_t kind = 0; kind < spec.others.size(); ++kind) {
    spec.first |= pool[spec.others[kind].key].first;
    if (!spec.distinct || spec.low <= 1 || spec.marks != 0) {
      continue;
    }
    for (std::string& key :
         shortest_texts(pool, except(pool, spec.others[kind].key, spec.declared), spec.low)) {
      spec.spares_by_key.push_back(static_cast<uint32_t>(spec.entries.size() + spec.spares.size()));
      spec.spares.push_back({std::move(key), kind});
    }
  }
  std::ranges::sort(spec.spares_by_key, {}, [&](uint32_t number) { return spec.key(number); });
  std::vector<std::string> spare_keys;
  for (uint32_t number : spec.spares_by_key) {
    spare_keys.emplace_back(spec.key(number));
  }
  spec.spare_keys = spare_keys.empty() ? kNothing : words(pool, std::move(spare_keys));
}

void count_entry(const MemberSpec& spec, Progress& progress) {
  if (spec.high != kUnbounded || (spec.low > 1 && progress.count < spec.low)) {
    ++progress.count;
  }
}

}  // namespace

std::vector<Expr> MemberSpec::parts() const {
  std::vector<Expr> all{separator};
  for (const Entry& entry : entries) {
    all.push_back(entry.tail);
  }
  for (const Other& other : others) {
    all.insert(all.end(), {other.key, other.tail});
  }
  return all;
}

void check_spec(const Pool& pool, const MemberSpec& spec) {
  auto require = [](bool holds, const char* message) {
    if (!holds) {
      throw std::invalid_argument(message);
    }
  };
  for (const MemberSpec::Entry& entry : spec.entries) {
    require(!entry.key.empty(), "a key cannot be empty");
    require(!entry.repeats || !spec.ordered, "only an entry of a list in any order can repeat");
  }
  for (const MemberSpec::Other& other : spec.others) {
    require(pool[other.key].regular && !pool[other.key].nullable,
            "undeclared keys are regular and not empty");
    require(!other.wider || (*other.wider < spec.others.size() && !spec.others[*other.wider].wider &&
                             spec.low <= 1 && spec.marks == 0),
            "a wider kind has none itself, and keys are not counted");
  }
  for (size_t depth = 0; depth < spec.condition.size(); ++depth) {
    const MemberSpec::Layer& layer = spec.condition[depth];
    require(layer.entry < spec.entries.size() && !layer.states.empty(), "a layer needs a key and a state");
    for (auto [if_absent, if_present] : layer.states) {
      require(depth + 1 == spec.condition.size() ||
                  std::max(if_absent, if_present) < std::ssize(spec.condition[depth + 1].states),
              "a layer leads to a state that the next one lacks");
    }
  }
}

void prepare_spec(Pool& pool, MemberSpec& spec) {
  spec.print = fingerprint(pool, spec);
  for (const MemberSpec::Layer& layer : spec.condition) {
    spec.entries[layer.entry].conditional = true;
  }
  index_entries(spec);
  if (!spec.others.empty()) {
    measure_others(pool, spec);
  }
}

uint32_t Progress::count_taken(uint32_t from, uint32_t to) const {
  uint32_t total = 0;
  while (from < to) {
    if (uint64_t bits = 0; from % 8 == 0 && to - from >= 64) {
      std::memcpy(&bits, &taken[from / 8], sizeof(bits));
      total += static_cast<uint32_t>(std::popcount(bits));
      from += 64;
    } else {
      total += has(from++);
    }
  }
  return total;
}

Progress no_progress(const MemberSpec& spec) {
  Progress start{.missing_marks = spec.marks, .used = spec.declared};
  if (!spec.ordered || !spec.condition.empty() || !spec.spares.empty()) {
    start.taken.resize((spec.entries.size() + spec.spares.size() + 7) / 8);
  }
  return start;
}

Progress with_entry(const MemberSpec& spec, Progress progress, uint32_t entry) {
  count_entry(spec, progress);
  if (spec.ordered) {
    progress.next = entry + 1;
  }
  if (!spec.ordered || spec.entries[entry].conditional) {
    progress.take(entry);
  }
  return progress;
}

Progress with_other(const MemberSpec& spec, Progress progress, uint32_t kind) {
  count_entry(spec, progress);
  if (spec.ordered) {
    progress.next = static_cast<uint32_t>(spec.entries.size());
  }
  progress.missing_marks &= ~spec.others[kind].marks;
  return progress;
}

Progress with_key(Pool& pool, const MemberSpec& spec, Progress progress, std::string_view key) {
  progress.used = with_text(pool, progress.used, key);
  for (uint32_t spare : spec.spares_with(key)) {
    progress.take(spare);
  }
  return progress;
}

}  // namespace grammarkit
