"""When a clip is confirmed, decoded or scored, over a batch that knows what its model would write."""

import numpy as np

from asrsnap.engines.base import Request
from asrsnap.engines.torch.confirming import Forced, confirm_or_decode
from asrsnap.records.transcript import Recognition, Telemetry, Transcript

YES, NO, TOO_LONG = Transcript("yes", "en"), Transcript("no", "en"), Transcript("too long", "en")


class Batch:
    def __init__(self, *transcripts):
        self.transcripts = transcripts
        self.calls = []

    def force(self, texts):
        self.calls.append(("force", [known.text for known in texts]))
        return {known: self._forced(known) for known in texts if known.text != TOO_LONG.text}

    def _forced(self, known):
        own = self.transcripts[known.row]
        if own == Transcript(known.text, known.language):
            return Forced((-0.1,), Recognition(own, Telemetry(confirmed=True)))
        return Forced((-5.0,), None)

    def decode(self, rows):
        self.calls.append(("decode", rows))
        return [Recognition(self.transcripts[row]) for row in rows]


def request(**fields):
    return Request("a", np.zeros(1, np.float32), **fields)


def test_with_nothing_known_it_only_decodes():
    batch = Batch(YES)
    assert confirm_or_decode(batch, [request()]) == [Recognition(YES)]
    assert batch.calls == [("decode", [0])]


def test_one_pass_confirms_and_scores():
    batch = Batch(YES)
    (recognition,) = confirm_or_decode(batch, [request(text_to_confirm=YES, text_to_score=YES)])
    assert recognition.telemetry == Telemetry(confirmed=True, log_probs={"yes": (-0.1,)})
    assert batch.calls == [("force", ["yes"])]


def test_a_changed_clip_is_decoded_and_both_texts_are_scored():
    batch = Batch(YES, NO)
    same, changed = confirm_or_decode(
        batch, [request(text_to_confirm=YES), request(text_to_confirm=YES, text_to_score=YES)]
    )
    assert same.transcript == YES
    assert same.telemetry.log_probs is None
    assert changed.transcript == NO
    assert changed.telemetry.log_probs == {"yes": (-5.0,), "no": (-0.1,)}
    assert batch.calls == [("force", ["yes", "yes"]), ("decode", [1]), ("force", ["no"])]


def test_a_clip_that_is_scored_but_not_expected_is_really_decoded():
    batch = Batch(YES)
    (recognition,) = confirm_or_decode(batch, [request(text_to_score=YES)])
    assert recognition.telemetry == Telemetry(log_probs={"yes": (-0.1,)})
    assert batch.calls == [("force", ["yes"]), ("decode", [0])]


def test_the_same_text_in_another_language_has_the_values_that_an_update_would_store():
    (recognition,) = confirm_or_decode(Batch(YES), [request(text_to_score=Transcript("yes", "cy"))])
    assert recognition.telemetry.log_probs == {"yes": (-0.1,)}


def test_a_text_that_cannot_be_forced_is_left_out():
    shorter, same = confirm_or_decode(
        Batch(YES, TOO_LONG), [request(text_to_confirm=TOO_LONG, text_to_score=TOO_LONG)] * 2
    )
    assert shorter.telemetry.log_probs == {"yes": (-0.1,)}
    assert same == Recognition(TOO_LONG)
