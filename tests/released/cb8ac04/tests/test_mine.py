import numpy as np
import pytest

import asrsnap


def test_the_api():
    result = asrsnap.score("Ship forty crates.", "ship 40 grates", language="en", keywords=["crates"])
    assert result.mixed == asrsnap.Counts(tokens=3, substitutions=1, deletions=0, insertions=0)
    assert (result.words.errors, result.keywords.rate) == (1, 0)
    assert sum([result, result], asrsnap.Score()).mixed.rate == pytest.approx(1 / 3)
    assert asrsnap.score("um key", "quay", equivalences=[["key", "quay"]], drop_fillers=True).mixed.errors == 0
    assert asrsnap.score("Yes", "yes", normalizer="none").mixed.errors == 1
    assert asrsnap.normalize("We don't ship, Okafor!", language="en") == "we do not ship okafor"
    with pytest.raises(asrsnap.AsrsnapError):
        asrsnap.score("a", "a", language="no such tongue")


def test_the_fixtures(asr_recognizer, transcript_snapshot, waveform_snapshot):
    samples = np.cos(np.arange(400) / 7) / 4
    waveform_snapshot(samples, rate=16000, rms=1e-4, similarity=0.99, name="tone")
    text = asr_recognizer(samples, model="counter", language="en")
    transcript_snapshot(text, reference="400 samples in English", language="en", keywords=["samples"], name="tone")


def test_a_text_that_a_later_release_scores_otherwise(transcript_snapshot):
    transcript_snapshot("we dont open on 5 May", reference="We don't open on the 5th of May.", language="en")
