#!/usr/bin/env bash
# Builds the core with GCC's sanitizers, and runs its tests in the current environment.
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
export PYTHONPATH=$target ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1 GRAMMARKIT_EXAMPLES=200
LD_PRELOAD="$(gcc -print-file-name=$runtime) $(gcc -print-file-name=libstdc++.so)" \
    "$python" -m pytest --quiet --capture=sys -p no:cacheprovider "${tests[@]}"
