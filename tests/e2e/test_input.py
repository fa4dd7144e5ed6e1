"""Bad input gets a clear error; a file as people really save it reads like a clean one."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.corpus.table import Row, Table, render_table
from asrsnap.corpus.transcripts import read_transcripts
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode
from asrsnap.settings.environment import from_environment
from asrsnap.settings.params import parse_settings
from projects import sh

CLEAN = 'id,audio,text,language,tags,start,speaker\n007,a.wav,"Yes, ""no"".",en,a;b,1.5,Åsa\nno,b.wav,会议,zh,,,\n'
SEMICOLONS = (
    'id;audio;text;language;tags;start;speaker\n007;a.wav;"Yes, ""no"".";en;"a;b";1,5;Åsa\nno;b.wav;会议;zh;;;\n'
)
MODELS = "models: {main: {engine: file, source: a}}\n"


def clips(text):
    return clips_of(parse_manifest(decode(text.encode(), "clips.csv")))


@pytest.mark.parametrize(
    "saved",
    [
        SEMICOLONS,
        f"sep=;\n{SEMICOLONS}",
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("id,audio,text", "ID, Audio ,TEXT").replace(",en,", ",English,"),
        CLEAN.replace("\n", "\n,,,,,,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        f"Our audio, by id,,,\n\n{CLEAN}",
        f"Audio\n{CLEAN}",
    ],
)
def test_a_spreadsheets_manifest(saved):
    assert clips(saved) == clips(CLEAN)
    assert [(clip.id, clip.text, clip.start) for clip in clips(saved)] == [
        ("007", 'Yes, "no".', 1.5),
        ("no", "会议", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\na\na", 'line 3: id "a" is used twice (line 2)'),
        ("id\nab\naB", "differs only by case"),
        ("id\nA/x\na/y", 'differs only by case from "A/"'),
        ("id\n../a", "holds `..`"),
        ("id\n/etc/a", "absolute path"),
        ("id\nC:\\a", "absolute path"),
        ("id\n" + "a" * 300, "over the limit"),
        ("id,audio\na,../a.wav", "outside corpus/"),
        ("id,audio\n7,007.wav", "a spreadsheet may have dropped its zeros"),
        ("id,text\na,one, two", 'line 2: "two" is under no column name'),
        ('id,text\na,"one\nb,two', "line 2: a double quote is not closed"),
        ("a,yes\nid,text\nz,no", "line 1: this looks like a row"),
        ("id,sentence\na,b", 'Rename "sentence"'),
        ("id,text,Text\n", "is there twice"),
        ("name,words\na,b", "no header row"),
        ("id,language\na,Elvish tongue", "is unknown"),
        ("id,start,end\na,2,1", "end 1 is not after start 2"),
        ("id,start\na,nan", "not a number of seconds"),
        ("id\n<<<<<<< HEAD\na\n=======\n>>>>>>> b\n", "line 2: a merge conflict"),
    ],
)
def test_a_bad_manifest(text, message):
    with pytest.raises(AsrsnapError, match=re.escape(message)):
        clips(text)


def test_another_encoding_is_named():
    with pytest.raises(AsrsnapError, match="line 2: the text is not UTF-8"):
        decode("id\ncafé".encode("cp1252"), "clips.csv")


@given(st.text(st.sampled_from("=+-@'a, \";\n会"), min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_a_written_cell_is_no_formula_and_reads_back(text, delimiter):
    written = render_table(Table(["id", "text"], [Row(0, {"id": "a", "text": text})], delimiter))
    assert not re.match(rf'id.text\na{delimiter}"?[=+@-]', written)
    assert clips(written)[0].text == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: 1", "models: this key is required"),
        ("models: [\n", "line 2: not valid YAML"),
        ("models: {main: {engin: file, source: a}}", 'models.main: unknown key "engin". Did you mean "engine"?'),
        ("models: {main: {engine: quen, source: a}}", 'Did you mean "qwen"?'),
        ("models: {main: {engine: qwen, source: a, options: {dtpye: x}}}", 'Did you mean "dtype"?'),
        ("models: {main: {engine: qwen, source: a, options: {batch_size: 0}}}", "options.batch_size: found 0"),
        ("models: {main: {engine: openai, source: 'http://me:secret@localhost'}}", "would be committed"),
        ("models: {'a; rm': {engine: file, source: a}}", "rename"),
        ("models: {main: {engine: openai, source: a, revision: 1.10}}", "Put it in quotes"),
        (MODELS + "tolerances: {}", 'Did you mean "tolerance"?'),
        (MODELS + "tolerance: {slices: {a=b: {eror_rise: 1}}}", 'Did you mean "error_rise"?'),
        (MODELS + "tolerance: {clips: {007: {excuse: x}}}", "Put it in quotes"),
        (MODELS + "tolerance: {clips: {a: {excuse: ''}}}", "at least 1 character"),
        (MODELS + "tolerance: {models: {mian: {}}}", 'Did you mean "main"?'),
        (
            MODELS + "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
            "over the limit",
        ),
        (MODELS + "a: " + "[" * 40 + "]" * 40, "over the limit"),
    ],
)
def test_bad_params(text, message, tmp_path):
    with pytest.raises(AsrsnapError, match=re.escape(message)):
        for name, model in parse_settings(text).models.items():
            make_engine(name, model, tmp_path)


def test_a_misspelt_variable_or_slice_is_refused(project):
    with pytest.raises(AsrsnapError, match='Did you mean "preset"'):
        from_environment({"ASRSNAP_TOLERANCE_PRESETS": "strict"})
    project.from_files({"a": "yes"}).params(tolerance={"slices": {"language=eng": {"max_error_rate": 0}}})
    assert 'Did you mean "language=en"?' in project("pytest", 2)


def test_a_model_that_cannot_be_downloaded(project):
    project.listening(["yes"]).params({"main": {"engine": "qwen", "source": "nobody/nothing"}})
    assert '"nobody/nothing" is not a folder here and cannot be downloaded' in project(
        "asrsnap run", 2, HF_HUB_OFFLINE="1"
    )


def test_scoring_two_files(tmp_path):
    (tmp_path / "ref").write_bytes("\ufeffID\tText\r\na\tsend fifty boxes\r\n\r\nb\t<silence>\r\nc\tyes\r\n".encode())
    (tmp_path / "hyp").write_text(
        '{"id": "c", "text": ""}\n{"id": "a", "text": "Send 50 foxes."}\n{"id": "b", "text": "you"}'
    )
    result = json.loads(sh(tmp_path, "asrsnap score ref hyp --format json --keyword boxes"))
    assert (result["errors"], result["tokens"], result["clips"]["b"]["tokens"], result["keyword_recall"]) == (
        3,
        4,
        0,
        0,
    )
    assert "75.00%" in sh(tmp_path, "asrsnap score ref hyp")
    (tmp_path / "hyp").write_text("a\tsend\n")
    assert "no transcript for 2 ids" in sh(tmp_path, "asrsnap score ref hyp", 2)


@pytest.mark.parametrize(
    "saved",
    [
        '007\t"Yes", go\nno\n',
        'Monday\r\nID\tText\r\n007\t"Yes", go\r\n\r\nno\t\r\n',
        '"id"\t"text"\n"007"\t"""Yes"", go"\n"no"\t""\n',
        'text;speaker;id\n"""Yes"", go";Åsa;007\n;;no\n',
    ],
)
def test_transcripts_as_tables(tmp_path, saved):
    (tmp_path / "a").write_bytes(saved.encode())
    texts = {clip: one.text for clip, one in read_transcripts(tmp_path / "a", "a").items()}
    assert texts == {"007": '"Yes", go', "no": ""}
