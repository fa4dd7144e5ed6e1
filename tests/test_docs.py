"""The docs are true: their commands parse, their settings are valid, their Python runs and their links work."""

import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import click
import pytest

import asrsnap
from asrsnap.commands import COMMANDS, commands
from asrsnap.commands.add.listing import ImportSource
from asrsnap.engines.registry import BUILT_IN, make_engine
from asrsnap.judge.pair import Pair
from asrsnap.judge.tolerances import ClipRules, Rules
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Share
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.scoring.normalizer import normalizer_for
from asrsnap.settings import BenchSettings, NormalizerSettings, parse_settings

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "tool/asrsnap"
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
ALL_TEXT = "".join(PAGES.values())
SOME_MODEL = "models: {main: {engine: file, source: a}}\n"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", ALL_TEXT, re.DOTALL)


def command_lines():
    typed = [line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines()]
    typed += [line[2:] for block in blocks("console") for line in block.splitlines() if line.startswith("$ ")]
    return sorted({line for line in typed if line.startswith("asrsnap ")})


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", PAGES[page])
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def engine_options():
    for path in BUILT_IN.values():
        module, _, name = path.partition(":")
        yield getattr(import_module(f"asrsnap.engines.{module}"), name).options_type


def test_the_public_names():
    names = [getattr(asrsnap, name).__name__ for name in asrsnap.__all__]
    assert names == ["AsrsnapError", "Counts", "Score", "compare", "normalize", "score"]


@pytest.mark.parametrize("line", command_lines())
def test_documented_commands_parse(line):
    _, name, *arguments = shlex.split(re.split(r" (?:\|+|&&|>) ", line)[0], comments=True)
    command = commands.get_command(None, name)
    _, unexpected, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    assert not unexpected


@pytest.mark.parametrize("block", [one for one in blocks("yaml") if re.match("models|tolerance|normalizer|bench", one)])
def test_documented_settings_are_valid(block, tmp_path):
    settings = parse_settings(block if block.startswith("models") else SOME_MODEL + block)
    assert all(make_engine(name, model, tmp_path) for name, model in settings.models.items())


def test_documented_python_runs():
    examples = [doctest.DocTestParser().get_doctest(block, {}, "docs", None, 0) for block in blocks("pycon")]
    assert examples
    assert not any(doctest.DocTestRunner().run(example).failed for example in examples)


def test_every_setting_is_documented():
    sections = [Rules, ClipRules, NormalizerSettings, BenchSettings, *engine_options()]
    names = {name for section in sections for name in section.model_fields}
    assert sorted(name for name in names if not re.search(rf"`{name}`|\b{name}:", ALL_TEXT)) == []


def test_every_command_is_documented():
    names = [name for name in COMMANDS if not commands.get_command(None, name).hidden]
    assert [name for name in names if f"asrsnap {name}" not in ALL_TEXT] == []


def example_with(name, monkeypatch):
    """What the developers' example that defines this name gives for it. Other tests never see its rule or metric."""
    monkeypatch.setattr("asrsnap.scoring.metrics.METRICS", {})
    monkeypatch.setattr("asrsnap.judge.rules.registry.RULES", {})
    (block,) = [block for block in blocks("python") if re.search(rf"(?m)^(def|class) {name}\(", block)]
    defined = {"__name__": "example"}
    exec(block, defined)
    return defined[name]


def test_the_example_rule_fires_on_a_lost_word(monkeypatch):
    politeness = example_with("politeness", monkeypatch)
    said = "please close the door"
    normalizer = normalizer_for(NormalizerOptions(), "en")
    pair = Pair(
        clip=Clip("a", text=said), old=Transcript(said), new=Transcript("close the door"), normalizer=normalizer
    )
    assert [finding.measured for finding in politeness(pair)] == ["1 word"]


def test_the_example_metric_counts_a_missed_question(monkeypatch):
    example_with("questions", monkeypatch)
    assert asrsnap.score("Is it late?", "It is late.").metrics == {"questions": Share(count=1, of=1)}


def test_the_example_engine_names_a_missing_model(monkeypatch, tmp_path):
    model = parse_settings(SOME_MODEL).models["main"]
    engine = example_with("SphinxEngine", monkeypatch)("main", model, tmp_path)
    with pytest.raises(asrsnap.AsrsnapError, match="no such folder"):
        engine.provenance(str, online=False)


def test_the_example_importer_reads_its_layout(monkeypatch, tmp_path):
    (tmp_path / "PROMPTS").write_text("a hello there\n")
    listing = example_with("read_prompts", monkeypatch)(ImportSource.at(tmp_path))
    assert [(item.id, item.cells) for item in listing.items] == [("a", {"text": "hello there"})]


def test_the_files_that_the_developers_page_names_exist():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", PAGES[ROOT / "docs/development.md"])
    files = [path for path in paths if path.endswith("/") or Path(path).suffix]
    assert [path for path in files if not (ROOT / path).exists() and not (PACKAGE / path).exists()] == []


def test_the_pages_that_the_source_names_exist():
    sources = [path for suffix in ("py", "yml", "yaml", "html") for path in PACKAGE.rglob(f"*.{suffix}")]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text("utf-8"))}
    assert sorted(page for page in named if not (ROOT / page).exists()) == []


def test_links_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[ROOT / "README.md"]
    assert [page.name for page in PAGES if page.parent != ROOT and f"(docs/{page.name}" not in readme] == []
