#pragma once

#include "bindings/module.hpp"

namespace grammarkit {

// A caller's bitmask, checked and kept alive: writable 32-bit integers on the CPU, in rows without gaps.
class MaskBuffer {
 public:
  explicit MaskBuffer(nb::handle mask);

  // Raises unless the row exists and has a bit for each of `tokens` ids.
  MaskRow row(int64_t index, size_t tokens) const;

 private:
  struct View : Py_buffer {
    View() : Py_buffer{} {}
    View(const View&) = delete;
    ~View() { PyBuffer_Release(this); }
  };

  View view_;
  int64_t rows_ = 1;
  size_t words_ = 0;
  int64_t row_stride_ = 0;  // in bytes
};

}  // namespace grammarkit
