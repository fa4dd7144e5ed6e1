"""Nothing that a user or a model wrote can steer a terminal."""

import json
import re
import shlex

from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.wording import as_json_line, command, printable

STEERING = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
LABEL = "a\x1b[2J\x9b\u202e'b"
RIGHT = "after the storm the old sailor walked along the pier and checked every rope"
WRONG = "after a storm the odd sailor talked along the pier and checked every hope"


def test_no_command_prints_one_and_the_accept_command_still_works(quick):
    ids = [f"c{n}" for n in range(8)]
    quick.from_files(dict.fromkeys([*ids, "other"], RIGHT))
    rows = [{"id": clip, "text": RIGHT, "language": "en", "tags": LABEL, "keywords": LABEL} for clip in ids]
    quick.clips([*rows, {"id": "other", "text": RIGHT, "language": "en"}])
    quick.say(dict.fromkeys(ids, f"{WRONG} \x1b]0;\x07") | {"other": RIGHT})
    quick("asrsnap run")
    failure = quick("pytest -v", status=1)
    reports = [quick(f"asrsnap diff --all --format {form}") for form in ("terminal", "markdown", "json", "html")]
    reports += [quick(f"asrsnap errors --format {form}") for form in ("terminal", "markdown", "json")]
    assert [STEERING.findall(output) for output in [failure, *reports]] == [[]] * 8

    accept = next(line for line in failure.splitlines() if "Accept with" in line and "tags=" in line)
    quick(accept.partition("Accept with: ")[2])
    quick("pytest")


@settings(max_examples=50)
@given(st.text(st.characters(max_codepoint=0x2070)))
def test_any_text_is_safe_in_a_command_and_unchanged_in_json(text):
    assert shlex.split(command("echo", text)) == ["echo", printable(text)]
    assert json.loads(as_json_line(text)) == text
    assert not STEERING.search(command("echo", text) + as_json_line(text))
