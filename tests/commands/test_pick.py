import random

from asrsnap.commands.pick import pick_clips, telling_order
from asrsnap.records.clip import Clip
from judging import EACH, LONG, state_of

CLIPS = [
    *(Clip(f"en{n}", text=LONG, language="en", labels={"site": "abc"[n % 3], "take": str(n)}) for n in range(12)),
    Clip("fr", text=LONG, language="fr"),
    Clip("quiet", text="<silence>", language="en"),
    Clip("drug", text=LONG, language="en", keywords=("rope",)),
]
SECONDS = {clip.id: 5.0 for clip in CLIPS} | {"en0": 1.0, "en1": 60.0}
OLD = {clip.id: LONG for clip in CLIPS} | {"en7": EACH, "en8": "nothing like it", "quiet": ""}
STORED = state_of([(clip, OLD[clip.id], "") for clip in CLIPS]).stored


def picked(count, kept=(), clips=CLIPS):
    return pick_clips(clips, count=count, kept=kept, seconds=SECONDS, sets=[STORED])


def test_it_covers_first_and_then_takes_what_moves_most():
    pick = picked(7)
    assert set(pick.added[:5]) == {"en0", "en1", "fr", "quiet", "drug"}
    assert pick.added[5] in ("en2", "en5", "en11")  # the third site, but not its clip that is all wrong
    assert (pick.added[6], pick.uncovered) == ("en7", [])


def test_languages_come_first_and_the_rest_is_owned_up_to():
    pick = picked(2)
    assert pick.added == ["en0", "fr"]
    assert pick.uncovered == ["keywords", "silence", "the longest clip", "site=b", "site=c"]


def test_clips_that_were_chosen_already_count():
    assert picked(2, kept=["en3"]).added == ["fr"]
    assert picked(1, kept=["en3", "en4"]).added == []
    assert len(picked(99).added) == len(CLIPS)


def test_the_order_of_the_rows_does_not_matter():
    assert picked(9, clips=random.Random(0).sample(CLIPS, len(CLIPS))) == picked(9)


def test_the_telling_order_has_every_clip_and_leaves_the_long_one_late():
    order = [clip.id for clip in telling_order(CLIPS, seconds=SECONDS, stored=STORED)]
    assert sorted(order) == sorted(SECONDS)
    assert "fr" in order[:2] and order.index("en1") > 10
