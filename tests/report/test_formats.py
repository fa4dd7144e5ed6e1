"""One comparison in every format, against golden files. After a change of wording, update them and read the diff."""

import json
import re


def test_every_format(drifted, golden):
    assert drifted("asrsnap diff") == golden("txt", "terminal")
    assert failures(drifted("pytest -q -rN -p no:cacheprovider", status=1)) == golden("txt", "pytest")
    assert drifted("asrsnap diff --format markdown") == golden("md", "markdown")

    counts_only = drifted("asrsnap diff --format markdown --counts-only")
    assert not re.search("robe|pharmacy|ward|surname|nobody", counts_only)
    assert counts_only == golden("md", "counts-only")

    document = json.loads(drifted("asrsnap diff --format json --slice place=pharmacy"), parse_float=rounded)
    assert json.dumps(document, indent=1) + "\n" == golden("json", "json")

    # The styles and scripts are files of their own, and are tried in a browser.
    page = drifted("asrsnap diff --format html --slice place=pharmacy")
    assert page[page.index("<body>") : page.index("<script>")] == golden("html", "html")


def failures(output):
    """pytest's output from the first failure on, without its last line, which has the time."""
    lines = output[output.index("= FAILURES =") :].splitlines(keepends=True)
    return "".join(lines[1:-1])


def rounded(number):
    return float(f"{float(number):.3g}")
