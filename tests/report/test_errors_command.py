"""`asrsnap errors`"""

import json

REFERENCES = {
    "ward/1": "ask the porter for ibuprofen",
    "ward/2": "the porter has the keys",
    "desk/1": "the ship sales at dawn from the north pier",
    "desk/2": "<b>hold</b> the | line",
}
TRANSCRIPTS = {
    "ward/1": "Ask the potter for hyperfine.",
    "ward/2": "The potter has keys.",
    "desk/1": "The ship sails at dawn from the north pier.",
    "desk/2": "<b>hold</b> the | line please",
}


def two_models(quick):
    quick.from_files(REFERENCES, models=["big", "small"])
    rows = [{"id": clip, "text": text, "language": "en", "tags": clip[:4]} for clip, text in REFERENCES.items()]
    quick.clips([rows[0] | {"keywords": "ibuprofen"}, *rows[1:]])
    quick.say(REFERENCES | {"desk/1": TRANSCRIPTS["desk/1"]}, "big")
    quick.say(TRANSCRIPTS, "small")
    quick("asrsnap run")
    return quick


def test_each_format(quick, golden):
    two_models(quick)
    assert quick("asrsnap errors") == golden("txt", "terminal")
    assert quick("asrsnap errors --format markdown") == golden("md", "markdown")
    assert json.dumps(json.loads(quick("asrsnap errors small --format json")), indent=1) == golden("json", "json")


def test_a_stale_run_gives_way_to_the_snapshots(quick):
    def first_confusion():
        model = json.loads(quick("asrsnap errors --format json"))["models"]["main"]
        return model["from"], model["confusions"][0]["transcript"]

    quick.from_files({"a": "call the porter"}).say({"a": "call the potter"})
    quick.accept().say({"a": "call the otter"})
    assert first_confusion() == ("snapshots", "potter")
    quick("asrsnap run")
    assert first_confusion() == ("run", "otter")


def test_slices_and_the_number_of_rows_can_be_chosen(quick):
    output = two_models(quick)("asrsnap errors small --slice ward --top 1")
    assert "Commonest confusions (1 of 2)" in output
    assert "sails" not in output


def test_nothing_to_count_is_an_error_that_says_why(quick):
    quick.from_files({"a": ""})
    assert "No clip has a reference" in quick("asrsnap errors", status=2)
    quick.clips([{"id": "b", "text": "hello"}])
    assert "neither a fresh run nor snapshots" in quick("asrsnap errors", status=2)
