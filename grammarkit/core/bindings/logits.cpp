// The Python face of logits/apply.hpp. `grammarkit.apply_bitmask` explains bad arguments to users; the checks
// here keep memory safe whoever calls.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "logits/apply.hpp"

namespace nb = nanobind;

namespace grammarkit {
namespace {

using Logits = nb::ndarray<nb::ndim<2>, nb::device::cpu>;
using Mask = nb::ndarray<const std::int32_t, nb::ndim<2>, nb::device::cpu>;

FloatType float_type(nb::dlpack::dtype dtype) {
  const auto code = static_cast<nb::dlpack::dtype_code>(dtype.code);
  if (code == nb::dlpack::dtype_code::Bfloat && dtype.bits == 16) {
    return FloatType::bfloat16;
  }
  if (code == nb::dlpack::dtype_code::Float) {
    switch (dtype.bits) {
      case 16:
        return FloatType::float16;
      case 32:
        return FloatType::float32;
      case 64:
        return FloatType::float64;
    }
  }
  throw nb::type_error("logits must be float16, bfloat16, float32 or float64");
}

void apply_rows(const Logits& logits, const Mask& mask, std::optional<std::vector<std::size_t>> rows,
                unsigned vector_bytes) {
  const FloatType type = float_type(logits.dtype());
  if (!rows) {
    rows.emplace(logits.shape(0));
    std::iota(rows->begin(), rows->end(), std::size_t{0});
  }
  for (const std::size_t row : *rows) {
    if (row >= std::min(logits.shape(0), mask.shape(0))) {
      throw nb::index_error("a row is outside the logits or the mask");
    }
  }

  const nb::gil_scoped_release unlocked;
  auto* const logit_bytes = static_cast<std::byte*>(logits.data());
  const auto* const words = reinterpret_cast<const std::uint32_t*>(mask.data());
  const std::ptrdiff_t row_bytes = logits.stride(0) * static_cast<std::ptrdiff_t>(logits.itemsize());
  for (const std::size_t row : *rows) {
    const auto offset = static_cast<std::ptrdiff_t>(row);
    const LogitsRow logits_row{logit_bytes + offset * row_bytes, logits.shape(1), logits.stride(1), type};
    const StridedMask mask_row{words + offset * mask.stride(0), mask.shape(1), mask.stride(1)};
    apply_mask(logits_row, mask_row, vector_bytes);
  }
}

}  // namespace

void bind_logits(nb::module_& module) {
  module.def("apply_rows", &apply_rows, nb::arg("logits").noconvert(), nb::arg("mask").noconvert(),
             nb::arg("rows").none(), nb::arg("vector_bytes") = 64);
}

}  // namespace grammarkit
