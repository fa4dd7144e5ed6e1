import random

from asrsnap.commands.pick import pick_clips
from asrsnap.commands.run.fail_fast import covering_order
from asrsnap.records.clip import Clip
from judging import LONG

CLIPS = [
    *(Clip(f"en{n}", text=LONG, language="en", labels={"site": "abc"[n % 3], "take": str(n)}) for n in range(12)),
    Clip("fr", text=LONG, language="fr"),
    Clip("quiet", text="<silence>", language="en"),
    Clip("drug", text=LONG, language="en", keywords=("rope",)),
]
SECONDS = {clip.id: 5.0 for clip in CLIPS} | {"en0": 1.0, "en1": 60.0}


def picked(*, count, kept=(), clips=CLIPS):
    return pick_clips(clips, count=count, kept=kept, seconds=SECONDS)


def test_it_covers_languages_and_edges_and_then_the_other_slices():
    added, uncovered = picked(count=6)
    assert set(added[:5]) == {"en0", "en1", "fr", "quiet", "drug"}
    assert added[5] in ("en2", "en5", "en8", "en11")  # the third site
    assert uncovered == []


def test_languages_come_first_and_the_rest_is_owned_up_to():
    added, uncovered = picked(count=2, clips=[clip for clip in CLIPS if clip.id != "en1"] + [Clip("en1")])
    assert added == ["en0", "fr"]
    assert uncovered == ["keywords", "silence", "the longest clip", "site=b", "site=c"]


def test_clips_that_were_chosen_already_count():
    assert picked(count=2, kept=["en3"])[0] == ["fr"]
    assert picked(count=1, kept=["en3", "en4"])[0] == []
    assert len(picked(count=99)[0]) == len(CLIPS)


def test_the_order_of_the_rows_does_not_matter():
    assert picked(count=9, clips=random.Random(0).sample(CLIPS, len(CLIPS))) == picked(count=9)


def test_failing_fast_covers_languages_and_slices_and_leaves_the_long_clip_last():
    order = [clip.id for clip in covering_order(CLIPS, SECONDS)]
    assert sorted(order) == sorted(SECONDS)
    assert order[:4] == ["en0", "fr", "en10", "en11"]
    assert order[-1] == "en1"


def test_only_the_chosen_cells_are_touched(quick):
    quick.write("clips.csv", "\ufeffOurs\nid\ttags\tlanguage\na\tx; smoke\tde\nb\tsmoke;y\t\nc\t\tfr\n")
    quick("asrsnap pick 2 --afresh")
    assert quick.read("clips.csv") == "\ufeffOurs\nid\ttags\tlanguage\na\tx; smoke\tde\nb\ty\t\nc\tsmoke\tfr\n"
