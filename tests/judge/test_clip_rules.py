import json
from pathlib import Path

import pytest

from asrsnap.judge.results import Kind
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import Recognition, Telemetry, Transcript, Word
from judging import EACH, LONG, judged_clip, made_up_words, rules_broken, state_of

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases/gate.jsonl").read_text("utf-8").splitlines()]
HALLUCINATION = "thank you all for watching and see you next time"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_known_cases(case):
    keywords = tuple(filter(None, [case.get("keywords")]))
    clip = Clip("a", text=case["text"], language=case["language"], keywords=keywords, context=case.get("context", ""))
    assert state_of([(clip, case["before"], case["after"])]).result.clips["a"].passed == case["passes"]


@pytest.mark.parametrize(
    ("language", "right", "wrong", "rules"),
    [
        ("en", "5 mg", "5 g", ["numbers"]),
        ("en", "minus five", "five", ["numbers"]),
        ("en", "for $5", "for €5", ["numbers"]),
        ("en", "at nine", "at nine thirty", ["numbers"]),
        ("en", "on the third", "on the first", ["numbers"]),
        ("en", "he can stay", "he can't stay", ["negations"]),
        ("en", "he doesn't", "he didn't", []),
        ("en", "oh well", "ah well", []),
        ("fr", "un chat", "le chat", []),
        ("fr", "deux chats", "des chats", ["numbers"]),
        ("de", "keine Zeit", "eine Zeit", ["negations"]),
        ("es", "con sal", "sin sal", ["negations"]),
        ("ru", "он не знал", "он знал", ["negations"]),
        ("zh", "一起走", "以起走", []),
        ("zh", "十一点", "十点", ["numbers"]),
        ("zh", "非常好", "飞常好", []),
        ("ja", "行きません", "行きます", ["negations"]),
    ],
)
def test_numbers_and_negations(language, right, wrong, rules):
    assert rules_broken(f"{LONG} {right}", f"{LONG} {right}", f"{LONG} {wrong}", language) == rules


@pytest.mark.parametrize(
    ("language", "right", "wrong", "rules"),
    [
        ("en", "mail pat at example dot com", "mail matt at example dot com", ["details"]),
        ("en", "see www.example.com/help now", "see www.example.com/health now", ["details"]),
        ("en", "code k x four now", "code k s four now", ["details"]),
        ("en", "flight BA249 today", "flight BE249 today", ["details"]),
        ("en", "a 10-year-old boy", "a 10-year-bold boy", []),
        ("en", "in May we sail", "in March we sail", ["details"]),
        ("en", "they march on", "they marched on", []),
        ("de", "am Montag früh", "am Sonntag früh", ["details"]),
        ("ru", "в начале июня", "в начале июля", ["details"]),
        ("ja", "火曜日に", "木曜日に", ["details"]),
        ("de", "wir gehen heute alle zusammen zum Hafen", "wirgehenheuteallezusammenzumHafen", ["spaces"]),
        ("de", "zwei hundert drei und zwanzig tausend", "zweihundertdreiundzwanzigtausend", []),
    ],
)
def test_addresses_codes_days_and_spaces(language, right, wrong, rules):
    around = f"{LONG} {{}} {EACH}".format
    assert rules_broken(around(right), around(right), around(wrong), language) == rules


def test_numbers_fire_only_where_the_snapshot_was_right():
    assert rules_broken(f"{LONG} at nine", f"{LONG} at five", f"{LONG} at ten") == []
    assert rules_broken(f"{LONG} 15 mg", f"{LONG} 15 ml", f"{LONG} 15 mg") == []
    assert rules_broken(f"{LONG} 15 mg", f"{LONG} 15 ml", f"{LONG} 50 mg") == ["numbers"]


def test_keywords_lost_and_regained():
    lost = judged_clip(LONG, LONG, EACH, keywords=("every",))
    regained = judged_clip(LONG, EACH, LONG, keywords=("every",))
    assert [finding.rule for finding in lost.findings] == ["keywords"]
    assert not lost.good_news
    assert regained.kind == Kind.IMPROVED
    assert regained.good_news
    assert regained.drifted
    assert not judged_clip("", EACH, LONG, keywords=("every",)).good_news


def without(phrase):
    return LONG.replace(phrase, "")


PASSAGE = "walked along the pier and checked"
EXAMPLES = {
    "dropped_run": without(PASSAGE),
    "added_run": LONG.replace("rope", f"rope {HALLUCINATION}"),
    "replaced_run": LONG.replace(PASSAGE, "se promena sur le quai puis vérifia"),
    "cut_end": without("small boats go"),
    "added_end": f"{LONG} thank you",
    "doubled": LONG.replace("every rope", "every rope every rope"),
    "rewritten": " ".join(word if place % 7 > 3 else word + "s" for place, word in enumerate(LONG.split())),
}


@pytest.mark.parametrize("rule", EXAMPLES)
@pytest.mark.parametrize("reference", [LONG, ""], ids=["referenced", "unreferenced"])
def test_each_rule_of_extent_fires_alone_and_can_be_turned_off(rule, reference):
    assert rules_broken(reference, LONG, EXAMPLES[rule]) == [rule]
    assert rules_broken(reference, LONG, EXAMPLES[rule], **{rule: None}) == []


@pytest.mark.parametrize("rule", EXAMPLES)
def test_no_rule_of_extent_fires_on_a_repair(rule):
    assert rules_broken(LONG, EXAMPLES[rule], LONG) == []


