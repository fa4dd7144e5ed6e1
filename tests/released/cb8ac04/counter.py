def transcribe(samples, language=None, **hints):
    return f"{len(samples)} samples in {language}"


def listen(chunks, **hints):
    words = []
    for _ in chunks:
        words.append(["tick", "tock", "tack"][len(words) % 3])
        yield " ".join(words)
