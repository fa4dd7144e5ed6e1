from dataclasses import replace

import pytest

from asrsnap.judge.symptoms import SYMPTOMS, flipped_chinese_script, symptoms
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Timeline, Transcript, Word
from asrsnap.scoring.normalizer import normalizer_for
from judging import EACH, LONG, judged_clip, rules_broken, state_of

SICK = [
    ("empty", "en", LONG, ""),
    ("text on silence", "en", "<silence>", "you"),
    ("a loop", "en", LONG, LONG + " and go" * 6),
    ("a loop", "en", LONG, f"{LONG} " + "ha" * 15),
    ("a loop of punctuation", "en", LONG, LONG + " ." * 12),
    ("truncation", "en", LONG, Transcript(LONG, flags=("truncated",))),
    ("leaked context", "en", LONG, f"{LONG} gasket flange torque"),
    ("a control tag", "en", LONG, f"<|en|>{LONG}"),
    ("a tag in brackets", "en", LONG, f"[MUSIC] {LONG}"),
    ("a note in brackets", "en", LONG, f"{LONG} (upbeat music)"),
    ("a tag in brackets", "en", LONG, f"♪ {LONG}"),
    ("a note in brackets", "zh", "请把记录发给大家", "请把记录发给大家（掌声）"),
    ("a label", "en", LONG, f"Transcript: {LONG}"),
    ("a label", "zh", "请把记录发给大家", "字幕：请把记录发给大家"),
    ("a masked word", "en", LONG, LONG.replace("sailor", "s*****")),
    ("a masked word", "en", LONG, LONG.replace("sailor", "sa*lor")),
    ("an emoji", "en", LONG, f"{LONG} 👍"),
    ("a tokenizer's mark", "en", LONG, LONG.replace("sailor", "sail@@ or")),
    ("a tokenizer's mark", "en", LONG, LONG.replace("sailor", "sail ##or")),
    ("a tokenizer's mark", "en", LONG, LONG.replace(" ", "▁")),
    ("a tokenizer's mark", "en", LONG, LONG.replace(" ", "Ġ")),
    ("a tokenizer's mark", "en", LONG, LONG.replace(" ", "_")),
    ("an escaped character", "en", LONG, LONG.replace("sailor", "sailor&#39;s")),
    ("an escaped character", "de", "schöne Boote", r"sch\u00f6ne Boote"),
    ("a wrapping of JSON or code", "en", LONG, f'{{"text": "{LONG}"}}'),
    ("a wrapping of JSON or code", "en", LONG, f"```\n{LONG}\n```"),
    ("a wrapping of JSON or code", "en", LONG, repr(LONG.encode())),
    ("text in a wrong encoding", "fr", "un été très chaud", "un été très chaud".encode().decode("cp1252")),
    ("a broken character", "de", "schöne Boote", "sch?ne Boote"),
    ("an unknown-token mark", "en", LONG, f"{LONG} ⁇"),
    ("an unknown-token mark", "en", LONG, LONG.replace("pier", "<UNK>")),
    ("a tag in brackets", "en", LONG, LONG.replace("pier", "<inaudible>")),
    ("a control tag", "en", LONG, f"{LONG}</s>"),
    ("a masked word", "zh", "他妈的走了", "他*的走了"),
    ("a broken character", "en", LONG, f"{LONG}\ufffd"),
    (
        "an earlier utterance repeated",
        "en",
        LONG,
        Transcript("good morning", live=Timeline(duration=1, first_word=0, repeated="good morning")),
    ),
    ("another language", "en", LONG, Transcript(LONG, "nl")),
    ("another script", "en", "okay then", "好的"),
    ("a letter of another script inside a word", "en", LONG, LONG.replace("sailor", "saиlor")),
    ("a letter of another script inside a word", "ru", "он купил новый билет домой", "он купил нoвый билет домой"),
    ("a letter of another script inside a word", "ko", "내일 다시 전화해 주세요", "내일 다시 전話해 주세요"),
]
WELL = [
    ("en", LONG, LONG.replace("old sailor", "(old tailor)")),
    ("en", f"[noise] {LONG}", f"[noise] {LONG}"),
    ("en", LONG, f"{LONG}......"),
    ("en", f"{LONG} 5 micrograms", f"{LONG} 5 μg"),
    ("en", LONG, LONG.replace("storm", "storm:")),
    ("en", LONG, f'"{LONG}"'),
    ("en", "meet me at ten thirty", "Meet me at 10:30."),
    ("pt", "não são irmãs", "NÃO SÃO IRMÃS"),
    ("mt", "il-jum", "Ġurnata"),
    ("hi", "वह घर गया", "वह घर गया |"),
    ("en", "no " * 12, "no " * 12),
    ("zh", "请用无线网络把记录发给大家", "请用WiFi把记录发给大家"),
    ("ko", "내일 아이폰을 사고 싶어요", "내일 iPhone을 사고 싶어요"),
    ("ja", "あしたはやすみです", "明日は休みです"),
    ("ja", "いて座にも", "いて座A*にも"),
    ("", "あしたはやすみです", "明日は休みです"),
    ("zh", "", "大家都关注三D行业"),
    ("en", "has it changed I think so", "Has it changed?i think so"),
    ("yue", "唔該", Transcript("唔該", "zh")),
]


