#include "bindings/module.hpp"

namespace grammarkit {

Limits limits_from(nb::handle limits) {
  auto field = [&](const char* name) { return nb::cast<uint64_t>(limits.attr(name)); };
  return {field("nodes"), field("states"),    field("threads"),
          field("depth"), field("step_work"), field("arena_bytes")};
}

nb::object limit_error(const LimitExceeded& exceeded) {
  nb::module_ errors = nb::module_::import_("grammarkit.errors");
  if (std::string_view(exceeded.field) == kMachineStack) {
    return errors.attr("stack_error")(exceeded.limit);
  }
  return errors.attr("limit_error")(exceeded.field, exceeded.amount, exceeded.limit);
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
  bind_pool(module);
  bind_matcher(module);
  bind_inspection(module);
  bind_apply(module);
}
