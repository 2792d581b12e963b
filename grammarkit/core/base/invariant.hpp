// The core's checks on itself. They run in a build with `GRAMMARKIT_VALIDATE`. Every other build compiles
// them too, so that they cannot go stale, and then drops them.
//
// A check only reads: it builds no node and spends no work. So both builds meet a limit at the same moment.
// Give pytest `--capture=sys`, or the message is lost in the abort.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace grammarkit {

#ifdef GRAMMARKIT_VALIDATE
constexpr bool kValidates = true;
#else
constexpr bool kValidates = false;
#endif

[[noreturn]] inline void report_violation(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "%s:%d: invariant violated: %s\n", file, line, condition);
  std::abort();
}

}  // namespace grammarkit

// For what only a fault in the core can make false. Wrong arguments from Python raise instead.
#define INVARIANT(...)                                                  \
  do {                                                                  \
    if (::grammarkit::kValidates && !(__VA_ARGS__)) {                   \
      ::grammarkit::report_violation(__FILE__, __LINE__, #__VA_ARGS__); \
    }                                                                   \
  } while (false)

// Follows a switch in which every case returns. Such a switch has no `default`, so that the compiler reports
// a missing case.
#define UNREACHABLE()        \
  do {                       \
    INVARIANT(false);        \
    __builtin_unreachable(); \
  } while (false)
