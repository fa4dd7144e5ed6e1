"""The normalizers: `default` (equal where only the form differs), `none` and `whisper`."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain

from asrsnap.errors import AsrsnapError
from asrsnap.records.style import Style
from asrsnap.scoring.lexicon import Lexicon, american_spellings, lexicon_for
from asrsnap.scoring.respell import Respeller
from asrsnap.scoring.tokens import Tokens, as_written, fold, simplified, token_pattern

VERSION = 1  # raise it whenever any text would be scored differently
MAX_CHARACTERS = 1_000_000  # about 18 hours of speech; alignment is quadratic
_LONGEST_REMEMBERED = 40  # characters; longer stretches without a space rarely come twice


class Normalizer:
    """A style applied to one language."""

    def __init__(self, style: Style, language: str) -> None:
        self.lexicon = lexicon_for(language)
        self._fillers = frozenset(self.lexicon.fillers if style.drop_fillers else ())
        self._split: Callable[[str], Tokens] = as_written
        if style.name == "default":
            self._split = _Splitter(self.lexicon)
        elif style.name == "whisper":
            self._split = _whisper_splitter(language)
        groups = [*(self.lexicon.same if style.name == "default" else ()), *style.equivalences]
        self._respeller = Respeller(
            self.lexicon if style.name == "default" else None, [map(self.tokens, group) for group in groups]
        )

    def tokens(self, text: str) -> Tokens:
        if len(text) > MAX_CHARACTERS:
            raise AsrsnapError(
                f"a text of {len(text):,} characters is over the limit of {MAX_CHARACTERS:,}. Split the clip."
            )
        tokens = self._split(text)
        return tuple(token for token in tokens if token not in self._fillers) if self._fillers else tokens

    def respell(self, reference: Tokens, transcript: Tokens) -> Tokens:
        return self._respeller.respell(reference, transcript)


@lru_cache(maxsize=256)
def normalizer_for(style: Style, language: str) -> Normalizer:
    return Normalizer(style, language)


class _Splitter:
    """Works on one stretch between spaces at a time, so that a word is only ever worked out once."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._letters = str.maketrans(dict(lexicon.letters))
        self._pattern = token_pattern(
            suffixes=lexicon.suffixes, elides=lexicon.elides, decimal_comma=lexicon.decimal_comma is not False
        )
        self._spellings = american_spellings() if lexicon.british else {}
        self._remembered = lru_cache(maxsize=2**17)(self._stretch)

    def __call__(self, text: str) -> Tokens:
        stretches = text.split()
        short = text.isascii() or max(map(len, stretches), default=0) <= _LONGEST_REMEMBERED
        return tuple(chain.from_iterable(map(self._remembered if short else self._stretch, stretches)))

    def _stretch(self, text: str) -> Tokens:
        text = fold(simplified(fold(text, self._letters)) if self._lexicon.simplify else text, self._letters)
        return tuple(chain.from_iterable(map(self._word, self._pattern.findall(text))))

    def _word(self, word: str) -> Sequence[str]:
        if word in self._lexicon.distinct:
            return [word]
        word = word.replace("ß", "ss").replace("ς", "σ")
        if word in self._lexicon.words:
            return self._lexicon.words[word].split()
        tail: list[str] = []
        while "'" in word and (
            ending := next((e for e in self._lexicon.endings if word.endswith(e) and word != e), "")
        ):
            word, tail = word.removesuffix(ending).rstrip("'"), [self._lexicon.endings[ending], *tail]
            if word in self._lexicon.words or word in self._lexicon.distinct:
                return [*self._word(word), *tail]
        stem = word.removesuffix("'s")
        return [self._spellings[stem] + word[len(stem) :] if stem in self._spellings else word, *tail]


@cache
def _whisper_splitter(language: str) -> Callable[[str], Tokens]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize = EnglishTextNormalizer() if language in ("en", "") else BasicTextNormalizer()
    return lambda text: as_written(normalize(text))
