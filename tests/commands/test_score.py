import json
import os
import shutil

import pytest

from projects import call


def scored(folder, arguments):
    return json.loads(call(folder, f"asrsnap score {arguments} --format json"))


@pytest.fixture
def files(tmp_path):
    rows = {
        "ref": [
            {"id": "a", "text": "[noise] send fifty boxes", "language": "en"},
            {"id": "b", "text": "明天开会", "language": "zh"},
            {"id": "blank", "text": " "},
        ],
        "hyp": [
            {"id": "a", "text": "Um, send 50 foxes.", "language": "English"},
            {"id": "b", "text": "明天開會", "language": "ja"},
            {"id": "blank", "text": "yes"},
            {"id": "extra", "text": "no"},
        ],
    }
    for name, lines in rows.items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
    return tmp_path


def test_the_json_has_counts_and_severity_for_each_clip(files):
    result = scored(files, "ref hyp")
    assert (result["errors"], result["tokens"]) == (2, 7)
    assert result["language_accuracy"] == 0.5
    assert result["unscored"] == ["blank", "extra"]
    assert result["clips"]["a"]["severity"] > result["clips"]["b"]["severity"] == 0


def test_the_table(files):
    assert call(files, "asrsnap score ref hyp --keyword boxes --keyword unsaid").splitlines() == [
        "3 clips, normalizer default; 2 with no reference not scored",
        "                        rate  errors  of  sub  del  ins",
        "mixed error rate      28.57%       2   7    1    0    1",
        "word error rate       50.00%       2   4    1    0    1",
        "character error rate  16.67%       3  18    1    0    2",
        "keyword recall         0.00%       1   1",
        "language accuracy     50.00%       1   2",
    ]


def test_options_choose_the_style(files):
    assert scored(files, "ref hyp --drop-fillers --same boxes=foxes")["errors"] == 0
    assert "write it as A=B" in call(files, "asrsnap score ref hyp --same boxes", status=2)


def test_inputs_that_cannot_be_scored(files):
    (files / "empty").write_text("")
    assert "empty has no references" in call(files, "asrsnap score empty hyp", status=2)
    assert "no transcript for 1 id:\n  extra" in call(files, "asrsnap score hyp ref", status=2)
    assert "hyp is a file of transcripts" in call(files, "asrsnap score ref hyp --model main", status=2)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")  # noqa: PTH112
def test_a_pipe_is_read_once(files):
    reading, writing = os.pipe()
    os.write(writing, (files / "hyp").read_bytes())
    os.close(writing)
    assert scored(files, f"ref /dev/fd/{reading}")["errors"] == 2
    os.close(reading)


@pytest.fixture
def artifact(quick):
    """A folder with the runs of two models, of which `main` has one error."""
    quick.from_files({"a": "send the boxes", "b": "yes"})
    record = quick.root / ".asrsnap/runs/main.jsonl"
    (quick.root / "artifact").mkdir()
    quick.write("artifact/other.jsonl", record.read_text().replace('"model": "main"', '"model": "other"'))
    quick.runs({"a": "send the foxes", "b": "yes"})
    shutil.copy(record, quick.root / "artifact")
    shutil.make_archive(quick.root / "artifact", "zip", quick.root / "artifact")
    return quick


def test_a_record_a_folder_and_a_zip_file_give_the_same(artifact):
    for run in ("artifact/main.jsonl", "artifact --model main", "artifact.zip --model main"):
        result = scored(artifact.root, f"clips.csv {run}")
        assert (result["errors"], result["tokens"]) == (1, 4)
    assert scored(artifact.root, "clips.csv artifact --model other")["errors"] == 0
    assert scored(artifact.root, "artifact/other.jsonl artifact/main.jsonl")["errors"] == 1


def test_runs_that_cannot_be_scored(artifact):
    assert "several models: main, other. Choose one with --model" in artifact("asrsnap score clips.csv artifact", 2)
    assert 'Did you mean "other"' in artifact("asrsnap score clips.csv artifact --model othr", 2)
    artifact.write("more.tsv", "a\tyes\nc\tno\n")
    assert "Run the model on these clips too" in artifact("asrsnap score more.tsv artifact/main.jsonl", 2)
    artifact.write(
        "failed.jsonl", artifact.read("artifact/main.jsonl").replace('"id": "b"', '"id": "b", "error": "hung"')
    )
    assert "the run failed on 1 clip:\n  b: hung" in artifact("asrsnap score clips.csv failed.jsonl", 2)


def test_a_removed_equivalence_fails_until_it_is_rescored(quick):
    quick.from_files({"a": "the quay"}).params(normalizer={"equivalences": [["quay", "key"]]})
    quick.runs({"a": "the key"})
    quick("asrsnap accept --refresh")
    quick.params(normalizer={})
    assert "no longer follows" in quick("asrsnap diff --exit-code", status=1)
    quick("asrsnap accept --rescore")
    quick("asrsnap diff --exit-code")


def test_a_misspelt_language_in_a_row_is_pointed_out(tmp_path):
    (tmp_path / "ref.csv").write_text("id,text,language\na,twenty five,englsh\nb,yes,English\n")
    output = call(tmp_path, "asrsnap score ref.csv ref.csv")
    assert output.endswith('contractions count as errors:\n  "englsh"\n')


def test_a_folder_of_outputs_is_scored(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.txt").write_text("send the foxes")
    (tmp_path / "ref.tsv").write_text("a\tsend the boxes\n")
    assert scored(tmp_path, "ref.tsv out")["errors"] == 1


@pytest.fixture
def systems(tmp_path):
    """`good` is right in all 30 clips, `twin` in all but one, and `poor` is wrong in the 15 calls."""
    said = {f"c{n}": "send the well-known boxes" for n in range(30)}
    rows = [f"{clip},{text},{'call' if n < 15 else 'talk'}" for n, (clip, text) in enumerate(said.items())]
    (tmp_path / "ref.csv").write_text("\n".join(["id,text,kind", *rows]))
    for name, wrong in {"poor": 15, "good": 0, "twin": 1}.items():
        texts = [text.replace("boxes", "foxes") if n < wrong else text for n, text in enumerate(said.values())]
        (tmp_path / f"{name}.tsv").write_text("".join(f"c{n}\t{text}\n" for n, text in enumerate(texts)))
    return tmp_path


def test_several_systems_are_ranked_overall_and_by_slice(systems):
    ranking = scored(systems, "ref.csv poor.tsv good.tsv twin.tsv")
    assert [(one["name"], one["rank"]) for one in ranking["systems"]] == [
        ("good.tsv", 1),
        ("twin.tsv", 1),
        ("poor.tsv", 3),
    ]
    assert [one["rank"] for one in ranking["slices"]["kind=call"]] == [1, 1, 3]
    assert [one["rank"] for one in ranking["slices"]["kind=talk"]] == [1, 1, 1]


def test_a_ranking_gives_the_rate_that_the_system_has_alone(systems):
    table = call(systems, "asrsnap score ref.csv poor.tsv good.tsv")
    assert scored(systems, "ref.csv poor.tsv")["rate"] == 0.125
    assert table.splitlines()[1:5] == [
        "good.tsv makes the fewest errors, and that is not chance.",
        "            rank  error rate  95% interval",
        "  good.tsv     1        0.0%    0.0 to 0.0",
        "  poor.tsv     2       12.5%   8.3 to 17.5",
    ]


def test_a_system_given_twice_is_refused(systems):
    assert "given twice" in call(systems, "asrsnap score ref.csv good.tsv ./good.tsv", status=2)
