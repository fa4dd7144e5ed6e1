"""One comparison in every format, against golden files. After a change of wording, update them and read the diff."""

import json
import re


def test_terminal(drifted, golden):
    assert drifted("asrsnap diff") == golden("txt")


def test_pytest(drifted, golden):
    output = drifted("pytest -q -rN -p no:cacheprovider", 1)
    assert output[output.index("= FAILURES =") :].partition("\n")[2].rsplit("\n", 2)[0] + "\n" == golden("txt")


def test_markdown(drifted, golden):
    assert drifted("asrsnap diff --format markdown") == golden("md")


def test_markdown_with_counts_only(drifted, golden):
    comment = drifted("asrsnap diff --format markdown --counts-only")
    assert not re.search("robe|pharmacy|ward|surname|nobody", comment)
    assert comment == golden("md")


def test_json(drifted, golden):
    document = json.loads(drifted("asrsnap diff --format json --slice place=pharmacy"), parse_float=rounded)
    assert json.dumps(document, indent=1) + "\n" == golden("json")


def test_html(drifted, golden):
    """The markup and the data. The styles and scripts are files of their own, and are tried in a browser."""
    page = drifted("asrsnap diff --format html --slice place=pharmacy")
    assert page[page.index("<body>") : page.index("<script>")] == golden("html")


def rounded(number):
    return float(f"{float(number):.3g}")
