"""Where a reply ends, and a CTC model's log-probabilities against a sum over every path written out."""

from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.engines.torch.ctc import ctc_log_probs
from asrsnap.engines.torch.recognizer import Generated, MarginWatcher

BLANK, DELIMITER, A, B = range(4)


def outputs_of(probabilities):
    """The probability of each output."""
    outputs = Counter()
    for path in product(range(probabilities.shape[1]), repeat=len(probabilities)):
        output = tuple(token for token, _ in groupby(path) if token != BLANK)
        outputs[output] += probabilities[range(len(path)), path].prod()
    return outputs


def sure_of(*tokens):
    return np.log(np.eye(4)[list(tokens)] * 0.9996 + 0.0001)


@settings(max_examples=40)
@given(seed=st.integers(0, 1000), tokens=st.lists(st.sampled_from([1, 2]), max_size=4).map(tuple))
def test_each_value_is_a_ratio_of_prefix_probabilities(seed, tokens):
    probabilities = np.random.default_rng(seed).dirichlet([1, 1, 1], size=4)
    outputs = outputs_of(probabilities)
    values = ctc_log_probs(np.log(probabilities), tokens, blank=BLANK)
    if tokens not in outputs:
        assert values is None
        return
    prefixes = [tokens[:length] for length in range(len(tokens) + 1)]
    totals = [sum(chance for output, chance in outputs.items() if output[: len(one)] == one) for one in prefixes]
    assert values == pytest.approx(np.diff(np.log([*totals, outputs[tokens]])), abs=0.0001)


def test_which_frames_hold_a_token_makes_no_difference():
    early = ctc_log_probs(sure_of(A, B, B, BLANK, BLANK), [A, B], blank=BLANK)
    late = ctc_log_probs(sure_of(BLANK, A, BLANK, BLANK, B), [A, B], blank=BLANK)
    assert early == pytest.approx(late, abs=0.002)


def test_a_delimiter_is_free_at_the_edges_and_not_between_letters():
    at_the_edges = ctc_log_probs(sure_of(DELIMITER, A, B, DELIMITER), [A, B], blank=BLANK, delimiter=DELIMITER)
    between = ctc_log_probs(sure_of(A, DELIMITER, B), [A, B], blank=BLANK, delimiter=DELIMITER)
    assert min(at_the_edges) > -0.01
    assert between[1] < -5


@pytest.mark.parametrize(
    ("generated", "reply"),
    [
        ([5, 6, 0, 7, 1], Generated([5, 6], ended=True, margin=3)),
        ([5, 0], Generated([5], ended=True, margin=4)),
        ([5, 6], Generated([5, 6], ended=False, margin=4)),
    ],
)
def test_a_reply_and_its_margin_stop_at_the_first_end_token(generated, reply):
    watcher = MarginWatcher()
    for step in range(len(generated)):
        watcher(None, torch.tensor([[0.0, 5 - step]]))
    assert watcher.reply(0, generated, end_tokens=[0, 1]) == reply
