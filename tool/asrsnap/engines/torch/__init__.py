"""The `qwen` and `transformers` engines, which run a PyTorch model in this process.

The gate makes an engine to ask what it would run, and importing torch takes seconds. So `engines`, `options` and
`checkpoints` import no model library until a model loads. The other modules are imported only then.
"""
