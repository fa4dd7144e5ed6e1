"""Bad settings get an error that names the key and the fix."""

import re

import pytest

from asrsnap.engines.registry import make_engine
from asrsnap.errors import AsrsnapError
from asrsnap.settings import from_environment, parse_settings

MODELS = "models: {main: {engine: file, source: a}}\n"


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
        ("models: {main: {engine: python, source: a, options: {arguments: {a: [.nan]}}}}", "arguments.a: found NaN"),
        ('models: {main: {engine: file, source: "a\\ud800"}}', "is not valid Unicode"),
        (MODELS + 'tolerance: {clips: {"\\udce9": {excuse: x}}}', "is not valid Unicode"),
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


def test_a_misspelt_variable_or_slice_is_refused(quick):
    with pytest.raises(AsrsnapError, match='Did you mean "preset"'):
        from_environment({"ASRSNAP_TOLERANCE_PRESETS": "strict"})
    quick.from_files({"a": "yes"}).params(tolerance={"slices": {"language=eng": {"max_error_rate": 0}}})
    assert 'Did you mean "language=en"?' in quick("pytest", status=2)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("models: {main: {engine: file, source: a, revision: 2026-12-01}}", "models.main.revision"),
        (MODELS + "train: {since: [2026-12-01 10:00:00]}", "train.since"),
        (MODELS + "train: !!set {a, b}", "train"),
    ],
)
def test_what_would_stop_dvc_is_refused_only_where_dvc_reads_it(text, key):
    assert parse_settings(text).models
    with pytest.raises(AsrsnapError, match=rf"{key}: .* Put it in quotes"):
        parse_settings(text, for_dvc=True)
