"""A command line's words and its fingerprint. No program is started."""

import re
import shlex
from typing import Annotated

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.engines.base import ADDED, Options
from asrsnap.engines.command_lines import CommandLine, split_words
from asrsnap.engines.python.dependencies import may_ask_for_names, trace_imports
from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.files import file_digest
from asrsnap.settings import Model
from scripted import Scripted


def command(project, source, **options):
    return make_engine("main", Model(engine="command", source=source, options=options), project.root)


def identity(project, source, **options):
    return command(project, source, **options).provenance(file_digest, online=False)


def program(project, name, content="#!/bin/sh\n"):
    project.write(name, content)
    (project.root / name).chmod(0o755)


@settings(max_examples=50)
@given(st.text("{}audio $;'\"\\\n-"))
def test_a_value_stays_one_word_whatever_it_holds(context):
    line = CommandLine(
        Scripted(), "source", f"python {shlex.quote('my file')} --prompt={{context}} {{audio}} {{other}}"
    )
    assert line.filled({"context": context, "audio": "a.wav"})[1:] == [
        "my file",
        f"--prompt={context}",
        "a.wav",
        "{other}",
    ]


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("'my weights.bin'", "my weights.bin"),
        ("--model=models/a.bin", "models/a.bin"),
        ("-m models", "models/deep/a.bin"),
        ("models/{language}.bin", "models/fr.bin"),
        ("../store/[v1].bin", "../store/[v1].bin"),
    ],
)
def test_every_word_that_names_a_file_or_folder_counts(quick, words, file):
    quick.write(file, "first")
    before = identity(quick, f"python {words} {{audio}}")
    quick.write("unnamed.bin", "other")
    assert identity(quick, f"python {words} {{audio}}") == before
    quick.write(file, "second")
    assert identity(quick, f"python {words} {{audio}}").weights != before.weights


def test_files_variables_and_ignored_words(quick, monkeypatch):
    def weights():
        options = {"files": ["lib/*.py"], "variables": ["BEAMS"], "ignore": ["run.log", "."]}
        return identity(quick, "python --log=run.log . /dev/stdout {audio}", **options).weights

    quick.write("lib/a.py", "")
    seen = [weights()]
    quick.write("run.log", "a line")
    assert weights() == seen[0]
    quick.write("lib/a.py", "edited")
    seen.append(weights())
    monkeypatch.setenv("BEAMS", "5")
    assert len({*seen, weights()}) == 3


def test_a_script_of_the_project_is_the_model_and_a_built_program_is_a_library(quick):
    for name, content, is_model in (("hear.sh", "#!/bin/sh\n", True), ("build/hear", "\x7fELF", False)):
        program(quick, name, content)
        before = identity(quick, f"./{name} {{audio}}")
        program(quick, name, content + "more")
        after = identity(quick, f"./{name} {{audio}}")
        assert (after.weights != before.weights) == is_model
        assert (after.libraries != before.libraries) == (not is_model)


def test_the_packages_of_a_programs_environment_count(quick):
    program(quick, "env/bin/hear")
    quick.write("env/conda-meta/libhear-1.0.json", "")
    before = identity(quick, "env/bin/hear {audio}")
    (quick.root / "env/conda-meta/libhear-1.0.json").rename(quick.root / "env/conda-meta/libhear-1.1.json")
    after = identity(quick, "env/bin/hear {audio}")
    assert after.weights == before.weights
    assert after.libraries != before.libraries


def test_a_program_behind_a_wrapper_counts(quick):
    assert identity(quick, "env A=1 python {audio}").libraries.keys() >= {"env", "python"}


