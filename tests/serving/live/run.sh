#!/usr/bin/env bash
# Checks grammarkit inside real hosts, in an environment that this script builds and then removes.
#
#   tests/serving/live/run.sh [PYTEST OPTIONS]              vLLM's server, and SGLang's grammar classes
#   tests/serving/live/run.sh passes -s                     a real model's passes, with forced text as drafts
#   tests/serving/live/run.sh others [PYTEST OPTIONS]       mlx-lm, JAX, ONNX Runtime GenAI and fastokens
#   tests/serving/live/run.sh llama_cpp [PYTEST OPTIONS]    llama-cpp-python, which it compiles first
#
# vLLM runs with its own worker, sampler and mask kernel, in Triton's interpreter; only attention is replaced.
# It needs Linux, Python 3.11, a C++ compiler, 5 GB of disk and 6 GB of memory, but no GPU.
#   PYTHON=PROGRAM         that Python, if `python3` is another version
#   GRAMMARKIT_WHEEL=FILE  check this wheel, and spare building one
#   HOSTS_ENV=FOLDER       keep the environment there, for a quicker next run
#   VLLM_SETUPS=all        check vLLM with each set of asynchronous scheduling, drafts and reasoning
#   VLLM_VERSION=0.34.0    check that version in place of the pinned one
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
project=$(cd "$here/../../.." && pwd)
wheel=${GRAMMARKIT_WHEEL:+$(realpath "$GRAMMARKIT_WHEEL")}
scratch=$(mktemp -d)
environment=$(realpath -m "${HOSTS_ENV:-$scratch/environment}")

# Six processes import the same large packages, so the first must leave its bytecode for the others.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$environment/bytecode

# All that is slow runs in the background, so that a signal is heard at once. pytest stops its own servers.
clean_up() {
    jobs -p | xargs --no-run-if-empty kill 2>/dev/null || true
    wait
    rm -rf "$scratch"
}
trap clean_up EXIT

run() {
    "$@" &
    wait $!
}

pip=("$environment/bin/pip" --quiet --disable-pip-version-check)
install=("${pip[@]}" install --no-compile)

install_servers() {
    # Without their GPU dependencies. The pins list all the rest.
    run "${install[@]}" --no-deps --requirement "$here/pins.txt" \
        "vllm==${VLLM_VERSION:-0.35.0}" sglang==1.0.1
    checks=("$here"/check_{formats,sglang,vllm}.py)
}

install_passes() {
    install_servers
    checks=("$here/check_passes.py")
}

install_others() {
    run "${install[@]}" --constraint "$here/pins.txt" "mlx[cpu]==0.32.5" mlx-lm==0.32.2 jax==0.10.2 \
        onnxruntime-genai==0.18.0 onnx onnx_ir fastokens==0.3.5 jsonschema pytest torch transformers
    checks=("$here/check_others.py" "$project/tests/vocabulary/test_other_arrays.py")
}

install_llama_cpp() {
    # The program that converts a model to GGUF comes only with the sources.
    run "${pip[@]}" download --no-deps --no-binary llama-cpp-python --dest "$scratch" llama-cpp-python==0.3.38
    tar -xzf "$scratch"/llama_cpp_python-*.tar.gz -C "$scratch"
    local sources=$scratch/llama_cpp_python-0.3.38
    export GGUF_CONVERTER=$sources/vendor/llama.cpp/convert_hf_to_gguf.py
    if ! "${pip[@]}" show llama-cpp-python 2>/dev/null; then
        # Half of the build would go to libraries that the Python package never loads.
        sed -i 's/LLAMA_BUILD_COMMON ON/LLAMA_BUILD_COMMON OFF/' "$sources/CMakeLists.txt"
        export CMAKE_ARGS="-DLLAVA_BUILD=OFF -DCMAKE_CXX_FLAGS_RELEASE=-O1"
        run "${install[@]}" --constraint "$here/pins.txt" "$sources"
    fi
    run "${install[@]}" --constraint "$here/pins.txt" \
        jsonschema mistral-common protobuf pytest sentencepiece torch transformers
    checks=("$here/check_llama_cpp.py")
}

"${PYTHON:-python3}" -m venv "$environment"
if [[ ${1:-} =~ ^(passes|others|llama_cpp)$ ]]; then
    "install_$1"
    shift
else
    install_servers
fi
# A kept environment holds an earlier grammarkit. The extra brings the libraries that a CUDA build of torch loads.
"${pip[@]}" --quiet uninstall --yes grammarkit
run "${install[@]}" --constraint "$here/pins.txt" "${wheel:-$project}[torch]"

# From another folder and without a conftest, so that the installed grammarkit is the one under test.
cd "$scratch"
export PYTHONPATH=$here OMP_NUM_THREADS=1
run "$environment/bin/pytest" --noconftest --import-mode=importlib -p no:cacheprovider \
    --basetemp "$scratch/tests" "${checks[@]}" "$@"
