"""Files of transcripts and references, for `score` and the `file` engine."""

import json
import re

import pytest

from asrsnap.corpus.transcripts import read_references, read_transcripts
from asrsnap.errors import AsrsnapError
from projects import call


@pytest.fixture
def texts(tmp_path):
    def read(saved, name="out.txt", reader=read_transcripts):
        (tmp_path / name).write_bytes(saved.encode())
        return {clip: transcript.text for clip, transcript in reader(tmp_path / name, name).items()}

    return read


def test_scoring_two_files(tmp_path):
    (tmp_path / "ref").write_bytes("\ufeffID\tText\r\na\tsend fifty boxes\r\n\r\nb\t<silence>\r\nc\tyes\r\n".encode())
    (tmp_path / "hyp").write_text(
        '{"id": "c", "text": ""}\n{"id": "a", "text": "Send 50 foxes."}\n{"id": "b", "text": "you"}'
    )
    result = json.loads(call(tmp_path, "asrsnap score ref hyp --format json --keyword boxes"))
    assert (result["errors"], result["tokens"]) == (3, 4)
    assert result["clips"]["b"]["tokens"] == 0
    assert result["keyword_recall"] == 0
    assert "75.00%" in call(tmp_path, "asrsnap score ref hyp")
    (tmp_path / "hyp").write_text("a\tsend\n")
    assert "no transcript for 2 ids" in call(tmp_path, "asrsnap score ref hyp", status=2)


@pytest.mark.parametrize(
    "saved",
    [
        '007\t"Yes", go\nno\n',
        'Monday\r\nID\tText\r\n007\t"Yes", go\r\n\r\nno\t\r\n',
        '"id"\t"text"\n"007"\t"""Yes"", go"\n"no"\t""\n',
        'id\ttext\n007\t"""Yes"", go"\nno\t\n',
        '"007"\t"""Yes"", go"\n"no"\t""\n',
        'text;speaker;id\n"""Yes"", go";Åsa;007\n;;no\n',
        '007  "Yes", go \r\nno\r\n',
        ';; Monday\n"Yes", go (007)\n(no)\n',
        '"Yes", go\t(007)\n\t(no -1234)\n',
    ],
)
def test_each_form_gives_the_same(texts, saved):
    assert texts(saved) == {"007": '"Yes", go', "no": ""}


def test_brackets_are_an_id_only_in_trn(texts):
    assert texts("[noise] yes (laughs) (u1)\n") == {"u1": "[noise] yes (laughs)"}
    assert texts("u1\tyes (laughs)\n") == {"u1": "yes (laughs)"}
    assert texts("u1 yes (laughs)\nu2 no (laughs)\n") == {"u1": "yes (laughs)", "u2": "no (laughs)"}
    assert texts("u1 yes (laughs)\n", "text") == {"u1": "yes (laughs)"}


@pytest.mark.parametrize("column", ["pred_text", "Prediction", "hyp", "Predicted Text", "asr_output"])
def test_a_prediction_beside_the_reference_is_the_transcript(texts, column):
    for saved in (f"id,text,{column}\na,said,wrote\n", json.dumps({"id": "a", "text": "said", column: "wrote"})):
        assert texts(saved) == {"a": "wrote"}
        assert texts(saved, reader=read_references) == {"a": "said"}


def test_facts_about_a_prediction_are_no_transcript(texts):
    assert texts("id,text,pred_language,output_path,is_generated\na,wrote,en,a.txt,no\n") == {"a": "wrote"}


