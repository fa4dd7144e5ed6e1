"""`asrsnap diff` on saved transcripts, and `asrsnap.compare`, with no project."""

import json
import os

import pytest

import asrsnap
from projects import LONG, Project

SAID = {"dose": "take 15 mg at night", "story": LONG}
WRONG = SAID | {"dose": "take 50 mg at night"}


@pytest.fixture
def folder(tmp_path):
    folder = Project(tmp_path)
    for name, texts in {"old": SAID, "same": SAID, "new": WRONG}.items():
        folder.say(texts, name)
        for clip, text in texts.items():
            folder.write(f"{name}/{clip}.txt", text)
    folder.write("said.csv", f"id,text,language\ndose,{SAID['dose']},en\nstory,{LONG},en\n")
    return folder


@pytest.mark.parametrize("sides", ["old new", "old.jsonl new.jsonl", "old.jsonl new"])
@pytest.mark.parametrize("references", ["", "--references said.csv"])
def test_a_changed_dose_fails(folder, sides, references):
    assert "dose: a number changed" in folder.call(f"asrsnap diff {sides} {references} --exit-code", status=1)


def test_the_same_transcripts_pass(folder):
    assert folder.call("asrsnap diff old same --exit-code").startswith("No meaningful drift (old -> same)")


@pytest.mark.parametrize("form", ["terminal", "markdown", "html", "json"])
def test_every_format_shows_the_change_and_leaves_nothing_behind(folder, form):
    before = sorted(folder.root.rglob("*"))
    assert "a number changed" in folder.call(f"asrsnap diff old new --references said.csv --format {form}")
    assert sorted(folder.root.rglob("*")) == before


def test_a_clip_with_no_reference_is_still_judged(folder):
    folder.write("some.tsv", f"story\t{LONG}\n")
    assert "dose: a number changed" in folder.call("asrsnap diff old new --references some.tsv --exit-code", status=1)


def test_a_file_that_is_no_transcript_is_left_alone_if_references_say_which_are(folder):
    for side in ("old", "same"):
        folder.write(f"{side}/config.json", '{"beam": 5}')
    assert "the same transcripts for 2 clips" in folder.call("asrsnap diff old same --references said.csv")


@pytest.mark.parametrize("sides", ["old new", "new old"])
def test_a_transcript_that_one_side_lacks_is_an_error(folder, sides):
    (folder.root / "new/dose.txt").unlink()
    assert "new has no transcript for 1 id:\n  dose" in folder.call(f"asrsnap diff {sides}", status=2)


def test_references_of_other_clips_are_an_error(folder):
    folder.write("other.tsv", "x\tyes\ny\tno\n")
    assert "has no reference for any transcript" in folder.call("asrsnap diff old new --references other.tsv", status=2)


def test_a_pass_says_that_some_references_went_unused(folder):
    folder.write("more.csv", folder.read("said.csv") + "gone,yes,en\n")
    assert "but only some clips were compared" in folder.call("asrsnap diff old same --references more.csv")


def test_two_plain_transcripts_are_one_clip(folder):
    assert "a number changed" in folder.call("asrsnap diff old/dose.txt new/dose.txt --exit-code", status=1)


def test_the_references_give_slices_and_keywords(folder):
    folder.write("said.csv", f"id,text,keywords,ward\ndose,{SAID['dose']},,a\nstory,{LONG},rope,b\n")
    folder.write("new/story.txt", LONG.replace("rope", "robe"))
    report = json.loads(folder.call("asrsnap diff old new --references said.csv --slice ward=b --format json"))
    clips = report["models"]["new"]["clips"]
    assert {name: [finding["rule"] for finding in clip["findings"]] for name, clip in clips.items()} == {
        "story": ["keywords"]
    }


def test_word_times_are_judged_only_when_asked_for(folder):
    for name, late in {"early": 0, "late": 2}.items():
        words = [{"word": word, "start": at + late, "end": at + late + 1} for at, word in enumerate(LONG.split())]
        folder.say({"story": {"text": LONG, "words": words}}, name)
    folder.call("asrsnap diff early.jsonl late.jsonl --exit-code")
    assert "steadily late" in folder.call("asrsnap diff early.jsonl late.jsonl --timestamps --exit-code", status=1)


def test_in_a_project_its_models_come_before_folders_of_their_names(quick):
    quick.from_files(SAID, models=["old", "new"])
    quick.write("old/dose.txt", SAID["dose"])
    quick.write("new/dose.txt", WRONG["dose"])
    assert "run:old -> run:new" in quick("asrsnap diff old new")
    assert "a number changed" in quick("asrsnap diff ./old ./new")


def test_compare_gives_the_verdict_with_its_rates_and_findings():
    result = asrsnap.compare(SAID, WRONG, references=SAID, language="en")
    assert result.verdict == "fail"
    assert not result.passed
    assert not result
    assert (result.old_rate, result.new_rate) == (0, 1 / 26)
    assert result.findings[0] == ("dose", "numbers", 'a number changed: "15" became "50"')


