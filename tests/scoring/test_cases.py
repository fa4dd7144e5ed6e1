"""The default normalizer on the tables in cases/, in each version."""

import json
from dataclasses import astuple
from pathlib import Path

import pytest

from asrsnap import normalize, score

CASES = Path(__file__).with_name("cases")


def table(name):
    lines = (CASES / f"{name}.txt").read_text("utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")] for line in lines if line and not line.startswith("#")]


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def errors_both_ways(language, one, other, version):
    pairs = [(one, other), (other, one)]
    return [score(*pair, language=language, normalizer_version=version).mixed.errors for pair in pairs]


@pytest.mark.parametrize(("name", "version"), [("equal", 1), ("equal", 2), ("equal_since_2", 2)])
def test_equal_where_only_the_form_differs(name, version):
    assert [row for row in table(name) if any(errors_both_ways(*row, version))] == []


@pytest.mark.parametrize(("name", "version"), [("different", 1), ("different", 2), ("different_since_2", 2)])
def test_different_everywhere_else(name, version):
    assert [row for row in table(name) if not all(errors_both_ways(*row, version))] == []


def test_cases_with_known_counts():
    for case in json_lines(CASES.parents[1] / "cases/scoring.jsonl"):
        counts = score(case["reference"], case["transcript"], language=case["language"]).mixed
        assert counts.errors > 0 if case["errors"] == "some" else counts.errors == case["errors"], case
        assert counts.tokens == case.get("tokens", counts.tokens), case


def test_version_1_scores_as_its_release_did():
    """The file is the output of the release that had version 1. Never write it again from today's code."""
    for case in json_lines(CASES / "version_1.jsonl"):
        style = {"language": case["language"], "normalizer_version": 1}
        result = score(case["reference"], case["transcript"], **style)
        counts = [list(astuple(one)) for one in (result.mixed, result.words, result.characters)]
        assert (normalize(case["transcript"], **style), counts) == (case["normalized"], case["counts"]), case
