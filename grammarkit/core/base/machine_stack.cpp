#include "base/machine_stack.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdint>

namespace grammarkit {
namespace {

// The addresses at the far end of a stack, which grows downwards.
struct Reserve {
  uintptr_t lowest = 0;
  size_t size = 0;
};

Reserve find_reserve() {
  constexpr size_t kAmple = 256 * 1024;
  void* lowest = nullptr;
  size_t size = 0;
#if defined(__APPLE__)
  size = pthread_get_stacksize_np(pthread_self());
  lowest = static_cast<char*>(pthread_get_stackaddr_np(pthread_self())) - size;
#elif defined(__linux__)
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
#endif
  return {reinterpret_cast<uintptr_t>(lowest), std::min(kAmple, size / 2)};
}

}  // namespace

bool is_stack_nearly_full() {
  thread_local const Reserve kReserve = find_reserve();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - kReserve.lowest < kReserve.size;
}

}  // namespace grammarkit
