import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asrsnap
from asrsnap import Counts, Score, normalize, score
from asrsnap.languages import NAMES, language_code

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/scoring.jsonl").read_text("utf-8").splitlines()
]

EQUAL = """
en | one hundred and five | 105
en | a hundred and five | one hundred five
en | between one hundred and two hundred | between 100 and 200
en | two thousand and nineteen, then twenty twenty one | 2019 then 2021
en | nineteen oh five | 1905
en | the nineteen nineties | the 1990s
en | zero zero seven | 007
en | call five five five one two three four | call 555-1234
en | $79.2 million | seventy nine point two million dollars
en | $2,500,000 | 2.5 million dollars
en | five dollars and fifty cents | $5.50
en | fifty cents | $0.50
en | minus five dollars | -$5
en | twenty pounds | £20
en | point five percent | 0.5%
en | zero point zero five | .05
en | ten oh five pm | 10:05 p.m.
en | at seven o'clock | at 7:00
en | seven am | 7:00 a.m.
en | half past nine | 9:30
en | a quarter to one | 12:45
en | two and a half hours | 2.5 hours
en | march third | March 3
en | the one hundred and second day | the 102nd day
en | fifteen milligrams | 15mg
en | five kilometres | 5 km
en | 1,500 | 1500
en | it's late and it's been long | it is late and it has been long
en | I won't, she'd said | I will not she had said
en | you shouldn't've | you should not have
en | Dr. Lee of the U.S. | doctor Lee of the US
en | my neighbour's favourite | my neighbor's favorite
en | R&D in Q3 | r and d in q three
en | OK | okay
en | −5 | -5
zh | 一百零五个 | 105个
zh | 两千五百元 | ¥2,500
zh | 三万五千 | 3.5万
zh | 三万五千 | 35000
zh | 一点五亿 | 1.5亿
zh | 三点一四 | 3.14
zh | 零下五度 | -5度
zh | 负三 | -3
zh | 下午三点半 | 下午3:30
zh | 十点三十分 | 10:30
zh | 十点零五分 | 10点05分
zh | 第三名 | 第3名
zh | 百分之三点五 | 3.5%
zh | 百分之百 | 100%
zh | 电话幺三九零零 | 电话13900
zh | 九八年 | 98年
zh | 看着裡面 | 看著里面
zh | 一，二，三 | 1，2，3
yue | 卅二蚊 | $32
yue | 兩點半 | 2:30
ja | 二千二十四年 | 2024年
ja | 二〇二四年 | ２０２４年
ja | 一万五千円 | 15,000円
ja | 三万五千円 | 3万5000円
ja | 五十パーセント | 50%
ja | 十時半 | 10:30
ja | ｶﾞｲﾄﾞ | ガイド
de | eins Komma fünf Prozent | 1,5 %
de | tausendfünfhundert Euro | 1.500 €
de | neunzehnhundertneunundneunzig | 1999
de | am dritten Mai | am 3. Mai
de | um zehn Uhr dreißig | um 10:30 Uhr
de | um zehn Uhr dreißig | um 10.30 Uhr
de | eine Million | 1.000.000
de | minus drei Grad | -3°
de | Straße | STRASSE
es | veintiún años | 21 años
es | treinta y cinco por ciento | 35 %
es | dos coma cinco | 2,5
es | mil novecientos noventa y nueve | 1999
es | a las diez y media | a las 10:30
es | el tercer piso | el 3.er piso
es | la primera vez | la 1ª vez
es | dos millones de euros | 2.000.000 €
fr | vingt et un jours | 21 jours
fr | mille cinq cents euros | 1 500 €
fr | trois virgule vingt-cinq | 3,25
fr | dix heures trente | 10h30
fr | vingt pour cent | 20 %
fr | cent pour cent | 100 %
fr | le premier mai | le 1er mai
fr | le vingt et unième siècle | le 21e siècle
fr | moins cinq | -5
fr | un cœur | un coeur
pt | vinte e cinco reais | R$ 25
pt | duas mil e quinhentas | 2.500
pt | dez e meia | 10h30
pt | o terceiro andar | o 3º andar
pt | cinquenta por cento | 50%
pt | uma hora | 1 hora
ar | ٢٥ | 25
el | ΟΔΟΣ | οδος
 | twenty five 這個 | 25 这个
"""

DIFFERENT = """
en | twenty five | 20 5
en | 3.25 | 3 25
en | 3.10 | 3.1
en | two thirty | two hundred thirty
en | hundreds of people | 100 of people
en | the 21st floor | the 21 floor
en | five million | 5 billion
en | minus five | 5
en | five milligrams | 5 g
en | five meters | five meter
en | five dollars | €5
en | ten thirty | 10:13
en | 10² | 102
en | 1/2 | 12
en | it is | it has
en | its | it's
en | we're | were
en | we'll | well
en | one tonne | one ton
en | x < 5 | x > 5
en | C++ | C
en | take a pill | take 1 pill
en | um yes | yes
zh | 三四个人 | 34个人
zh | 两三百 | 2300
zh | 百分之二十 | 20
zh | 一百二 | 102
zh | 十五 | 50
ja | 機械 | 机械
ja | びょういん | びよういん
de | 1.500 | 1,5
de | schon | schön
de | in Maßen | in Massen
es | año | ano
es | sí | si
fr | un livre | une livre
fr | ou | où
tr | ISI | isi
"""


def rows(table):
    return [[cell.strip() for cell in line.split("|")] for line in table.strip("\n").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["reference"])
def test_known_cases(case):
    counts = score(case["reference"], case["transcript"], language=case["language"]).mixed
    assert counts.errors > 0 if case["errors"] == "some" else counts.errors == case["errors"]
    assert counts.tokens == case.get("tokens", counts.tokens)


