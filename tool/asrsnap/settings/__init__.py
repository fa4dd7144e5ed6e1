"""params.yaml: models, normalizer, tolerances and benchmarks."""
