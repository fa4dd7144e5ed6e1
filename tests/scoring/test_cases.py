"""The default normalizer on the tables in cases/."""

import json
from pathlib import Path

from asrsnap import score

CASES = Path(__file__).with_name("cases")


def table(name):
    lines = (CASES / f"{name}.txt").read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line and not line.startswith("#")]


def errors_both_ways(language, one, other):
    return [score(*pair, language=language).mixed.errors for pair in [(one, other), (other, one)]]


def test_equal_where_only_the_form_differs():
    assert [row for row in table("equal") if any(errors_both_ways(*row))] == []


def test_different_everywhere_else():
    assert [row for row in table("different") if not all(errors_both_ways(*row))] == []


def test_cases_with_known_counts():
    for line in (CASES.parents[1] / "cases/scoring.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        counts = score(case["reference"], case["transcript"], language=case["language"]).mixed
        assert counts.errors > 0 if case["errors"] == "some" else counts.errors == case["errors"], case
        assert counts.tokens == case.get("tokens", counts.tokens), case
