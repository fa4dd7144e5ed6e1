"""Reading what a server answers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.engines.openai.replies import (
    Arrival,
    ServerFault,
    read_reply,
    redirect_target,
    visible_so_far,
    without_prefixes,
)
from asrsnap.records.transcript import EMPTY_LAST_EVENT, QWEN_PREFIX
from http_server import chunk, events, ok

DELTA = {"type": "transcript.text.delta", "delta": "Yes,"}


def read(answer, timestamps=False):
    """The recognition in an answer whose lines come a second apart."""
    lines = [Arrival(seconds, line) for seconds, line in enumerate(answer.body.split("\n"))]
    return read_reply(lines, timestamps=timestamps).recognition()


def chat(content, reason="stop", **message):
    return ok({"choices": [{"message": {"content": content, **message}, "finish_reason": reason}]})


def done(text, **fields):
    return {"type": "transcript.text.done", "text": text, **fields}


def word(text, start, end):
    return {"word": text, "start": start, "end": end}


def test_a_chat_reply_gives_its_language_flags_and_tokens():
    choice = {"message": {"content": "language Cantonese<asr_text>唔該"}, "finish_reason": "length"}
    recognition = read(ok({"choices": [choice], "usage": {"completion_tokens": 5}}))
    transcript = recognition.transcript
    assert transcript.text == "唔該"
    assert transcript.language == "yue"
    assert transcript.flags == ("truncated",)
    assert recognition.telemetry.tokens == 5


@pytest.mark.parametrize(
    ("answer", "first_text_seconds"),
    [
        (events(chunk("language Eng"), chunk("lish<asr_text>Yes, "), chunk("please.", "stop"), "[DONE]"), 2),
        (events(DELTA, done("Yes, please.")), 0),
        (events(DELTA, DELTA | {"delta": " please."}, done("")), 0),
        (events(DELTA, DELTA | {"delta": " please."}, done(None)), 0),
        (events(chunk("Yes, please."), {"choices": [{"delta": None, "finish_reason": "stop"}]}), 0),
    ],
)
def test_a_stream_gives_its_text_and_when_that_began(answer, first_text_seconds):
    recognition = read(answer)
    assert recognition.transcript.text == "Yes, please."
    assert recognition.telemetry.first_text_seconds == first_text_seconds


PREFIX = "language English<asr_text>"


@pytest.mark.parametrize(
    ("answer", "repairs"),
    [
        (ok({"text": "Yes"}), ()),
        (events(DELTA, done("Yes,")), ()),
        (events(chunk("Yes", "stop")), ()),
        (events(done("")), ()),
        (ok({"text": PREFIX + "Yes"}), (QWEN_PREFIX,)),
        (events(chunk(PREFIX), chunk("Yes", "stop")), (QWEN_PREFIX,)),
        (events(DELTA | {"delta": PREFIX}, DELTA, done("Yes,")), (QWEN_PREFIX,)),
        (events(DELTA, done(" ")), (EMPTY_LAST_EVENT,)),
        (events(DELTA, done(PREFIX)), (EMPTY_LAST_EVENT,)),
    ],
)
def test_a_transcript_says_which_repairs_its_reply_needed(answer, repairs):
    assert read(answer).transcript.repairs == repairs


def test_silence_is_an_empty_transcript():
    assert read(events(done(""))).transcript.text == read(chat("language None<asr_text>")).transcript.text == ""


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (ok("<html>"), "not JSON"),
        (ok("[]"), "no transcript"),
        (ok({"text": None}), "no transcript"),
        (ok({"error": "full"}), "server error: full"),
        (ok({"object": "error", "message": "full"}), "server error: full"),
        (ok({"text": "Ye", "finish_reason": "abort"}), "ended it with `abort`"),
        (chat("Ye", "content_filter"), "ended it with `content_filter`"),
        (chat("Ye", "tool_calls"), "ended it with `tool_calls`"),
        (chat("", refusal="not that"), "refused: not that"),
        (events(chunk("Ye")), "broken stream"),
        (events(chunk("One piece.", "stop"), chunk(" And ano")), "broken stream"),
        (events("[DONE]"), "no transcript"),
        (events(chunk("Ye"), chunk("", "abort"), "[DONE]"), "ended it with `abort`"),
        (events(chunk("Ye", "error"), chunk("s", "stop")), "ended it with `error`"),
        (events(chunk("Ye"), {"error": {"message": "no memory"}}, "[DONE]"), "server error: no memory"),
        (events(DELTA, {"type": "error", "message": "no memory"}, "[DONE]"), "server error: no memory"),
        (ok(events(DELTA).body + 'event: error\ndata: {"detail": 1}\n\ndata: [DONE]\n'), "server error"),
    ],
)
def test_a_fault_is_never_a_transcript(answer, reason):
    with pytest.raises(ServerFault, match=reason):
        read(answer)


def test_gpt_transcribes_languages_are_read():
    languages = [{"code": "fr"}, {"code": "en"}]
    assert read(ok({"text": "Oui", "languages": languages})).transcript.language == "fr"
    assert read(events(done("Oui", languages=languages))).transcript.language == "fr"
    assert read(ok({"text": "", "languages": []})).transcript.language == ""


@pytest.mark.parametrize(
    "fields",
    [
        {"words": [word("the", 0, 1), word("depot", 1, 3)]},
        {"words": None, "segments": [{"words": [word("the", 0, 1)]}, {"words": [word("depot", 1, 3)]}]},
        {"words": [], "segments": [{"words": [word(" the", 0, 1), word(" dep", 1, 2), word("ot", 2, 3)]}]},
    ],
)
def test_word_times_are_found_wherever_they_are(fields):
    answer = ok({"text": "the depot", **fields})
    assert read(answer, timestamps=True).transcript.words == (("the", 0, 1), ("depot", 1, 3))
    assert read(answer).transcript.words is None


@pytest.mark.parametrize(
    ("text", "stripped"),
    [
        ("language English<asr_text>Send it.language English<asr_text>Now.", ("Send it. Now.", "English")),
        (
            "language None<asr_text>\nlanguage Chinese<asr_text>你好。language Chinese<asr_text>再见",
            ("你好。再见", "Chinese"),
        ),
        ("<asr_text>Oui", ("Oui", "")),
        ("the language English is hard", ("the language English is hard", "")),
    ],
)
def test_qwens_prefix_is_stripped_wherever_it_recurs(text, stripped):
    assert without_prefixes(text) == stripped


def test_a_prefix_that_is_still_coming_is_not_shown():
    assert visible_so_far("language Eng") == visible_so_far("language English<asr") == ""
    assert visible_so_far("language English<asr_text>Go.language") == "Go."
    assert visible_so_far("a foreign language") == "a foreign language"


@settings(max_examples=50)
@given(st.lists(st.text('aé你 "\\\n\u2028', max_size=5), min_size=1, max_size=6))
def test_a_stream_reads_as_the_whole_reply_would(pieces):
    streamed = read(events(*map(chunk, pieces), "[DONE]"))
    assert streamed.transcript == read(ok({"text": "".join(pieces)})).transcript


def test_a_word_that_whisper_cpp_wrapped_is_whole():
    segments = [
        {"text": " des app", "words": [word(" des", 0, 1), word(" app", 1, 2)]},
        {"text": "els", "words": [word("els", 2, 3)]},
    ]
    transcript = read(ok({"text": " des app\nels\n", "segments": segments}), timestamps=True).transcript
    assert transcript.text == "des appels"
    assert transcript.words == (("des", 0, 1), ("appels", 1, 3))


def test_another_servers_lines_are_not_run_together():
    assert read(ok({"text": "yes\nno", "segments": [{"text": "yes"}, {"text": "no"}]})).transcript.text == "yes\nno"


@pytest.mark.parametrize("location", ["http://asr.example.com/v1", "ftp://asr.example.com", "https://example.com:port"])
def test_a_redirect_that_is_not_safe_is_refused(location):
    with pytest.raises(ServerFault, match="bad redirect"):
        redirect_target("https://asr.example.com/v1", location)


def test_a_diarized_reply_keeps_its_speakers_whole_or_streamed():
    segments = [{"type": "transcript.text.segment", "speaker": who, "text": text} for who, text in ("A1", "B2")]
    for answer in (ok({"text": "1 2", "segments": segments}), events(*segments, done("1 2"))):
        assert read(answer).transcript.turns == (("A", "1"), ("B", "2"))
