models:
  main:
    engine: qwen  # or transformers, openai, python, file
    source: Qwen/Qwen3-ASR-0.6B  # add `revision:` with a commit to pin it
    options:
      dtype: float32
