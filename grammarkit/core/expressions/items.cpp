#include "expressions/items.hpp"

#include <stdexcept>

#include "expressions/derive.hpp"
#include "expressions/open_key.hpp"

namespace grammarkit {
namespace {

void check_spec(const ItemSpec& spec) {
  bool is_sound = !spec.stages.empty();
  for (size_t stage = 0; stage < spec.stages.size(); ++stage) {
    for (const ItemSpec::Move& move : spec.stages[stage].moves) {
      is_sound &= move.to >= std::max<size_t>(stage, 1) && move.to < spec.stages.size();
    }
  }
  if (!is_sound) {
    throw std::invalid_argument(
        "a set has stages, and each move leads to its own or a later one, but not to 0");
  }
}

Fingerprint fingerprint(const Pool& pool, const ItemSpec& spec) {
  Fingerprint print = pool[spec.separator].print.with(spec.low).with(spec.high);
  for (const ItemSpec::Stage& stage : spec.stages) {
    print = print.with(stage.moves.size()).with(stage.may_end);
    for (const ItemSpec::Move& move : stage.moves) {
      print = print.with(pool[move.item].print).with(move.to);
    }
  }
  return print;
}

Node items_node(Pool& pool, ItemState state, const Fingerprint& print, bool pending) {
  pool.charge(sizeof(ItemState));
  uint32_t number = pool.item_states.add(std::make_shared<ItemState>(std::move(state)));
  return {Node::Items{number}, {.print = print, .regular = false, .pending = pending}};
}

// The start of a set that can owe nothing needs no plan: any one item completes it.
void set_facts(const Pool& pool, Node& node) {
  const ItemState& state = pool.item_states[node.items().state];
  bool takes_any = state.count == 0 && !state.spec->can_owe();
  node.shortest = length_of_plan(pool, *state.spec, state.plan);
  for (const ItemSpec::Move& move : state.spec->stages[state.stage].moves) {
    node.shortest = std::min(node.shortest, takes_any ? pool[move.item].shortest : kEndless);
    node.first |= pool[move.item].first;
  }
  node.first = node.is_dead() ? ByteSet() : node.first;
}

// What may follow an item that has left this state.
Expr further_items(Pool& pool, ItemState state) {
  Expr end = state.may_end() ? kEmpty : kNothing;
  Expr separator = state.spec->separator;
  return pool.alt(end, pool.concat(separator, items_in(pool, std::move(state))));
}

// Stand-ins make the text of a plan one expression, whatever has been used. So it is spelled only once.
Expr further_items(Pool& pool, const ItemState& state, ItemListRef plan) {
  return further_items(pool, {state.spec, state.stage, state.count, nullptr, std::move(plan)});
}

// The derivative of an open item by a byte of the item itself.
Expr derive_within(Pool& pool, Expr expr, uint8_t byte) {
  const Node::OpenItem& open = pool[expr].open_item();
  Expr rest = derive(pool, open.rest, byte);
  if (rest == kNothing) {
    return kNothing;
  }
  OpenItem item = pool.open_items[open.item];
  bool is_blank = is_idle(item.reader, byte, open.rest, rest);
  item.reader.read(byte);
  bool keeps_finisher = item.source && item.finisher().starts_with(static_cast<char>(byte));
  if (is_blank && !keeps_finisher) {
    return expr;
  }
  item.offset += keeps_finisher;
  if (keeps_finisher && !is_blank && item.finisher().size() > pool[rest].shortest) {
    // A mask counts on the shortest text wherever that will do. So does a set that may end here: if the
    // finisher of `[0,9` stayed that of 90, because 9 is planned as a further item, `]` could not follow.
    Fingerprint value = item.reader.value_with(*shortest_text(pool, rest));
    const ItemState& likely = item.opening->likely();
    keeps_finisher = likely.may_end() ? !!find_item(likely.used, value) : item.opening->is_rival(value);
  }
  if (!keeps_finisher && !find_finisher(pool, rest, item)) {
    return kNothing;
  }
  return open_item(pool, rest, pool.concat(open.text, pool.byte_set(ByteSet::of(byte))), item);
}

}  // namespace

Expr items(Pool& pool, ItemSpec spec) {
  check_spec(spec);
  if (std::max<uint64_t>(spec.low, 1) > spec.high) {
    return kNothing;
  }
  spec.print = fingerprint(pool, spec);
  Fingerprint print = seal(spec.print, Kind::Items);
  if (Expr known = pool.find(print)) {
    return known;
  }
  std::vector<Expr> parts = spec.parts();
  pool.charge(sizeof(ItemSpec) + parts.size() * sizeof(ItemSpec::Stage));
  bool pending = std::ranges::any_of(parts, [&](Expr part) { return pool[part].pending; });
  Node node = items_node(pool, {std::make_shared<ItemSpec>(std::move(spec))}, print, pending);
  if (!pending) {
    work_out_items(pool, node);
  }
  return pool.add(node);
}

bool reads_its_parts(const Pool& pool, const Node& node) {
  return node.kind() == Kind::Items && pool.item_states[node.items().state].spec->can_owe();
}

void work_out_items(Pool& pool, Node& node) {
  if (reads_its_parts(pool, node)) {
    auto state = std::make_shared<ItemState>(pool.item_states[node.items().state]);
    state->plan = make_plan(pool, *state);
    pool.item_states.replace(node.items().state, std::move(state));
  }
  set_facts(pool, node);
}

Expr items_in(Pool& pool, ItemState state) {
  if (!state.plan) {
    return kNothing;
  }
  Fingerprint print = seal(state.print(), Kind::Items);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Node node = items_node(pool, std::move(state), print, false);
  set_facts(pool, node);
  return pool.add(node);
}

Expr next_item(Pool& pool, Expr items) {
  if (std::optional<Expr> known = pool.recall(items, kNextEntryTopic)) {
    return *known;
  }
  const ItemState& state = pool.item_states[pool[items].items().state];
  INVARIANT(!state.is_stand_in());
  Expr options = kNothing;
  for (const ItemSpec::Move& move : state.spec->stages[state.stage].moves) {
    if (pool[move.item].is_dead()) {
      continue;
    }
    OpenItem item{std::make_shared<Opening>(pool, state, move)};
    pool.charge(sizeof(Opening));
    if (state.plan && state.plan->move == move && !item.opening->is_free()) {
      item.source = std::shared_ptr<const std::string>(state.plan, &state.plan->item.text);
      item.owed = item.opening->cost_after(pool, state.plan->item.value);
    } else if (item.opening->is_hopeless() || !find_finisher(pool, move.item, item)) {
      continue;
    }
    options = pool.alt(options, open_item(pool, move.item, kEmpty, item));
  }
  return pool.remember(items, kNextEntryTopic, options);
}

Expr open_item(Pool& pool, Expr rest, Expr text, const OpenItem& item) {
  const ItemState& likely = item.opening->likely();
  Fingerprint print = likely.print().with(pool[rest].print).with(pool[text].print);
  print = seal(item.source ? print.with(item.finisher()) : print, Kind::OpenItem);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Length shortest = item.source ? plus(saturate(item.finisher().size()), item.owed) : pool[rest].shortest;
  ByteSet first = pool[rest].first;
  if (pool[rest].nullable && likely.plan) {
    first |= pool[likely.spec->separator].first;
  }
  pool.charge(sizeof(OpenItem));
  auto number = static_cast<uint32_t>(pool.open_items.size());
  pool.open_items.push_back(item);
  return pool.add(
      {Node::OpenItem{rest, text, number},
       {.print = print, .first = first, .shortest = shortest, .nullable = shortest == 0, .regular = false}});
}

Expr derive_open_item(Pool& pool, Expr expr, uint8_t byte) {
  const Node::OpenItem& open = pool[expr].open_item();
  Expr within = derive_within(pool, expr, byte);
  Expr separator = pool.open_items[open.item].opening->likely().spec->separator;
  bool may_end = pool[open.rest].nullable && pool[separator].first.has(byte);
  return may_end ? pool.alt(within, derive(pool, after_item(pool, expr), byte)) : within;
}

Expr after_item(Pool& pool, Expr open_item) {
  if (std::optional<Expr> known = pool.recall(open_item, kAfterItemTopic)) {
    return *known;
  }
  const Node::OpenItem& open = pool[open_item].open_item();
  const OpenItem& item = pool.open_items[open.item];
  Fingerprint value = item.reader.value_with("");
  ItemState state = item.opening->likely();
  if (find_item(state.used, value)) {
    return pool.remember(open_item, kAfterItemTopic, kNothing);
  }
  state.used = with_item(pool, {key_text(pool, open.text), value}, {}, std::move(state.used));
  state.plan = item.opening->plan_after(pool, value);
  return pool.remember(open_item, kAfterItemTopic, further_items(pool, std::move(state)));
}

Expr likely_after(Pool& pool, const Opening& opening) {
  return further_items(pool, opening.likely(), opening.likely().plan);
}

bool find_finisher(Pool& pool, Expr rest, OpenItem& item) {
  if (item.opening->is_free()) {
    return true;
  }
  std::optional<Example> found = find_value(pool, rest, item.reader, [&](const Example& example) {
    item.owed = item.opening->cost_after(pool, example.value);
    return item.owed != kEndless;
  });
  if (found) {
    item.source = shortest_text(pool, rest);
    item.offset = 0;
    if (*item.source != found->text) {
      pool.charge(sizeof(std::string) + found->text.size());
      item.source = std::make_shared<const std::string>(std::move(found->text));
    }
  }
  return found.has_value();
}

Expr after_finisher(Pool& pool, const OpenItem& item) {
  ItemListRef owed =
      item.owed ? item.opening->plan_after(pool, item.reader.value_with(item.finisher())) : nullptr;
  return further_items(pool, item.opening->likely(), owed);
}

Expr finishing_text(Pool& pool, const Node& node) {
  if (node.kind() == Kind::OpenItem) {
    const OpenItem& item = pool.open_items[node.open_item().item];
    return item.source ? pool.concat(pool.byte_chain(item.finisher()), after_finisher(pool, item))
                       : node.open_item().rest;
  }
  const ItemState& state = pool.item_states[node.items().state];
  if (!state.plan) {
    std::vector<Expr> options;
    std::ranges::transform(state.spec->stages[0].moves, std::back_inserter(options), &ItemSpec::Move::item);
    return pool.alt(options);
  }
  const ItemList& plan = *state.plan;
  return pool.concat(pool.byte_chain(plan.item.text),
                     further_items(pool, {state.spec, plan.move.to, state.count + 1}, plan.next));
}

}  // namespace grammarkit
