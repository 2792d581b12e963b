#include "bindings/module.hpp"

namespace grammarkit {
namespace {

// In the order of `Limit`.
constexpr std::array kFieldNames = {"nodes", "states", "threads", "depth", "step_work", "arena_bytes"};
static_assert(kFieldNames.size() == kLimitFields);

}  // namespace

// Nearly every grammar comes with the same frozen object, so the last is remembered. It is held, so that no
// other takes its address.
Limits limits_from(nb::handle object) {
  static nb::handle last;
  static Limits known;
  if (!object.is(last)) {
    Limits limits;
    for (size_t field = 0; field < kLimitFields; ++field) {
      limits[static_cast<Limit>(field)] = nb::cast<uint64_t>(object.attr(kFieldNames[field]));
    }
    nb::object earlier = nb::steal(std::exchange(last, object.inc_ref()));
    known = limits;
    return limits;
  }
  return known;
}

nb::object limit_error(const LimitExceeded& exceeded) {
  nb::module_ errors = nb::module_::import_("grammarkit.errors");
  if (exceeded.limit == Limit::MachineStack) {
    return errors.attr("stack_error")(exceeded.allowed);
  }
  return errors.attr("limit_error")(kFieldNames[static_cast<size_t>(exceeded.limit)], exceeded.needed,
                                    exceeded.allowed);
}

Expr expr_from(const Pool& pool, nb::handle expr) {
  Expr index = kNothing;
  if (!nb::try_cast(expr, index) || index >= pool.size()) {
    throw nb::value_error("not an expression of this pool");
  }
  return index;
}

nb::bytes to_bytes(const ByteSet& set) {
  std::string members;
  set.for_each([&](uint8_t byte) { members += static_cast<char>(byte); });
  return to_bytes(members);
}

}  // namespace grammarkit

NB_MODULE(_grammarkit, module) {
  using namespace grammarkit;
  nb::set_leak_warnings(false);  // caches of the package hold pools until the interpreter has gone
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const LimitExceeded& exceeded) {
      nb::object error = limit_error(exceeded);
      PyErr_SetObject(error.type().ptr(), error.ptr());
    }
  });
  module.attr("VALIDATES") = kValidates;
  watch_forks();
  bind_pool(module);
  bind_parser(module);
  bind_matcher(module);
  bind_inspection(module);
  bind_plain_schema(module);
  bind_logits(module);
}
