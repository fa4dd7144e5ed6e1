"""Seeded pairs of texts, for comparing asrsnap's counts with other scorers'."""

import random

WORDS = ["red", "green", "blue", "boat", "goat", "coat", "sail"]


def generated_pairs():
    chance = random.Random(7)

    def as_transcribed(word):
        return chance.choices([[word], [], [word, "mast"], ["hull"]], weights=[14, 1, 1, 1])[0]

    for _ in range(300):
        reference = chance.choices(WORDS, k=chance.randint(1, 25))
        yield " ".join(reference), " ".join(new for word in reference for new in as_transcribed(word))
