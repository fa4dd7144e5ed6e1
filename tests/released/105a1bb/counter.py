def transcribe(samples, language=None, **hints):
    return f"{len(samples)} samples in {language}"