def test_one_file_can_be_both_sides(tmp_path):
    row = {"audio_filepath": "a.wav", "text": "send fifty boxes", "pred_text": "send fifty foxes", "pred_lang": "en"}
    (tmp_path / "nemo.json").write_text(json.dumps(row))
    (tmp_path / "sheet.csv").write_text("id,reference,text\na,send fifty boxes,send fifty foxes\n")
    for name in ("nemo.json", "sheet.csv"):
        assert json.loads(call(tmp_path, f"asrsnap score {name} {name} --format json"))["clips"]["a"]["errors"] == 1


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("id,text,transcript\na,said,wrote\n", 'may be in "text" or "transcript"'),
        ("id,text,whisper_prediction\na,said,wrote\n", 'may be in "text" or "whisper_prediction"'),
        ("id,text,pred_text_normalized\na,said,wrote\n", 'may be in "text" or "pred_text_normalized"'),
        ("id,text,hyp,pred\na,said,wrote,wrote\n", 'may be in "hyp" or "pred"'),
        ('{"id": "a", "text": "x", "pred_text": "y"}\n{"id": "b", "text": "x"}', 'line 2: "pred_text" should be'),
        ("u1,send the boxes\n", "needs a header row"),
        ("u1\tsend\nu2 lock the barn\n", "line 2: expected an id, one tab and the text"),
        ("u1 send\nu1 lock\n", 'line 2: id "u1" is there twice'),
        ("i { um / @ } see (u1)\n", "alternatives"),
        ('id,text\na,"send it\nb,a pipe of 5"\n', "a double quote is not closed"),
    ],
)
def test_doubt_is_an_error(texts, saved, message):
    with pytest.raises(AsrsnapError, match=re.escape(message)):
        texts(saved)


@pytest.mark.parametrize("name", ["talk.stm", "talk.txt"])
def test_the_segments_of_stm_are_joined_by_recording(texts, name):
    saved = (
        ";; LABEL O Overall\nb 1 bo 0.0 1 <o,f0,male> <unk> no\na 1 ann 5.5 7 the hens\n"
        "a 1 gap 2 5.5 <o,,unknown> ignore_time_segment_in_scoring\na 1 ann 0.5 2 <o> feed\n"
    )
    assert texts(saved, name) == {"a": "feed the hens", "b": "<unk> no"}


def test_the_words_of_ctm_are_joined_by_recording(texts):
    assert texts("a 1 0.5 0.2 hens 0.9\na 1 0.1 0.2 feed 1.0\nb A 0.1 0.3 no\n") == {"a": "feed hens", "b": "no"}


def test_spoken_numbers_are_not_taken_for_times(texts):
    assert texts("u1 a count 1 2 3\n") == {"u1": "a count 1 2 3"}


def test_a_bad_line_of_stm_is_named(texts):
    with pytest.raises(AsrsnapError, match="line 2: expected a recording, a channel"):
        texts("a 1 ann 0 1 yes\na 1 ann nan 2 no\n", "a.stm")


def test_subtitles_are_scored_against_one_recording_whatever_its_id(tmp_path):
    (tmp_path / "ref.srt").write_text("1\n00:00:00,100 --> 00:00:01,900\nFold the map.\n")
    (tmp_path / "hyp.vtt").write_text("WEBVTT\n\n00:00.100 --> 00:01.000\nFold\n\n00:01.000 --> 00:02.000\nthe cap\n")
    (tmp_path / "one.tsv").write_text("talk\tfold the cap\n")
    for files in ("ref.srt hyp.vtt", "ref.srt one.tsv", "one.tsv ref.srt"):
        assert json.loads(call(tmp_path, f"asrsnap score {files} --format json"))["errors"] == 1


def test_an_ignored_segment_is_no_reference(texts):
    saved = "u1 IGNORE_TIME_SEGMENT_IN_SCORING\nu2 yes\n"
    assert texts(saved, reader=read_references) == {"u2": "yes"}


@pytest.mark.parametrize("row", [{"id": "a", "text": "half \ud83d"}, {"id": "\udce9", "text": "yes"}])
def test_half_a_surrogate_pair_is_refused(texts, row):
    with pytest.raises(AsrsnapError, match=r"out\.txt, line 1: .* is not valid Unicode"):
        texts(json.dumps(row))


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("hyp.ctm", "a 1 0.1 0.2 yes\na 1 2.5 0.2 thanks\n"),
        ("hyp.vtt", "WEBVTT\n\n00:00.100 --> 00:01.000\nYes\n\n00:02.000 --> 00:03.000\nThanks\n"),
    ],
)
def test_what_is_said_in_an_ignored_segment_is_not_scored(tmp_path, name, saved):
    (tmp_path / "ref.stm").write_text("a 1 ann 0 2 yes\na 1 gap 2 4 ignore_time_segment_in_scoring\n")
    (tmp_path / name).write_text(saved)
    result = json.loads(call(tmp_path, f"asrsnap score ref.stm {name} --format json"))
    assert (result["errors"], result["tokens"]) == (0, 1)


