#!/usr/bin/env bash
# Builds the core with GCC's sanitizers and its own checks, and runs its tests in the current environment.
#
#   tests/core/sanitize.sh address,undefined
#   tests/core/sanitize.sh thread
set -euo pipefail
cd "$(dirname "$0")/../.."

target=$(mktemp -d)
trap 'rm -rf "$target"' EXIT
SKBUILD_CMAKE_DEFINE="GRAMMARKIT_SANITIZE=$1" pip install --quiet --no-deps --target "$target" .

if [[ $1 == thread ]]; then
    runtime=libtsan.so
    tests=(tests/core/test_threads.py)
else
    runtime=libasan.so
    tests=(tests/core tests/vocabulary/test_apply.py tests/vocabulary/test_matcher.py)
fi

# Python is not built with the sanitizer, so its runtime is loaded first. Python itself leaks at exit.
python=$(python -c 'import sys; print(sys.executable)')
export PYTHONPATH=$target ASAN_OPTIONS=detect_leaks=0 GRAMMARKIT_EXAMPLES=200
# glibc frees a thread's own variables once the kernel says that it has ended, which the sanitizer cannot see.
echo "race:_dl_deallocate_tls" >"$target/no-races.txt"
export TSAN_OPTIONS="halt_on_error=1 suppressions=$target/no-races.txt"
runtimes="$(gcc -print-file-name=$runtime) $(gcc -print-file-name=libstdc++.so)"

# A module in the current folder would be found before the one that was just built.
LD_PRELOAD=$runtimes "$python" - "$target" <<'END'
import sys

import _grammarkit as core

if not (core.__file__.startswith(sys.argv[1]) and core.VALIDATES):
    sys.exit(f"the tests would use {core.__file__}, which is not the validating build with sanitizers")
END
LD_PRELOAD=$runtimes "$python" -m pytest --quiet --capture=sys -p no:cacheprovider "${tests[@]}"
