import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from projects import LONG


@pytest.fixture(autouse=True)
def same_terminal_width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")


@pytest.fixture
def golden(snapshot):
    """`text == golden("md", "comment")` compares with a file of that kind and name. `--snapshot-update` rewrites it."""

    def golden_file(suffix, name):
        attributes = {"file_extension": suffix, "_write_mode": WriteMode.TEXT}
        return snapshot(name=name, extension_class=type("Golden", (SingleFileSnapshotExtension,), attributes))

    return golden_file


@pytest.fixture
def drifted(quick):
    """A project whose run has one clip of each common kind, a known failure, an excuse and a repeated fault."""
    references = {
        "pharmacy/dose-3": "take 15 mg at night",
        "pharmacy/refill": "call us when the bottle is nearly empty",
        "pharmacy/name": "ask for Ms Okonkwo at the counter by the door",
        "desk/mumbled": "the code is on the card",
        "desk/story": LONG,
        "desk/greeting": "good morning to you",
        "desk/gone": "goodbye",
        **{f"ward/{n}": f"{LONG} to bay {n}" for n in range(1, 9)},
    }
    wrong_name = {"pharmacy/name": "ask for Ms Oh Conquer at the counter by the door"}
    quick.from_files(references).say(references | wrong_name)
    quick("asrsnap run")
    quick("asrsnap accept --refresh")
    del references["desk/gone"]
    references["desk/new"] = "is it <b>open</b> | closed"
    quick.clips([{"id": c, "text": text, "language": "en", "place": c.split("/")[0]} for c, text in references.items()])
    let_off = {"desk/mumbled": {"excuse": "nobody can hear it"}, "pharmacy/name": {"known_failure": "rare surname"}}
    quick.params(tolerance={"clips": let_off})
    changes = {
        "pharmacy/dose-3": "take 50 mg at night",
        "pharmacy/refill": "call us when the bottle is" + " nearly" * 200,
        "desk/mumbled": "the cold is in the car",
        "desk/story": LONG.replace("every", "each"),
        "desk/greeting": "Good morning to you!",
        **{f"ward/{n}": references[f"ward/{n}"].replace("rope", "robe") for n in range(1, 9)},
    }
    quick.say(references | wrong_name | changes)
    quick("asrsnap run")
    return quick
