from pocketsphinx import Decoder

decoder = Decoder(loglevel="FATAL", beam=1e-48)


def transcribe(samples, **hints):
    decoder.reinit_feat()  # forget the last clip's loudness
    decoder.start_utt()
    decoder.process_raw((samples * 32767).astype("<i2").tobytes(), full_utt=True)
    decoder.end_utt()
    return decoder.hyp().hypstr if decoder.hyp() else ""
