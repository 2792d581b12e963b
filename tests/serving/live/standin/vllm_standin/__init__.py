"""Lets the stock vLLM wheel serve without a GPU, by replacing its model worker and nothing else."""


def platform_name():
    return "vllm_standin.platform.StandInPlatform"
