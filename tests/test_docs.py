"""The docs are true: their commands parse, their settings are valid and their Python runs."""

import doctest
import re
import shlex
from pathlib import Path

import click
import pytest

import asrsnap
from asrsnap.cli import commands
from asrsnap.engines.openai.engine import ServerOptions
from asrsnap.engines.python.engine import FunctionOptions
from asrsnap.engines.qwen.options import QwenOptions
from asrsnap.engines.registry import make_engine
from asrsnap.engines.transformers.options import TransformersOptions
from asrsnap.records.tolerance import Rules
from asrsnap.settings.params import BenchSettings, parse_settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_public_names():
    assert [getattr(asrsnap, name).__name__ for name in asrsnap.__all__] == [
        "AsrsnapError",
        "Counts",
        "Score",
        "normalize",
        "score",
    ]


def blocks(language):
    return [
        block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


@pytest.mark.parametrize(
    "line", [line for block in blocks("sh") for line in block.splitlines() if line.startswith("asrsnap ")]
)
def test_documented_commands_parse(line):
    _, name, *arguments = shlex.split(line, comments=True)
    command = commands.commands[name]
    _, unexpected, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    assert not unexpected


@pytest.mark.parametrize(
    "block", [block for block in blocks("yaml") if re.match("models|tolerance|normalizer|bench", block)]
)
def test_documented_settings_are_valid(block, tmp_path):
    settings = parse_settings(
        block if block.startswith("models") else "models: {main: {engine: file, source: a}}\n" + block
    )
    assert all(make_engine(name, model, tmp_path) for name, model in settings.models.items())


def test_documented_python_runs():
    results = [
        doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "docs", None, 0))
        for block in blocks("pycon")
    ]
    assert results and not any(result.failed for result in results)


def test_every_setting_and_command_is_documented_and_links_lead_somewhere():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    sections = [Rules, BenchSettings, QwenOptions, TransformersOptions, ServerOptions, FunctionOptions]
    assert not [
        name for section in sections for name in section.model_fields if not re.search(rf"`{name}`|\b{name}:", text)
    ]
    assert not [
        name for name, command in commands.commands.items() if not command.hidden and f"asrsnap {name}" not in text
    ]
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert not [link for page, link in links if not (page.parent / link).exists()]
