"""For programs. docs/reference.md lists the keys, which are only ever added to."""

from dataclasses import asdict
from typing import Any

from asrsnap.judge.results import ClipResult, Comparison, Finding, ModelResult, SetResult, Side
from asrsnap.records.bench import BenchResult
from asrsnap.records.counts import counts_as_json
from asrsnap.report.ranking import standings_as_json
from asrsnap.report.summary import headline
from asrsnap.wording import as_json_line

Json = dict[str, Any]


def render(comparison: Comparison) -> str:
    document = {
        "passed": comparison.passed,
        "judged": comparison.judged,
        "headline": headline(comparison).text,
        "old": comparison.old_label,
        "new": comparison.new_label,
        "notes": comparison.notes,
        "models": _models(comparison),
        "run": _models(comparison.fresh_run) if comparison.fresh_run else {},
        "edits": [_fields(edit, "topic", "subject", "detail") for edit in comparison.edits],
        "matrix": {
            name: {one["name"]: one for one in standings_as_json(standings)}
            for name, standings in comparison.ranking.items()
        },
        "benches": [bench_as_json(bench) for bench in comparison.benches],
    }
    return as_json_line(document)


def bench_as_json(bench: BenchResult) -> Json:
    return {"passed": bench.passed, "verdict": bench.verdict, **asdict(bench)}


def _models(comparison: Comparison) -> Json:
    return {name: _model(model) for name, model in comparison.models.items()}


def _model(model: ModelResult) -> Json:
    return {
        **_fields(model, "passed", "verdict", "kinds", "notes", "cautions"),
        "causes": [str(change) for change in model.causes],
        "let_through": [clip.id for clip in model.let_through],
        "sets": {name: _set(one) for name, one in model.sets.items()},
        "clips": {name: _clip(clip) for name, clip in model.clips.items()},
    }


def _set(result: SetResult) -> Json:
    return {
        **_fields(result, "passed", "interval", "p_value", "problem"),
        "clips": len(result.members),
        "rated_clips": result.rated,
        "old": counts_as_json(result.old),
        "new": counts_as_json(result.new),
        "changed_tokens": result.changed.rate,
        **result.metrics.as_json(),
        "findings": [_finding(finding) for finding in result.findings],
    }


def _clip(clip: ClipResult) -> Json:
    return {
        **_fields(clip, "passed", "kind", "fragile", "excuse", "problem", "known_failure", "starts_to_pass"),
        "severity": round(clip.severity, 3),
        "findings": [_finding(finding) for finding in clip.findings],
        "waived": [_finding(finding, let_through=clip.is_let_through) for finding in clip.waived],
        "waiver": clip.waiver.name.lower() if clip.waiver else None,
        "let_through": clip.is_let_through,
        "why_waived": clip.waiver.value if clip.waiver else None,
        "old": _side(clip.old) if clip.old else None,
        "new": _side(clip.new) if clip.new else None,
    }


def _finding(finding: Finding, *, let_through: bool = False) -> Json:
    return {
        **_fields(finding, "rule", "title", "measured", "allowed", "limit", "good_news", "detail", "clips"),
        "causes": [{"old": cause.old, "new": cause.new} for cause in finding.causes],
        "let_through": let_through,
    }


def _side(side: Side) -> Json:
    counts = side.counts
    return {
        "text": side.transcript.text,
        "errors": counts.errors if counts else None,
        "tokens": counts.tokens if counts else None,
    }


def _fields(record: object, *names: str) -> Json:
    """The keys that are named as the record's own fields are."""
    return {name: getattr(record, name) for name in names}
