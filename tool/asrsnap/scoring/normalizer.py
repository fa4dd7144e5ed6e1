"""The normalizers: `default` (equal where only the form differs), `none` and `whisper`."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache

from asrsnap.errors import AsrsnapError
from asrsnap.records.clip import is_silence
from asrsnap.records.normalizer import NormalizerOptions
from asrsnap.records.transcript import Turn, turns_of
from asrsnap.scoring.lexicon import Lexicon, lexicon_for
from asrsnap.scoring.respell import Respeller
from asrsnap.scoring.spelling import splitter_for
from asrsnap.scoring.tokens import Phrases, Tokens, as_written

MAX_CHARACTERS = 1_000_000  # about 18 hours of speech; alignment is quadratic

_SOUNDS = r"laugh\w*|applause|music|noise|cough\w*|sigh\w*|inaudible|unintelligible|silence|crosstalk|pause"
_SPEAKER = "Speaker|SPEAKER|Spk|SPK|Sprecher|Locuteur|Intervenant|Hablante|Orador|Falante|Parlante|Spreker|Спикер"
_UNSPACED_SPEAKER = "说话人|說話人|发言人|發言人|話者|화자"
_ROLE = "agent|caller|client|customer|doctor|guest|host|interviewee|interviewer|moderator|operator|patient|speaker"
_SENTENCE_START = r"(?:(?m:^)|(?<=[.?!…] ))"
_COLON = r" ?[:：](?!\d\d)"  # and not that of a time
_SPEAKER_LABEL = "|".join(
    [
        rf"(?:\b(?:{_SPEAKER})|{_UNSPACED_SPEAKER})[ _#-]?(?:\d{{1,3}}|[A-Z]){_COLON}",
        rf"\b(?:(?:speaker|spk)[ _-]?|S)\d{{1,3}}{_COLON}",
        # A name is not taken for a label, since "Note: ..." and "Warning: ..." look the same and were said.
        rf"{_SENTENCE_START}(?i:{_ROLE})(?: \d{{1,3}}| [A-Z])?{_COLON}",
    ]
)
# WebVTT's voice tag, which may have classes, as `<v.loud Esme>` does.
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,100})?[ \t]([^<>\n]{0,200})>")
# Tags are the notes in a reference that nobody said, such as `[noise]`, `<unk>` and `Speaker 1:`.
_TAG = "|".join(
    [
        r"\[[^\[\]\n]{1,40}\]",
        r"\{[^{}\n]{1,40}\}",
        r"【[^【】\n]{1,40}】",
        r"<(?![\s\d=.$-])[^<>\n]{1,40}(?<!\s)>",  # and not "x < 5 or y > 3"
        r"\+\+\w{1,40}\+\+",
        r"(?<!\S)%[A-Z]{2,40}\b",
        rf"\((?i:{_SOUNDS})\)",  # other words in round brackets were said
        _SPEAKER_LABEL,
    ]
)
_MAY_OPEN_A_TAG = re.compile(r"[\[{【<+%(:：]")


class Normalizer:
    """The options applied to one language. Get one from `normalizer_for`, which keeps what it has learned."""

    def __init__(self, options: NormalizerOptions, language: str) -> None:
        self.options = options
        self.language = language
        self.lexicon = lexicon_for(language)
        self.drops_tags = options.name == "default"
        self._fillers = Phrases.of(self.lexicon.fillers) if options.drop_fillers else None
        self._split: Callable[[str], Tokens] = as_written
        if options.name == "default":
            self._split = splitter_for(self.lexicon).split
        elif options.name == "whisper":
            self._split = _whisper_splitter(language)

    def tokens(self, text: str) -> Tokens:
        """A text's tokens, less any voice tag. Numbers keep their notation: `respell` compares their values."""
        if len(text) > MAX_CHARACTERS:
            raise AsrsnapError(
                f"a text of {len(text):,} characters is over the limit of {MAX_CHARACTERS:,}. Split the clip."
            )
        tokens = self._split(without_voices(text) if "<" in text else text)
        if not self._fillers:
            return tokens
        fillers = self._fillers.places(tokens)
        return tuple(token for at, token in enumerate(tokens) if at not in fillers)

    def respell(self, reference: Tokens, transcript: Tokens) -> Tokens:
        """The transcript, with the reference's tokens in place of each stretch that only writes them another way."""
        if reference == transcript:
            return transcript
        return self._respeller.respell(reference, transcript)

    @cached_property
    def _respeller(self) -> Respeller:
        lexicon = self.lexicon if self.options.name == "default" else None
        groups = [*(_equal_phrases(lexicon) if lexicon else ()), *self.options.equivalences]
        return Respeller(lexicon, [map(self.tokens, group) for group in groups])


