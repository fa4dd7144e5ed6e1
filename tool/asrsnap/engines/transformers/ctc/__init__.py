"""CTC models such as wav2vec2, MMS and Parakeet, through transformers."""
