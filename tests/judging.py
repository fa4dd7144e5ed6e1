"""Putting two sides before the judge, with no files."""

from asrsnap.gate.state import ModelState
from asrsnap.judge.results import WHOLE
from asrsnap.judge.sides import NewSide, Output, take_snapshot
from asrsnap.judge.tolerances import Policy, Rules, Tolerance
from asrsnap.records.clip import Clip
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.provenance import Provenance
from asrsnap.records.snapshot import SnapshotSet
from asrsnap.records.transcript import Recognition, Transcript

LONG = "after the storm the old sailor walked along the pier and checked every rope before he let the small boats go"
EACH = LONG.replace("every", "each")
MODEL = Provenance("python", "model:hear", weights="accepted")


def recognition(given):
    """From a text, a Transcript or a Recognition."""
    if isinstance(given, str):
        given = Transcript(given)
    return given if isinstance(given, Recognition) else Recognition(given)


def state_of(rows, environment=None, floor=None, listed=(), **tolerance):
    """Each row is (clip, old, new), and `new` may be a list of runs. `listed` are the keyword file's keywords."""
    snapshots, outputs = {}, {}
    for clip, old, new in rows:
        snapshots[clip.id] = take_snapshot(clip, recognition(old).transcript, None, NormalizerOptions())
        outputs[clip.id] = Output(tuple(map(recognition, new if isinstance(new, list) else [new])))
    return ModelState(
        name="main",
        stored=SnapshotSet(snapshots, provenance=MODEL, floor=floor),
        new_side=NewSide([row[0] for row in rows], outputs, provenance=MODEL, takes_audio=True),
        style=NormalizerOptions(keywords=frozenset(listed)),
        policy=Policy(Tolerance(**tolerance), "main", Rules(**environment or {})),
    )


def judged_clip(reference, old, new, language="en", keywords=(), **tolerance):
    clip = Clip("a", text=reference, language=language, keywords=keywords)
    return state_of([(clip, old, new)], **tolerance).result.clips["a"]


def rules_broken(reference, old, new, language="en", **tolerance):
    return [finding.rule for finding in judged_clip(reference, old, new, language, **tolerance).findings]


def failed_sets(rows, **tolerance):
    """The rules that fired, by set. A slice that has every clip only repeats the whole, and is left out."""
    sets = state_of(rows, **tolerance).result.sets
    distinct = [one for one in sets.values() if one.name == WHOLE or len(one.members) < len(rows)]
    return {one.name: [finding.rule for finding in one.findings] for one in distinct if one.findings}


def suite(count, changed, old=LONG, new=EACH, reference=LONG, **labels):
    """Clips that are all alike, of which the first few change in the same way."""
    name = "".join(labels.values())
    clips = [Clip(f"{name}{number}", text=reference, labels=labels) for number in range(count)]
    return [(clip, old, new if number < changed else old) for number, clip in enumerate(clips)]


def made_up_words(count, start=0):
    """Words that are all different, and that no word list holds."""
    consonants = "bcdfgjklmnpqrtvwxz"
    digits = [
        (number % 18, number // 18 % 18, number // 18**2 % 18, number // 18**3)
        for number in range(start, start + count)
    ]
    return ["q" + "".join(consonants[digit] for digit in four) for four in digits]


def scattered(count, wrong=0, change=lambda number, words: words, tokens=20, **labels):
    """Clips with no word in common, whose snapshots get `wrong` words wrong. `change` gives each new transcript."""
    name, rows = "".join(labels.values()), []
    for number in range(count):
        words = made_up_words(tokens, start=number * tokens)
        old = [word + "x" if place % 4 == 1 and place < 4 * wrong else word for place, word in enumerate(words)]
        clip = Clip(f"{name}{number}", text=" ".join(words), language="en", labels=labels)
        rows.append((clip, " ".join(old), " ".join(change(number, list(old)))))
    return rows


def misspell(places, clips):
    """A change that adds a letter to the words at these places, in the first few clips."""

    def change(number, words):
        return [word + "y" if place in places and number < clips else word for place, word in enumerate(words)]

    return change