@lru_cache(maxsize=256)
def normalizer_for(options: NormalizerOptions, language: str) -> Normalizer:
    return Normalizer(options, language)


def reference_tokens(reference: str, normalizer: Normalizer) -> Tokens:
    """The tokens that were said. Tags such as `[noise]` are not among them."""
    if is_silence(reference):
        return ()
    return normalizer.tokens(without_tags(reference) if normalizer.drops_tags else reference)


def transcript_tokens(transcript: str, normalizer: Normalizer, reference: str = "") -> Tokens:
    """The tokens that a model wrote. A tag counts as words, unless the reference has the same tag."""
    if is_silence(transcript):
        return ()
    return normalizer.tokens(without_tags_of(reference, transcript) if normalizer.drops_tags else transcript)


def _equal_phrases(lexicon: Lexicon) -> list[Sequence[str]]:
    """A language's groups of equal phrases, with "thats" beside "that's" in each that has it."""
    bare = {contraction: contraction.replace("'", "") for contraction in lexicon.loose_apostrophes}
    groups = [[*group, *(bare[phrase] for phrase in group if phrase in bare)] for group in lexicon.same]
    grouped = set().union(*groups)
    return [*groups, *(pair for pair in bare.items() if pair[0] not in grouped)]


@cache
def _whisper_splitter(language: str) -> Callable[[str], Tokens]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    normalize = EnglishTextNormalizer() if language in ("en", "") else BasicTextNormalizer()
    return lambda text: as_written(normalize(text))


def without_voices(text: str) -> str:
    """A text with one space in place of each voice tag and the space around it."""
    pieces = _VOICE.split(text.replace("</v>", "<v >"))[::2]
    return " ".join(filter(None, map(str.strip, pieces))) if len(pieces) > 1 else text


def without_tags(reference: str) -> str:
    """A reference with a space in place of each tag."""
    if not _MAY_OPEN_A_TAG.search(reference):
        return reference
    return re.sub(_TAG, " ", without_voices(reference))


def without_tags_of(reference: str, transcript: str) -> str:
    """A transcript less the tags that its reference has too. Any other tag is text that the model made up.

    Speakers' labels are arbitrary, so where the reference has any, the transcript may have its own.
    """
    if not _MAY_OPEN_A_TAG.search(transcript):
        return transcript
    if turns_in(reference):
        transcript = re.sub(_SPEAKER_LABEL, " ", without_voices(transcript))
    expected = {tag.lower() for tag in re.findall(_TAG, reference)}
    return re.sub(_TAG, lambda tag: " " if tag[0].lower() in expected else tag[0], transcript)


def turns_in(text: str) -> tuple[Turn, ...]:
    """The turns that a text marks, with voice tags or else with labels such as `Speaker 1:`.

    >>> turns_in("<v Ann>Hello. <v Bo>Hi.")
    (Turn(speaker='Ann', text='Hello.'), Turn(speaker='Bo', text='Hi.'))
    """
    if "<v" in text:
        pieces = _VOICE.split(text.replace("</v>", " "))
    elif ":" in text or "：" in text:
        pieces = re.split(f"({_SPEAKER_LABEL})", text)
    else:
        return ()
    labels = [label.strip(" :：") for label in pieces[1::2]]
    return turns_of(zip([None, *labels], pieces[::2], strict=True)) or ()
