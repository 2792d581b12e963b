"""What the adapters for vLLM, SGLang and llama-cpp-python share. Nothing here imports a host."""
