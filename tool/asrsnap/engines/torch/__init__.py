"""The `qwen` and `transformers` engines, which run a PyTorch model in this process.

The gate makes an engine to ask what it would run, and importing torch takes seconds. So `base`, `checkpoints` and the
two engines import no model library until they load. Each other module is imported only then.
"""
