"""A live model's lines in a snapshot."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.records.snapshot import Snapshot
from asrsnap.records.transcript import Transcript
from asrsnap.snapshots.format import Unreadable, parse, render
from timelines import timeline_of

OFFLINE = """\
audio: none
language: en
reference: ""
raw: "send it"
normalized: "send it"
errors: no reference
"""
LIVE = """\
live: 1.50 s of audio, timed by the clock
first_word: 0.30
shown:
  0.70 "send"
  1.62 "it"
taken_back:
  0.30 0.50 "send"
  0.50 0.70 "sand"
repeated: "Send it."
"""


def snapshot_of(timeline):
    transcript = Transcript("send it", live=timeline)
    return Snapshot(
        audio=None, language="en", reference="", transcript=transcript, normalized="send it", counts=None, edition=0
    )


def test_a_timeline_only_adds_lines():
    timeline = timeline_of([(0.3, "send"), (0.5, "sand"), (0.7, "send"), (1.617, "send it")], duration=1.5)
    assert render(snapshot_of(replace(timeline, by_clock=True, repeated="Send it."))) == OFFLINE + LIVE
    assert render(snapshot_of(None)) == OFFLINE


@pytest.mark.parametrize(
    ("repairs", "line"), [(None, ""), ((), "repairs: none\n"), (("a b", "c"), "repairs: a b, c\n")]
)
def test_repairs_have_a_line_only_where_they_are_known(repairs, line):
    snapshot = replace(snapshot_of(None), transcript=Transcript("send it", repairs=repairs))
    assert render(snapshot) == OFFLINE + line
    assert parse(OFFLINE + line) == snapshot


TEXTS = st.text('aB你., "\\\n\x1b\u2028', max_size=12)


@settings(max_examples=50)
@given(st.lists(st.tuples(st.floats(0, 20_000, allow_subnormal=False), TEXTS)), st.booleans(), TEXTS)
def test_any_timeline_reads_back(updates, by_clock, repeated):
    snapshot = snapshot_of(replace(timeline_of(updates, duration=3), by_clock=by_clock, repeated=repeated))
    assert parse(render(snapshot)) == snapshot


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ('0.70 "send"', 'nan "send"'),
        ("first_word: 0.30\n", ""),
        ("1.50 s", "1.50"),
        ('"it"', "it"),
        ("0.30 0.50", "0.30"),
    ],
)
def test_a_damaged_timeline_is_unreadable(right, wrong):
    with pytest.raises(Unreadable):
        parse(OFFLINE + LIVE.replace(right, wrong))