def test_a_text_of_several_lines_between_tabs(texts):
    assert texts('id\ttext\na\t"one\ntwo"\nb\tthree\n') == {"a": "one\ntwo", "b": "three"}


def test_a_line_with_segments_needs_no_text_and_keeps_its_speakers(tmp_path):
    path = tmp_path / "out.jsonl"
    path.write_text('{"id": "a", "segments": [{"speaker": 0, "text": "Hello."}, {"speaker": 1, "text": "Hi."}]}')
    transcript = read_transcripts(path, path.name)["a"]
    assert transcript.text == "Hello. Hi."
    assert transcript.turns == (("0", "Hello."), ("1", "Hi."))


@pytest.mark.parametrize(
    "prose",
    ["Send the boxes.\nI locked the barn.", "25 boxes came", "Yes, go", "Well-known facts", "今天3点开会", "I see"],
)
def test_prose_is_one_transcript_with_its_first_word(texts, prose):
    assert texts(prose, "talk.txt") == {"talk": prose}


@pytest.mark.parametrize("saved", ["fold the cap", '{\n "text": "fold the cap"\n}'])
def test_prose_is_scored_against_one_recording(tmp_path, saved):
    (tmp_path / "ref.txt").write_text("Fold the map.\n")
    (tmp_path / "hyp.txt").write_text(saved)
    assert json.loads(call(tmp_path, "asrsnap score ref.txt hyp.txt --format json"))["errors"] == 1


def test_a_line_that_reports_an_error_is_no_transcript(texts):
    with pytest.raises(AsrsnapError, match="line 1 reported: busy"):
        texts('{"id": "a", "text": "", "error": "busy"}')


@pytest.mark.parametrize(
    "saved",
    [
        "id,text\na,yes\nTotal,1\n",
        "id,text\na,yes\n,\nTOTAL:,=COUNTA(B2:B2)\n",
        "a\tyes\nTotal\t1 \n",
        "```csv\nid,text\na,yes\n```\n",
        "```\na\tyes\n```",
        '```json\n{"id": "a", "text": "yes"}\n```\n',
        "| id | text |\n|---|---|\n| a | yes |\n",
    ],
)
def test_what_surrounds_a_table_is_no_clip(texts, saved):
    assert texts(saved) == {"a": "yes"}


def test_a_clip_may_be_named_total(texts):
    assert texts("id,text\nTotal,the total is 5\n") == {"Total": "the total is 5"}


def test_stm_and_ctm_keep_speakers_and_times(tmp_path):
    (tmp_path / "a.stm").write_text("a 1 bo 2 3 no\na 1 ann 0 1 yes\n")
    (tmp_path / "a.ctm").write_text("a A 0.1 0.2 yes\na B 0.5 0.2 no\n")
    assert read_references(tmp_path / "a.stm", "a.stm")["a"].text == "<v ann>yes <v bo>no"
    assert read_transcripts(tmp_path / "a.ctm", "a.ctm")["a"].words == (("yes", 0.1, 0.3), ("no", 0.5, 0.7))


@pytest.mark.parametrize("indent", [None, 2])
def test_one_object_is_named_by_its_id_unless_that_is_a_jobs(texts, indent):
    reply = {"id": "u1", "text": "yes"}
    assert texts(json.dumps(reply, indent=indent), "a.json") == {"u1": "yes"}
    job = reply | {"status": "completed", "audio_url": "a.wav"}
    assert texts(json.dumps(job, indent=indent), "a.json") == {"a": "yes"}
