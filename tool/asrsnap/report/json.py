"""For programs. docs/formats.md lists the keys; they are only ever added to."""

from dataclasses import asdict
from typing import Any

from asrsnap.judge.clip_result import ClipResult, Side
from asrsnap.judge.comparison import Comparison, ModelResult, SetResult
from asrsnap.records.bench import BenchResult
from asrsnap.records.counts import counts_as_json
from asrsnap.wording import as_json_line


def render(comparison: Comparison) -> str:
    document = {
        "passed": comparison.passed,
        "judged": comparison.judged,
        "old": comparison.old_label,
        "new": comparison.new_label,
        "notes": comparison.notes,
        "models": {name: _model(model) for name, model in comparison.models.items()},
        "edits": [edit._asdict() for edit in comparison.edits],
        "matrix": {
            name: {model: cell._asdict() for model, cell in row.items()} for name, row in comparison.matrix.items()
        },
        "benches": list(map(bench_as_json, comparison.benches)),
    }
    return as_json_line(document)


def bench_as_json(bench: BenchResult) -> dict[str, Any]:
    return {"passed": bench.passed, **asdict(bench)}


def _model(model: ModelResult) -> dict[str, Any]:
    return {
        "passed": model.passed,
        "verdict": model.verdict,
        "kinds": model.kinds,
        "causes": model.causes,
        "notes": model.notes,
        "sets": {name: _set(one) for name, one in model.sets.items()},
        "clips": {name: _clip(clip) for name, clip in model.clips.items()},
    }


def _set(result: SetResult) -> dict[str, Any]:
    return {
        "passed": result.passed,
        "clips": len(result.members),
        "old": counts_as_json(result.old),
        "new": counts_as_json(result.new),
        "interval": result.interval,
        "p_value": result.p_value,
        "changed_tokens": result.changed.rate,
        "keyword_recall": result.keywords.rate,
        "language_accuracy": result.language.rate,
        "findings": list(map(asdict, result.findings)),
        "problem": result.problem,
    }


def _clip(clip: ClipResult) -> dict[str, Any]:
    return {
        "passed": clip.passed,
        "kind": clip.kind,
        "findings": [{key: getattr(finding, key) for key in finding.__slots__} for finding in clip.findings],
        "old": clip.old and _side(clip.old),
        "new": clip.new and _side(clip.new),
        "fragile": clip.fragile,
        "excuse": clip.excuse,
        "problem": clip.problem,
    }


def _side(side: Side) -> dict[str, Any]:
    counts = side.counts
    return {"text": side.transcript.text, "errors": counts and counts.errors, "tokens": counts and counts.tokens}