@pytest.mark.parametrize("rule", ["dropped_run", "added_run", "replaced_run", "doubled"])
def test_runs_are_found_in_a_long_recording_that_has_other_errors(rule):
    words = made_up_words(count=1600)
    misheard = [word + "x" if place % 9 == 0 else word for place, word in enumerate(words)]

    def around(some, middle):
        return " ".join([*some[:800], middle, *some[800:]])

    assert rules_broken(around(words, LONG), around(misheard, LONG), around(misheard, EXAMPLES[rule])) == [rule]
    assert rules_broken(around(words, LONG), around(misheard, EXAMPLES[rule]), around(misheard, LONG)) == []


def test_the_start_is_an_end_too():
    assert judged_clip(LONG, LONG, without("after the storm")).findings[0].title == "words were cut from the start"
    assert judged_clip(LONG, LONG, f"thank you {LONG}").findings[0].title == "a phrase was added at the start"


def test_words_that_sound_alike_are_no_replacement():
    assert rules_broken(LONG, LONG, LONG.replace(PASSAGE, "walk alone they peer an check")) == []
    assert rules_broken(f"{LONG} lighthousekeeping", f"{LONG} lighthousekeeping", f"{LONG} lite house keeper") == []


def test_short_clip():
    assert rules_broken("open the door", "open the door", "open the drawer") == ["short_clip"]
    assert rules_broken("", "open the door", "open the drawer") == ["short_clip"]
    assert rules_broken("open the door", "open a door", "open that door") == []
    assert rules_broken("um open the door", "um open the door", "open the door") == []
    assert rules_broken("um", "um", "") == []


def test_strict_and_formatting():
    assert rules_broken(LONG, LONG, EACH, preset="strict") == ["preset"]
    assert rules_broken(LONG, LONG, f"um {LONG}", preset="strict") == ["preset"]
    assert rules_broken(LONG, LONG, LONG.upper(), preset="strict") == []
    assert rules_broken(LONG, LONG, LONG.capitalize(), formatting=True) == ["formatting"]
    assert rules_broken(LONG, LONG, f"{LONG}.", formatting=True) == ["formatting"]
    assert rules_broken(LONG, LONG, EACH, formatting=True) == []


def test_space_around_a_transcript_is_no_change():
    assert judged_clip(LONG, LONG, f" {LONG}\n").kind == Kind.SAME
    assert judged_clip(LONG, LONG, f"{LONG}.").kind == Kind.FORMATTING


def test_passing_runs():
    assert rules_broken("yes", "yes", ["no"] * 2 + ["yes"] * 8) == []
    assert rules_broken("yes", "yes", ["no"] * 3 + ["yes"] * 7)[0] == "passing_runs"
    assert rules_broken("yes", "yes", ["no"] * 3 + ["yes"] * 7, passing_runs=None) == []


def timed(move, duration=None):
    words = tuple(Word(word, n + move(n), n + 0.8 + move(n)) for n, word in enumerate(LONG.split()))
    return Recognition(Transcript(LONG, words=words), Telemetry(duration=duration))


@pytest.mark.parametrize(
    ("new", "rules"),
    [
        (timed(lambda n: 0.1 * (n % 2)), []),
        (timed(lambda n: 0.5 * (n == 3)), []),
        (timed(lambda n: 0.2), ["shift"]),
        (timed(lambda n: 0.5 * (n % 3 == 0)), ["mistimed"]),
        (timed(lambda n: -2 * (n == 5)), ["timestamps"]),
        (timed(lambda n: 5 * (n == 20), duration=21), ["timestamps"]),
        (Transcript(LONG), ["timestamps"]),
        (Transcript(LONG, words=()), ["timestamps"]),
    ],
)
def test_word_times(new, rules):
    assert rules_broken(LONG, timed(lambda n: 0), new) == rules


def test_word_times_that_appear():
    assert judged_clip(LONG, LONG, timed(lambda n: 0)).findings[0].title == "word times are new"


@pytest.mark.parametrize(
    ("setting", "new"),
    [("numbers", f"{LONG} at 5"), ("negations", LONG.replace("let", "never let")), ("symptoms", f"{LONG} ⁇")],
)
def test_the_other_rules_can_be_turned_off(setting, new):
    off = {"added_end": None}
    assert rules_broken(LONG, LONG, new, **off) == [setting]
    assert rules_broken(LONG, LONG, new, **off, **{setting: False}) == []


@pytest.mark.parametrize(
    ("rule", "reference", "old", "new"),
    [
        ("numbers", "take 15 metformin", "take 15 met for men", "take 50 metformin"),
        ("numbers", "take metformin", "take met for men", "take 2 metformin"),
        ("negations", "he is allergic", "he is alergic", "he is not allergic"),
        ("negations", "do not overmedicate", "do not over med the cat", "do overmedicate"),
    ],
)
def test_a_repair_beside_it_does_not_excuse_a_change(rule, reference, old, new):
    assert rules_broken(f"{reference} {LONG}", f"{old} {LONG}", f"{new} {LONG}") == [rule]


def test_a_keyword_that_is_regained_elsewhere_does_not_excuse_its_loss():
    said = ("{} " + LONG + " {}").format
    old, new = said("warfarin", "warfare"), said("warfare", "warfarin")
    assert rules_broken(said("warfarin", "warfarin"), old, new, keywords=("warfarin",)) == ["keywords"]


def test_words_that_are_only_joined_keep_their_number():
    assert rules_broken(f"{LONG} first rate", f"{LONG} first rate", f"{LONG} firstrate") == []
    assert rules_broken(f"{LONG} not able", f"{LONG} not able", f"{LONG} notable") == ["negations"]
