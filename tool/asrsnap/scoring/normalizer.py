"""The normalizers: `default` (equal where only the form differs), `none` and `whisper`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, lru_cache

from asrsnap.errors import AsrsnapError
from asrsnap.records.style import NORMALIZER_VERSIONS, Style
from asrsnap.scoring.lexicon import lexicon_for
from asrsnap.scoring.phrases import Phrases
from asrsnap.scoring.respell import Respeller
from asrsnap.scoring.splitting import splitter_for
from asrsnap.scoring.tokens import Tokens, as_written

MAX_CHARACTERS = 1_000_000  # about 18 hours of speech; alignment is quadratic


class Normalizer:
    """A style applied to one language. Get one from `normalizer_for`, which keeps what it has learned."""

    def __init__(self, style: Style, language: str) -> None:
        self._style = style
        self.version = style.version
        self.lexicon = lexicon_for(language, style.version)
        self.drops_tags = style.name == "default" and self.lexicon.drops_tags
        self._fillers = Phrases.of(self.lexicon.fillers) if style.drop_fillers else None
        self._split: Callable[[str], Tokens] = as_written
        if style.name == "default":
            self._split = splitter_for(self.lexicon).split
        elif style.name == "whisper":
            self._split = _whisper_splitter(language)

    def tokens(self, text: str) -> Tokens:
        """A text's tokens. Numbers keep their notation: `respell` compares their values."""
        if len(text) > MAX_CHARACTERS:
            raise AsrsnapError(
                f"a text of {len(text):,} characters is over the limit of {MAX_CHARACTERS:,}. Split the clip."
            )
        tokens = self._split(text)
        if not self._fillers:
            return tokens
        fillers = self._fillers.places(tokens)
        return tuple(token for at, token in enumerate(tokens) if at not in fillers)

    def respell(self, reference: Tokens, transcript: Tokens) -> Tokens:
        """The transcript, with the reference's tokens in place of each stretch that only writes them another way."""
        if reference == transcript:
            return transcript
        return self._respeller.respell(reference, transcript)

    def earlier_versions(self) -> list["Normalizer"]:
        """The same style in each earlier version, the latest first."""
        versions = [version for version in reversed(NORMALIZER_VERSIONS) if version < self.version]
        return [normalizer_for(replace(self._style, version=version), self.lexicon.language) for version in versions]

    @cached_property
    def _respeller(self) -> Respeller:
        lexicon = self.lexicon if self._style.name == "default" else None
        groups = [*(lexicon.same if lexicon else ()), *self._style.equivalences]
        return Respeller(lexicon, [map(self.tokens, group) for group in groups])


@lru_cache(maxsize=256)
def normalizer_for(style: Style, language: str) -> Normalizer:
    return Normalizer(style, language)


@cache
def _whisper_splitter(language: str) -> Callable[[str], Tokens]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize = EnglishTextNormalizer() if language in ("en", "") else BasicTextNormalizer()
    return lambda text: as_written(normalize(text))
