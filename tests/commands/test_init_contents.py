import re

import pytest

from asrsnap.commands.init import contents
from asrsnap.commands.init.contents import first_model, render_models
from asrsnap.errors import AsrsnapError
from asrsnap.settings import parse_settings, parse_yaml


@pytest.mark.parametrize(
    ("engine", "source"),
    [
        (None, None),
        ("transformers", None),
        ("qwen", "1.10"),
        ("openai", "http://localhost:8000/v1"),
        ("python", "mine:hear"),
        ("command", "sh -c 'cat \"$0\" # all' {audio}"),
        ("file", "a: b #1.jsonl"),
    ],
)
def test_the_first_model_reads_back(tmp_path, engine, source):
    model = first_model(tmp_path, engine=engine, source=source, options={"timestamps": False})
    assert parse_settings(render_models(model)).models == {"main": model}
    assert model.engine == (engine or "qwen")
    assert source in (None, model.source)


@pytest.mark.parametrize(
    ("engine", "source", "options", "message"),
    [
        ("quen", None, {}, 'Did you mean "qwen"?'),
        ("python", None, {}, "--source my_module:transcribe"),
        ("openai", "localhost", {}, "Give a base URL"),
        ("qwen", None, {"dtpye": "float32"}, 'Did you mean "dtype"?'),
    ],
)
def test_a_model_that_could_not_run_is_refused(tmp_path, engine, source, options, message):
    with pytest.raises(AsrsnapError, match=re.escape(message)):
        first_model(tmp_path, engine=engine, source=source, options=options)


def test_params_gains_a_model_once_and_a_chosen_one_is_never_dropped(tmp_path):
    one, other = (first_model(tmp_path, engine="file", source=name, options={}) for name in "ab")
    text = contents.with_model("rate: 0.1  # mine", one, was_chosen=True)
    assert text.startswith("rate: 0.1  # mine\nmodels:\n")
    assert contents.with_model(text, one, was_chosen=True) == contents.with_model(text, other, was_chosen=False) == text
    with pytest.raises(AsrsnapError, match="has models already"):
        contents.with_model(text, other, was_chosen=True)


@pytest.mark.parametrize(
    "theirs", ["", "vars:\n  - a: 1", "stages:\n", "# mine\r\nstages:  # here\r\n    train:\r\n        cmd: echo\r\n"]
)
def test_the_stages_join_the_users(theirs):
    merged = contents.with_stages(theirs)
    assert set(theirs.splitlines()) < set(merged.splitlines())
    assert {"asrsnap", "asrsnap-report"} <= parse_yaml(merged, "")["stages"].keys()
    assert contents.with_stages(merged) == merged
    assert ("\r\n" in theirs) == (merged.count("\r\n") == merged.count("\n"))


@pytest.mark.parametrize("theirs", ["stages: {train: {cmd: echo}}", "- a list"])
def test_a_pipeline_that_cannot_be_extended_is_left_alone(theirs):
    with pytest.raises(AsrsnapError, match="Add these stages"):
        contents.with_stages(theirs)
