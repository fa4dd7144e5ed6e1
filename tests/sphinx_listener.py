"""PocketSphinx as a live model. docs/live.md shows this file."""

from pocketsphinx import Decoder

decoder = Decoder(loglevel="FATAL")


def listen(chunks, **hints):
    decoder.reinit_feat()  # forget the last clip's loudness, so that each clip stands alone
    decoder.start_utt()
    for chunk in chunks:
        decoder.process_raw((chunk * 32767).astype("<i2").tobytes())
        yield text_so_far()
    decoder.end_utt()
    yield text_so_far()


def text_so_far():
    hypothesis = decoder.hyp()
    return hypothesis.hypstr if hypothesis else ""
