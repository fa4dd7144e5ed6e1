"""clips.csv as people really save it reads like a clean one, and a bad one gets a clear error."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.corpus.manifest import clips_of, parse_manifest
from asrsnap.corpus.table import Table, TableRow, render_table
from asrsnap.errors import AsrsnapError
from asrsnap.files import decode

CLEAN = 'id,audio,text,language,tags,start,speaker\n007,a.wav,"Yes, ""no"".",en,a;b,1.5,Åsa\nno,b.wav,会议,zh,,,\n'
SEMICOLONS = (
    'id;audio;text;language;tags;start;speaker\n007;a.wav;"Yes, ""no"".";en;"a;b";1,5;Åsa\nno;b.wav;会议;zh;;;\n'
)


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
        ("id,ground_truth\na,b", 'Rename "ground_truth"'),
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


@pytest.mark.parametrize(
    "text",
    [
        'id,audio,text\nc0,c0.wav,"send it\nc1,c1.wav,to the depot\nc2,c2.wav,a pipe of 5"\n',
        'id,audio,text\nc0,c0.wav,"send it\nmine,,a pipe of 5"\n',
        'id,text,language\na,"send it,en\nb,a pipe of 5",en\n',
        'id, text\na, "send it\nb, a pipe of 5"\n',
        'id;text\n1;"send it\n2;a pipe of 5"\n',
        'text,audio\n"send it,a.wav\na pipe of 5",b.wav\n',
        'text\tid\n"send it\ta\na pipe of 5"\tb\n',
    ],
)
def test_a_stray_quote_does_not_swallow_the_next_rows(text):
    with pytest.raises(AsrsnapError, match="line 2: a double quote is not closed on its line"):
        clips(text)


@pytest.mark.parametrize("columns", [["id", "text"], ["id", "audio", "text", "language"], ["text", "id"]])
@pytest.mark.parametrize(
    "reference",
    ["Dear Ann,\nWell, hello, you.\nYours,\nBo", "It costs\n1,500 euros", "one\n\ntwo", "你好,世界\n再见,朋友"],
)
def test_a_reference_of_several_lines_loads(columns, reference):
    cells = {"id": "a", "audio": "a.wav", "text": f'"{reference}"', "language": "en"}
    saved = f"{','.join(columns)}\n{','.join(cells[name] for name in columns)}\n"
    assert [clip.text for clip in clips(saved)] == [reference]


def test_a_reference_that_looks_like_rows_is_written_so_that_it_loads():
    written = render_table(Table(["id", "text"], [TableRow(line=0, cells={"id": "a", "text": "one\nb,two"})]))
    assert written == 'id,text\n"a","one\nb,two"\n'
    assert clips(written)[0].text == "one\nb,two"


@settings(max_examples=100)
@given(st.text(st.sampled_from("=+-@'a, \";\n会"), min_size=1).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_a_written_cell_is_no_formula_and_reads_back(text, delimiter):
    written = render_table(Table(["id", "text"], [TableRow(line=0, cells={"id": "a", "text": text})], delimiter))
    assert not re.match(rf'id.text\na{delimiter}"?[=+@-]', written.replace('"a"', "a", 1))
    assert clips(written)[0].text == text
