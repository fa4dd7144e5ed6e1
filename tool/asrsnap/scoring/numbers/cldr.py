"""Spelling numbers by CLDR's rules, through unicode-rbnf."""

from typing import TYPE_CHECKING

from asrsnap.scoring.lexicon import Lexicon
from asrsnap.scoring.splitting import splitter_for
from asrsnap.scoring.tokens import Tokens

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_SOFT_HYPHEN = "\xad"  # CLDR puts one between the parts of a number that is written as one word


class Speller:
    """Spells a number in each of one language's genders and cases, as normalized tokens."""

    def __init__(self, engine: "RbnfEngine", lexicon: Lexicon) -> None:
        self._engine = engine
        self._split = splitter_for(lexicon).split
        names = [name for name, rules in engine.rulesets.items() if not rules.is_private]
        self._cardinal_rules = [
            name for name in names if name.startswith("spellout-cardinal") or name == "spellout-numbering"
        ]
        # An ordinal that is a cardinal with a word beside it ("thứ bảy") is left to be read as just that.
        self._ordinal_rules = [
            name
            for name in names
            if name.startswith("spellout-ordinal") and all(len(words) == 1 for words in self._spell(7, [name]))
        ]

    @classmethod
    def for_lexicon(cls, lexicon: Lexicon) -> "Speller | None":
        from unicode_rbnf import RbnfEngine

        if lexicon.language not in RbnfEngine.get_supported_languages():
            return None
        return cls(RbnfEngine.for_language(lexicon.language), lexicon)

    def cardinals(self, number: int) -> list[Tokens]:
        return self._spell(number, self._cardinal_rules)

    def ordinals(self, number: int) -> list[Tokens]:
        return self._spell(number, self._ordinal_rules)

    def _spell(self, number: int, rule_names: list[str]) -> list[Tokens]:
        from unicode_rbnf.engine import FormatOptions, NoRuleForNumberError

        try:
            result = self._engine.format_number(
                number, ruleset_names=rule_names, options=FormatOptions.PRESERVE_SOFT_HYPENS
            )
        except (NoRuleForNumberError, ValueError):  # ValueError: there are no such rules
            return []
        texts = dict.fromkeys(result.text_by_ruleset.values())
        spellings = [self._split(text.replace(_SOFT_HYPHEN, " ")) for text in texts]
        # Past the end of its rules, a language writes digits.
        return [words for words in spellings if words and all(word[0].isalpha() for word in words)]
