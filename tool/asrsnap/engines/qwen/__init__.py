"""The `qwen` engine: Qwen3-ASR through the qwen-asr package."""
