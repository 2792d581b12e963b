#include "bindings/mask_buffer.hpp"

namespace grammarkit {
namespace {

constexpr int64_t kWordSize = sizeof(uint32_t);

// A torch tensor has no buffer of its own, but lends its memory to a numpy array.
nb::object with_buffer(nb::handle mask) {
  if (PyObject_CheckBuffer(mask.ptr())) {
    return nb::borrow(mask);
  }
  nb::object to_numpy = nb::getattr(mask, "numpy", nb::none());
  if (to_numpy.is_none()) {
    throw nb::type_error(
        "the bitmask must be a numpy array or a torch tensor; make one with allocate_bitmask");
  }
  return to_numpy();
}

bool holds_words(const Py_buffer& view) {
  std::string_view format = view.format;
  if (format.starts_with('@') || format.starts_with('=') ||
      format.starts_with(std::endian::native == std::endian::little ? '<' : '>')) {
    format.remove_prefix(1);
  }
  return view.itemsize == kWordSize && (format == "i" || format == "I" || format == "l" || format == "L");
}

}  // namespace

MaskBuffer::MaskBuffer(nb::handle mask) {
  if (PyObject_GetBuffer(with_buffer(mask).ptr(), &view_, PyBUF_RECORDS_RO) != 0) {
    throw nb::python_error();
  }
  if (!holds_words(view_)) {
    throw nb::type_error("the bitmask must have dtype int32");
  }
  if (view_.readonly) {
    throw nb::value_error("the bitmask is read-only");
  }
  if (view_.ndim != 1 && view_.ndim != 2) {
    throw nb::value_error("the bitmask must have the shape [rows, words], or [words] for one row");
  }
  int last = view_.ndim - 1;
  words_ = static_cast<size_t>(view_.shape[last]);
  if (view_.ndim == 2) {
    rows_ = view_.shape[0];
    row_stride_ = rows_ > 1 ? view_.strides[0] : 0;
  }
  bool has_gaps = words_ > 1 && view_.strides[last] != kWordSize;
  bool rows_overlap = rows_ > 1 && std::abs(row_stride_) < view_.shape[last] * kWordSize;
  bool is_aligned = reinterpret_cast<uintptr_t>(view_.buf) % kWordSize == 0 && row_stride_ % kWordSize == 0;
  if (has_gaps || rows_overlap || !is_aligned) {
    throw nb::value_error("each row of the bitmask must be contiguous, aligned and apart from the others");
  }
}

MaskRow MaskBuffer::row(int64_t index, size_t tokens) const {
  if (index < 0 || index >= rows_) {
    throw std::out_of_range("row " + std::to_string(index) + " is outside a bitmask of " +
                            std::to_string(rows_) + " rows");
  }
  if (words_ < mask_words(tokens)) {
    throw std::invalid_argument("a row of the bitmask has " + std::to_string(words_) + " words, but " +
                                std::to_string(tokens) + " tokens need " +
                                std::to_string(mask_words(tokens)));
  }
  return {reinterpret_cast<uint32_t*>(static_cast<char*>(view_.buf) + index * row_stride_), words_};
}

}  // namespace grammarkit