@pytest.mark.parametrize(
    ("source", "options", "complaint"),
    [
        ("python 'open {audio}", {}, "no closing quotation"),
        ("python {audio} | head -1", {}, '"|" needs a shell'),
        ("python {audio} 2>/dev/null", {}, '"2>/dev/null" needs a shell'),
        ("no-such-program {audio}", {}, 'there is no program "no-such-program"'),
        ("python clip.wav", {}, "is given no audio"),
        ("python {manifest} {language}", {}, "{language} cannot go with {manifest}"),
        ("env sh -ec 'hear {audio} {context}'", {}, "sh would run a clip's context as code"),
        ("bash -euo pipefail -c 'hear {audio} {context} | tail -1'", {}, "bash would run a clip's context as code"),
        ("sh -cx -- 'hear {audio} {context}'", {}, "sh would run a clip's context as code"),
        ("python -W ignore -c 'hear(\"{context}\")' {audio}", {}, "python would run a clip's context as code"),
        ("node --eval='hear(\"{context}\")' {audio}", {}, "node would run a clip's context as code"),
        ("sh -c 'hear {audio}'", {"audio": "original"}, "sh would run the name of a clip's file as code"),
        ("python . {audio}", {}, "names a folder that holds the project"),
        ("python {audio}", {"files": ["gone/"]}, 'nothing matches "gone/"'),
        ("python {audio}", {"files": ["models/**.bin"]}, '"models/**.bin"'),
        ("python {audio}", {"files": ["."]}, '"." names a folder that holds the project'),
    ],
)
def test_a_line_that_cannot_work_is_refused(quick, source, options, complaint):
    with pytest.raises(AsrsnapError, match=re.escape(complaint)):
        identity(quick, source, **options)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("sh -c 'hear {audio} | tail -1'", {}),
        ("""bash -o pipefail -c 'hear "$1" "$2"' sh {audio} {context}""", {"audio": "original"}),
        ("python -W ignore hear.py -c {context} {audio}", {}),
        ("python --runtime node --prompt {context} {audio}", {}),
    ],
)
def test_a_line_that_runs_no_text_of_the_corpus_is_allowed(quick, source, options):
    assert identity(quick, source, **options).weights


@pytest.mark.parametrize("context", ["--log=notes.txt", "-5 degrees", "@options.txt"])
def test_a_context_never_becomes_an_option(context):
    line = CommandLine(Scripted(), "source", "python hear.py -c {context} --prompt={context}")
    assert line.filled({"context": context})[-2:] == [f" {context}", f"--prompt={context}"]


def test_a_windows_path_keeps_its_backslashes():
    line = r'bin\hear.exe -m "C:\My Models\" #1'
    assert split_words(line, windows=True) == ["bin\\hear.exe", "-m", "C:\\My Models\\", "#1"]


def test_a_hidden_file_in_a_listed_folder_counts(quick):
    quick.write("weights/.store/model.bin", "first")
    before = identity(quick, "python {audio}", files=["weights"])
    quick.write("weights/.store/model.bin", "second")
    assert identity(quick, "python {audio}", files=["weights"]) != before


def test_which_file_is_where_counts_outside_the_project_too(quick):
    store = quick.root.parent / "store"
    quick.write("../store/current/model.bin", "first")
    before = identity(quick, "python {audio}", files=[str(store)])
    (store / "current").rename(store / "spare")
    assert identity(quick, "python {audio}", files=[str(store)]) != before


@pytest.mark.parametrize(
    ("entry", "is_reused"),
    [
        ({}, False),
        ({"options": {"variables": ["BEAMS"]}}, False),
        ({"options": {"files": ["model.bin"]}}, True),
        ({"revision": "v1"}, True),
        ({"options": {"cache": True}}, True),
        ({"revision": "v1", "options": {"cache": False}}, False),
    ],
)
@pytest.mark.parametrize(("engine", "source"), [("command", "python {audio}"), ("python", "mine:hear")])
def test_results_are_reused_only_when_the_entry_says_what_decides_them(tmp_path, engine, source, entry, is_reused):
    made = make_engine("main", Model(engine=engine, source=source, **entry), tmp_path)
    assert (made.why_uncached("weights") == "") == is_reused


def test_the_cache_option_is_no_part_of_the_record():
    assert Options(cache=True).recorded() == Options().recorded()


def test_a_quoted_operator_is_only_text(quick):
    assert identity(quick, "python --separator '|' --start '<|en|>' {audio}").weights


def test_an_added_option_is_recorded_only_when_it_is_set():
    class Later(Options):
        beams: Annotated[int, ADDED] = 1

    assert Later().recorded() == Later(beams=1).recorded() == {"timestamps": False}
    assert Later(beams=5).recorded() == {"timestamps": False, "beams": 5}


@pytest.mark.parametrize(
    ("code", "may"),
    [
        ("def hear(samples, **hints): ...", False),
        ("def hear(samples, *, path, **hints): ...", True),
        ("@wrapped\ndef hear(samples): ...", True),
        ("def hear(samples): ...\nhear = wrapped(hear)", True),
        ("from elsewhere import hear", True),
    ],
)
def test_a_clips_name_stays_out_of_the_key_only_for_a_function_that_plainly_lacks_it(quick, code, may):
    quick.write("mine.py", code)
    assert may_ask_for_names("mine:hear", quick.root) == may


def test_the_program_that_runs_the_gate_is_none_of_a_functions_imports(quick):
    quick.write("mine.py", "import __main__  # where a pickle looks for its classes")
    assert trace_imports("mine", quick.root) == ({quick.root / "mine.py"}, set())
