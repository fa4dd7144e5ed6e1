"""Scoring and judging for other programs. `asrsnap` exports these names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from click import unstyle

from asrsnap.errors import AsrsnapError
from asrsnap.judge.model import judge_transcripts
from asrsnap.judge.results import WHOLE, Comparison, Finding
from asrsnap.judge.rules.words import Preset
from asrsnap.judge.tolerances import Rules
from asrsnap.languages import language_code
from asrsnap.records.clip import Clip
from asrsnap.records.counts import Counts
from asrsnap.records.normalizer import NORMALIZER_NAMES, NormalizerName, NormalizerOptions
from asrsnap.records.transcript import Transcript
from asrsnap.report import markdown, phrases, terminal
from asrsnap.scoring.metrics import Attempt, Score, measure
from asrsnap.scoring.normalizer import Normalizer, normalizer_for
from asrsnap.scoring.tokens import join
from asrsnap.wording import a_few, quoted, shortened, suggestion

__all__ = ["AsrsnapError", "Counts", "Score", "compare", "normalize", "score"]


def normalize(text: str, *, language: str = "", normalizer: NormalizerName = "default") -> str:
    """The text as a snapshot's `normalized` line shows it. Numbers keep their notation; `score` compares values."""
    _require_text("text", text)
    return join(_normalizer(NormalizerOptions(name=normalizer), language).tokens(text))


def score(
    reference: str,
    transcript: str,
    *,
    language: str = "",
    normalizer: NormalizerName = "default",
    keywords: Iterable[str] = (),
    equivalences: Iterable[Iterable[str]] = (),
    drop_fillers: bool = False,
) -> Score:
    """Count a transcript's errors. Add scores up to get a corpus's: `sum(scores, Score())`."""
    _require_text("reference", reference)
    _require_text("transcript", transcript)
    options = NormalizerOptions(
        name=normalizer,
        drop_fillers=drop_fillers,
        equivalences=tuple(_phrases("each group of equivalences", group) for group in equivalences),
    )
    own_keywords = _phrases("keywords", keywords)
    return measure(Attempt(reference, Transcript(transcript), _normalizer(options, language), own_keywords))


class Reason(NamedTuple):
    """A rule that fired. `where` is a clip's id, or the name of a set."""

    where: str
    rule: str
    description: str


@dataclass(frozen=True, repr=False)
class Judgement:
    """What `compare` found. It is true if it passed, and prints as `asrsnap diff` would."""

    verdict: str  # "pass", "fail", or under no-worse "unproven"
    passed: bool
    old_rate: float | None  # the error rates; None with no references
    new_rate: float | None
    interval: tuple[float, float] | None  # 95%, of the change in error rate
    findings: list[Reason]
    let_through: list[Reason]  # the findings that the scatter around them excused
    _comparison: Comparison = field(compare=False)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return unstyle(terminal.render_comparison(self._comparison)).rstrip()

    def _repr_markdown_(self) -> str:
        return markdown.render(self._comparison)


def compare(
    old: Mapping[Any, str],
    new: Mapping[Any, str],
    references: Mapping[Any, str] | None = None,
    *,
    language: str = "",
    keywords: Iterable[str] = (),
    preset: Preset = "default",
) -> Judgement:
    """The gate's verdict on the change from the old transcripts to the new. Each argument has texts by clip id."""
    before, after = _texts("old", old), _texts("new", new)
    said = _texts("references", {} if references is None else references)
    for side, missing in (("new", before.keys() - after.keys()), ("old", after.keys() - before.keys())):
        if missing:
            raise AsrsnapError(f'{side} has no transcript for {a_few(sorted(map(quoted, missing)))}. Silence is "".')
    if not before:
        raise AsrsnapError("old and new are empty, so there is nothing to compare.")
    if said and said.keys().isdisjoint(before):
        raise AsrsnapError(f"references has none of the transcripts' ids, such as {quoted(next(iter(before)))}.")
    if preset not in get_args(Preset):
        raise AsrsnapError(f"preset {quoted(preset)} is unknown. {suggestion(preset, get_args(Preset))}")

    code = _checked_language_code(language)
    result = judge_transcripts(
        "new",
        [Clip(clip, text=said.get(clip, "").strip(), language=code) for clip in before],
        old={clip: Transcript(text) for clip, text in before.items()},
        new={clip: Transcript(text) for clip, text in after.items()},
        style=NormalizerOptions(keywords=frozenset(_phrases("keywords", keywords))),
        rules=Rules(preset=preset),
    )
    if result.problems:
        raise AsrsnapError(phrases.problems(result)[0])
    whole = result.sets[WHOLE]
    of_sets = [_reason(one.name, finding) for one in phrases.by_interest(result) for finding in one.findings]
    of_clips = [_reason(clip.id, finding) for clip in result.differing for finding in clip.findings]
    return Judgement(
        verdict=result.verdict.value,
        passed=result.passed,
        old_rate=whole.old.rate,
        new_rate=whole.new.rate,
        interval=whole.interval,
        findings=of_sets + of_clips,
        let_through=[_reason(clip.id, finding) for clip in result.let_through for finding in clip.waived],
        _comparison=Comparison("old", "new", {result.name: result}),
    )


def _reason(where: str, finding: Finding) -> Reason:
    words = phrases.changed_words(finding)
    return Reason(where, str(finding.rule), f"{finding.title}: {words}" if words else phrases.explain(finding))


def _texts(name: str, texts: Mapping[Any, str]) -> dict[str, str]:
    """Lists are refused, since pairing by place goes wrong in silence when one of them loses an item."""
    if not hasattr(texts, "items"):
        raise AsrsnapError(
            f"{name} should map ids to texts, found a {type(texts).__name__}. Try dict(zip(ids, texts))."
        )
    by_id: dict[str, str] = {}
    for clip, text in texts.items():
        _require_text(f"{name}[{clip!r}]", text)
        if str(clip) in by_id:
            raise AsrsnapError(f"{name} has the id {quoted(str(clip))} twice.")
        by_id[str(clip)] = text
    return by_id


def _require_text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise AsrsnapError(f"{name} should be a string, found {shortened(repr(value), 60)}.")


def _phrases(name: str, phrases: Iterable[str]) -> tuple[str, ...]:
    if isinstance(phrases, str) and phrases:  # it would be read letter by letter
        raise AsrsnapError(f"{name} should be a list, found the string {quoted(phrases)}. Put it in brackets.")
    listed = tuple(phrases)
    for phrase in listed:
        _require_text(f"an item of {name}", phrase)
    return listed


def _checked_language_code(written: str) -> str:
    _require_text("language", written)
    return language_code(written)


def _normalizer(options: NormalizerOptions, language: str) -> Normalizer:
    if options.name not in NORMALIZER_NAMES:
        hint = suggestion(options.name, NORMALIZER_NAMES)
        raise AsrsnapError(f"normalizer {quoted(options.name)} is unknown. {hint}")
    return normalizer_for(options, _checked_language_code(language))