def found(language, reference, transcript):
    transcript = Transcript(transcript) if isinstance(transcript, str) else transcript
    clip = Clip("a", text=reference, language=language, context="gasket flange torque")
    return symptoms(transcript, clip, normalizer_for(NormalizerOptions(), language))


@pytest.mark.parametrize(("name", "language", "reference", "transcript"), SICK)
def test_each_symptom_is_named(name, language, reference, transcript):
    assert found(language, reference, transcript) == [name]


def test_every_symptom_has_an_example():
    assert {name for name, *_ in SICK} >= set(SYMPTOMS)


@pytest.mark.parametrize(("language", "reference", "transcript"), WELL)
def test_ordinary_text_has_none(language, reference, transcript):
    assert found(language, reference, transcript) == []


def test_only_a_new_symptom_fails_and_a_second_one_is_new():
    assert rules_broken(LONG, f"{LONG} ⁇", f"{EACH} ⁇") == []
    assert judged_clip(LONG, f"{LONG} ⁇", f"⁇ {LONG} ⁇").findings[0].title.startswith("a new symptom: an unknown")


def test_an_unknown_token_may_be_scatter_and_a_control_tag_may_not():
    findings = judged_clip(LONG, LONG, LONG.replace("pier", "<unk> </s>")).findings
    assert {finding.title: finding.excusable for finding in findings if finding.rule == "symptoms"} == {
        "a new symptom: a control tag": False,
        "a new symptom: an unknown-token mark": True,
    }


def test_a_language_label_fails_only_with_other_words():
    assert rules_broken(LONG, Transcript(LONG, "en"), Transcript(LONG, "nl")) == []
    assert rules_broken(LONG, Transcript(LONG, "en"), Transcript(EACH, "nl")) == ["symptoms"]


def test_a_lone_hotword_is_no_leak_without_a_reference():
    clip = Clip("a", language="en", context="each")
    assert state_of([(clip, LONG, EACH)]).result.passed


def test_an_accepted_alternative_hides_no_new_flag_or_word_times():
    def passes(new):
        state = state_of([(Clip("a", text="send fifty boxes"), "send fifty boxes", new)])
        snapshot = replace(state.stored.snapshots["a"], also=("send fifty",))
        return state.judge(replace(state.stored, snapshots={"a": snapshot})).passed

    assert passes("send fifty")
    assert not passes(Transcript("send fifty", flags=("truncated",)))
    assert not passes(Transcript("send fifty", words=(Word("send", start=0, end=1), Word("fifty", start=1, end=2))))


def test_lost_punctuation_is_no_script_flip():
    assert flipped_chinese_script("這個問題，還沒談過。", "這個問題還沒談過") is False
    assert flipped_chinese_script("這個問題，還沒談過。", "这个问题还没谈过") is True
    assert flipped_chinese_script("yes", "no") is None