def test_compare_prints_as_diff_does_and_displays_as_markdown(folder):
    result = asrsnap.compare(SAID, WRONG, references=SAID, language="en")
    assert f"{result}\n" == folder.call("asrsnap diff old new --references said.csv")
    assert "~~`15`~~ **`50`**" in result._repr_markdown_()


def test_compare_takes_a_preset_and_ids_that_are_numbers():
    old, new = {1: LONG}, {1: LONG.replace("every", "each")}
    assert asrsnap.compare(old, new).verdict == "pass"
    assert asrsnap.compare(old, new, preset="strict").verdict == "fail"
    assert asrsnap.compare(old, new, references=old, preset="no-worse").verdict == "unproven"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"new": {"dose": ""}}, 'new has no transcript for "story"'),
        ({"new": list(SAID.values())}, "should map ids to texts, found a list"),
        ({"new": SAID | {"dose": None}}, "should be a string, found None"),
        ({"old": {}, "new": {}}, "nothing to compare"),
        ({"references": {"other": "yes"}}, "none of the transcripts' ids"),
        ({"preset": "strickt"}, 'Did you mean "strict"'),
    ],
)
def test_compare_refuses_what_it_could_not_judge(arguments, cause):
    with pytest.raises(asrsnap.AsrsnapError, match=cause):
        asrsnap.compare(**{"old": SAID, "new": SAID} | arguments)


@pytest.mark.parametrize("output", ["said.csv", "old/dose.txt", "new/../new/story.txt"])
def test_a_report_never_replaces_what_was_compared(folder, output):
    before = folder.read(output)
    assert "would replace" in folder.call(f"asrsnap diff old new --references said.csv -o {output}", status=2)
    assert folder.read(output) == before


@pytest.mark.parametrize("output", ["clips.csv", "params.yaml", "main.jsonl", "snapshots/main/model.json"])
@pytest.mark.parametrize("command", ["diff", "errors"])
def test_a_report_never_replaces_a_file_of_the_project(quick, command, output):
    quick.from_files(SAID).accept()
    assert "would replace" in quick(f"asrsnap {command} --output {output}", status=2)


@pytest.mark.parametrize("output", ["model.py", "words.json"])
def test_a_report_never_replaces_a_file_of_a_model(quick, output):
    quick.listening(["take 15 mg"]).accept()
    before = quick.read(output)
    assert "would replace" in quick(f"asrsnap errors --output {output}", status=2)
    assert quick.read(output) == before


def test_only_a_report_is_replaced_where_a_models_files_are_missing(quick_repo):
    quick_repo.listening(["take 15 mg"]).accept().commit()
    (quick_repo.root / "words.json").unlink()
    quick_repo.write("report.md", "last week's")
    quick_repo("asrsnap diff HEAD HEAD --output report.md")
    assert "No meaningful drift" in quick_repo.read("report.md")
    assert "would replace" in quick_repo("asrsnap diff HEAD HEAD --output model.py", status=2)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no /dev/stdout")
@pytest.mark.parametrize(("device", "descriptor"), [("/dev/stdout", 1), ("/dev/fd/1", 1), ("/dev/stderr", 2)])
def test_a_report_to_a_stream_keeps_the_log_that_it_goes_to(folder, device, descriptor):
    folder.write("log", "so far\n")
    folder.call(["sh", "-c", f"asrsnap diff old same --output {device} {descriptor}>> log"])
    assert folder.read("log").startswith("so far\nNo meaningful drift")


def test_a_report_replaces_an_earlier_one(folder):
    folder.call("asrsnap diff old same -o report.json")
    folder.call("asrsnap diff old new -o report.json")
    assert not json.loads(folder.read("report.json"))["passed"]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_endings_are_no_change(folder, ending):
    for number in range(30):
        folder.write(f"old/{number}.txt", "Send the boxes.\nLock the barn.\n")
        (folder.root / f"same/{number}.txt").write_bytes(f"Send the boxes.{ending}Lock the barn.{ending}".encode())
    assert "the same transcripts for 32 clips" in folder.call("asrsnap diff old same --exit-code")


def test_a_file_that_may_be_a_clips_only_transcript_is_named_if_it_is_not_read(folder):
    for name in ("call.tsv", "dose.tsv", "other.wav"):
        folder.write(f"same/{name}", "start\tend\ttext\n")
    assert "does not read: same/call.tsv." in folder.call("asrsnap diff old same").replace("\\", "/")


def test_ids_that_look_like_words_are_known_from_the_other_file(folder):
    folder.write("text", "alice take it\nbob leave it\n")
    folder.write("heard.txt", "bob leave it\nalice take it\n")
    assert json.loads(folder.call("asrsnap score text heard.txt --format json"))["errors"] == 0


@pytest.mark.parametrize("argument", [{"keywords": [1]}, {"language": 3}])
def test_an_argument_that_is_no_text_is_named(argument):
    with pytest.raises(asrsnap.AsrsnapError, match="should be a string"):
        asrsnap.compare(SAID, SAID, **argument)