@pytest.mark.parametrize(("language", "one", "other"), rows(EQUAL))
def test_equal_where_only_the_form_differs(language, one, other):
    assert score(one, other, language=language).mixed.errors == 0
    assert score(other, one, language=language).mixed.errors == 0


@pytest.mark.parametrize(("language", "one", "other"), rows(DIFFERENT))
def test_different_everywhere_else(language, one, other):
    assert score(one, other, language=language).mixed.errors > 0
    assert score(other, one, language=language).mixed.errors > 0


def test_an_error_beside_a_number_counts_once():
    assert score("send twenty five boxes", "sent 25 foxes").mixed == Counts(4, substitutions=2)


def test_three_units():
    result = score("打开 wifi 设置", "打开 wife 设备", language="zh")
    assert (result.mixed, result.words, result.characters) == (Counts(5, 2), Counts(3, 2), Counts(8, 2))


def test_scores_add_up():
    both = sum([score("a b", "a", keywords=["b"]), score("c", "c d", keywords=["c"])], Score())
    assert both.mixed == Counts(3, deletions=1, insertions=1)
    assert both.keywords.rate == 0.5
    assert score("<silence>", "hello").mixed.rate is None


def test_choices():
    assert score("um yes", "yes", drop_fillers=True).mixed.errors == 0
    assert score("ask Jon Smyth", "ask john smith", equivalences=[["Jon Smyth", "John Smith"]]).mixed.errors == 0
    assert score("Yes. 1,500", "yes 1500", normalizer="none").mixed.errors == 2
    assert score("take it (not now)", "take it", normalizer="whisper").mixed.errors == 0
    assert score("vitamin b twelve", "vitamin B12", keywords=["B12"]).keywords.rate == 1
    with pytest.raises(asrsnap.AsrsnapError, match='Did you mean "whisper"'):
        score("a", "a", normalizer="wisper")


def test_languages_by_code_or_name():
    written = ["en-US", "eng", "ENGLISH", "Mandarin", "zh_CN", "zh+en", "Tagalog", "no", "Swahili"]
    assert list(map(language_code, written)) == ["en", "en", "en", "zh", "zh", "zh", "fil", "no", "sw"]
    with pytest.raises(asrsnap.AsrsnapError, match="unknown"):
        language_code("gibberish tongue")


def test_text_past_the_limit_is_refused():
    with pytest.raises(asrsnap.AsrsnapError, match="over the limit"):
        score("a " * 600_000, "a")


def test_a_long_list_of_numbers_has_no_anchors_to_lean_on():
    tens = {2: "twenty", 3: "thirty", 4: "forty"}
    ones = {1: "one", 2: "two", 3: "three"}
    pairs = random.Random(0).choices([(t, o) for t in tens for o in ones], k=500)
    spoken, digits = " ".join(f"{tens[t]} {ones[o]}" for t, o in pairs), " ".join(f"{t}{o}" for t, o in pairs)
    assert score(spoken, digits).mixed == Counts(1000)


LANGUAGES = st.sampled_from(["", *NAMES])
PIECES = "one hundred million and a point minus oh 0 5 1,500 . , : - ' $ % n't 's ß İ 二 十 万 点 零 两 廿 mil y"
TEXTS = st.text(st.characters()) | st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), max_size=30).map("".join)
SPACED = st.lists(st.sampled_from(PIECES.split()), max_size=12).map(" ".join)


@given(TEXTS | SPACED, LANGUAGES)
def test_normalizing_is_idempotent(text, language):
    once = normalize(text, language=language)
    assert normalize(once, language=language) == once


@given(TEXTS | SPACED, TEXTS | SPACED, LANGUAGES)
def test_scoring_never_crashes_and_the_reference_sets_the_length(reference, transcript, language):
    itself = score(reference, reference, language=language).mixed
    assert itself.errors == 0
    assert score(reference, transcript, language=language).mixed.tokens == itself.tokens


def generated_pairs():
    chance, words = random.Random(7), ["red", "green", "blue", "boat", "goat", "coat", "sail"]
    for _ in range(300):
        said = chance.choices(words, k=chance.randint(1, 25))
        heard = [new for old in said for new in chance.choices([[old], [], [old, "mast"], ["hull"]], [14, 1, 1, 1])[0]]
        yield " ".join(said), " ".join(heard)


def test_counts_agree_with_jiwer():
    for said, heard in generated_pairs():
        ours, theirs = score(said, heard), jiwer.process_words(said, heard)
        assert ours.words == Counts(len(said.split()), theirs.substitutions, theirs.deletions, theirs.insertions)
        assert ours.characters.rate == pytest.approx(jiwer.cer(said.replace(" ", ""), heard.replace(" ", "")))


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")
def test_counts_agree_with_sclite(tmp_path):
    pairs = list(generated_pairs())
    for side, name in enumerate(["ref.trn", "hyp.trn"]):
        (tmp_path / name).write_text("".join(f"{pair[side]} (spk_{n})\n" for n, pair in enumerate(pairs)))
    command = ["sctk", "sclite", "-r", "ref.trn", "trn", "-h", "hyp.trn", "trn", "-i", "rm", "-o", "rsum", "stdout"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    _, words, _, _, _, _, errors, _ = map(int, re.findall(r"\d+", re.search(r"\| Sum .*", output)[0]))
    ours = sum((score(*pair) for pair in pairs), Score()).words
    assert ours.tokens == words
    # sclite weighs a substitution at 4 and the others at 3, so now and then it takes a path with one more error.
    assert 0 <= errors - ours.errors <= 1
