models:
  whisper-base:
    engine: transformers
    source: openai/whisper-base
    revision: e37978b90ca9030d5170a5c07aadb050351a65bb
    options:
      device: cpu
      dtype: float32
      max_new_tokens: 200
