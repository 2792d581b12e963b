from vllm.platforms.cpu import CpuPlatform


class StandInPlatform(CpuPlatform):
    @classmethod
    def import_kernels(cls):
        pass

    @classmethod
    def update_block_size_for_backend(cls, vllm_config):
        pass

    @classmethod
    def check_and_update_config(cls, vllm_config):
        vllm_config.parallel_config.worker_cls = "vllm_standin.worker.StandInWorker"
        vllm_config.scheduler_config.async_scheduling = False
