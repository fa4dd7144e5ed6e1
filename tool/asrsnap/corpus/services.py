"""The JSON that a service or a program gives for one clip. Each layout is one function, and `_layout_of` chooses."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from asrsnap.corpus.jsonlines import require_unicode
from asrsnap.errors import AsrsnapError
from asrsnap.languages import reported_language
from asrsnap.records.transcript import TRUNCATED, Transcript, Word, turns_of
from asrsnap.scoring.tokens import is_unspaced, join
from asrsnap.wording import printable, quoted, shortened

Json = dict[str, Any]

_KNOWN_LAYOUTS = "Whisper, whisper.cpp, OpenAI, Deepgram, AssemblyAI, AWS, Google, Azure and ElevenLabs"
_UNFINISHED = ("error", "failed", "queued", "processing", "in_progress")  # statuses
_PAUSE_SECONDS = 0.5  # between two phrases of one channel
_AZURE_TIMES = (
    ("offsetMilliseconds", "durationMilliseconds", 1000),
    ("offsetInTicks", "durationInTicks", 10**7),
    ("Offset", "Duration", 10**7),
)
_AZURE_ENDINGS = ("Success", "NoMatch", "InitialSilenceTimeout", "BabbleTimeout", "EndOfDictation")
# A letter or a digit, with the marks that open its word.
_LETTER = re.compile(r"(?:(?<!\S)[^\w\s]++)?(\w)")


class ReportedError(AsrsnapError):
    """A reply says that there is no transcript. That fails one clip, and is never taken for silence."""

    def __init__(self, report: object) -> None:
        super().__init__(f"reported: {printable(shortened(str(report), 400))}")


class _Piece(NamedTuple):
    """A word, or a segment with its words."""

    text: str
    start: float | None = None
    end: float | None = None
    speaker: str | int | None = None
    words: Sequence["_Piece"] = ()
    channel: str | int | None = None


def transcript_of(reply: Json) -> Transcript:
    """The transcript in a reply of any known layout. Raises ReportedError if it holds an error instead."""
    error = reply.get("error")
    if error is True or (error and not isinstance(error, int | float)):  # a number is someone's error rate
        raise ReportedError(error.get("message", error) if isinstance(error, dict) else error)
    has_failed = str(reply.get("status")).lower() in _UNFINISHED or reply.get("success") is False
    if not reply.get("text") and (has_failed or (reply.get("errors") and isinstance(reply["errors"], list))):
        raise ReportedError(
            reply.get("errors") or reply.get("message") or f"its status is {reply.get('status', 'failed')}"
        )
    try:
        return _layout_of(reply)(reply)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as fault:
        detail = f"{fault} is missing" if isinstance(fault, KeyError) else str(fault)
        raise AsrsnapError(f"the JSON is incomplete or damaged ({printable(shortened(detail, 80))})") from None


def _layout_of(reply: Json) -> Callable[[Json], Transcript]:
    match reply:
        case {"status": "completed"} if "audio_url" in reply or {"id", "language_code", "words"} <= reply.keys():
            return _assemblyai
        case {"language_code": _, "text": _, "words": list()} | {"transcripts": [{"words": _}, *_]}:
            return _elevenlabs
        case {"text": _} | {"segments": list()}:
            return _whisper
        case {"transcription": list()}:
            return _whisper_cpp
        case {"results": {"channels": _}}:
            return _deepgram
        case {"results": {"transcripts": _}}:
            return _aws
        case {"combinedPhrases": _} | {"combinedRecognizedPhrases": _}:
            return _azure
        case {"RecognitionStatus": _}:
            return _azure_short
        case {"results": list(results)} if not results or any("alternatives" in result for result in results):
            return _google
    if re.search(r"'total_?[bB]illed\w+':|'result_?[eE]nd\w+':|google\.cloud\.speech", str(reply)):
        return _google  # with no speech it has no results, and only its bill tells whose it is
    for key in ("err_msg", "detail", "message", "Message"):
        if reply.get(key):
            raise ReportedError(reply[key])
    keys = shortened(", ".join(map(quoted, reply)), 80) or "no keys"
    raise AsrsnapError(f'JSON with {keys} has no known layout. Known are {{"text": ...}} and those of {_KNOWN_LAYOUTS}')


def _whisper(reply: Json) -> Transcript:
    """Whisper's, WhisperX's and OpenAI's layout, which is also asrsnap's own: `text` or `segments`, and `words`."""
    segments = []
    for one in reply["segments"] if isinstance(reply.get("segments"), list) else ():
        if "text" in reply and not (isinstance(one, dict) and ("text" in one or isinstance(one.get("words"), list))):
            continue  # beside a text, segments of some other kind do no harm
        if one.get("error"):
            raise ReportedError(one["error"])
        words = [_piece(word) for word in one.get("words") or ()]
        segments.append(_piece({"text": _joined(_whole_words(words)) or None} | one)._replace(words=words))
    text = reply.get("text", _joined(segments))
    if not isinstance(text, str):
        raise AsrsnapError(f'"text" should be a string, found {str(text)[:60]}')
    if text == "".join(f"{one.text}\n" for one in segments) and (text[:1] == " " or not text.isascii()):
        # whisper.cpp's server ends each segment with a newline, even in the middle of a word.
        text = "".join(one.text for one in segments)
        segments = [_Piece(text, words=[word for one in segments for word in one.words])]
    elif segments and text.casefold().startswith(f"{segments[0].speaker}: {segments[0].text.strip()}".casefold()):
        text = _joined(segments)  # OpenAI's diarized text has the labels in it
    segments = [one._replace(words=_whole_words(one.words)) for one in segments]
    language = reply.get("language") or next(iter(reply.get("languages") or ()), "")  # gpt-transcribe lists them
    transcript = _assembled(segments, language.get("code") if isinstance(language, dict) else language, text)
    if reply.get("words") is not None:
        whole = _assembled([_Piece(text, words=_listed_words(reply["words"]))])
        timed = whole.words or transcript.words or ()
        transcript = replace(transcript, words=timed, turns=whole.turns or transcript.turns)
    return replace(transcript, flags=(TRUNCATED,)) if reply.get("truncated") else transcript


def _listed_words(entries: Any) -> list[_Piece]:
    are_objects = all(isinstance(entry, dict) for entry in entries)
    if not are_objects or (entries and not any("start" in entry or "speaker" in entry for entry in entries)):
        raise AsrsnapError('"words" should be a list of {"word", "start", "end"}, in seconds')
    return [_piece(entry) for entry in entries]


def _whisper_cpp(reply: Json) -> Transcript:
    """`whisper-cli -oj`. With `-ojf` it has the tokens' times, and with `-di` a speaker, which is "?" in doubt."""
    segments = []
    for one in reply["transcription"]:
        tokens = [
            _Piece(token["text"], token["offsets"]["from"] / 1000, token["offsets"]["to"] / 1000)
            for token in one.get("tokens", ())
            if "offsets" in token and not token["text"].startswith("[_")
        ]
        segments.append(_Piece(one["text"], speaker=one.get("speaker", "").strip("?"), words=_whole_words(tokens)))
    return _assembled(segments, reply.get("result", {}).get("language"), "".join(one.text for one in segments))


def _assemblyai(reply: Json) -> Transcript:
    words = [
        _Piece(word["text"], word["start"] / 1000, word["end"] / 1000, word.get("speaker") or word.get("channel"))
        for word in reply.get("words") or ()
    ]
    return _assembled([_Piece(reply["text"] or "", words=words)], reply.get("language_code"))


def _elevenlabs(reply: Json) -> Transcript:
    """Among its words are the spaces between them, and sounds such as (laughter), which its text has too."""
    channels = reply.get("transcripts") or [reply]
    segments = []
    for number, channel in enumerate(channels):
        words = [_piece({"speaker": word.get("speaker_id")} | word) for word in channel["words"]]
        segments.append(_Piece(channel["text"], words=words, channel=number))
    return _assembled(segments, channels[0].get("language_code"))


def _deepgram(reply: Json) -> Transcript:
    segments, languages = [], []
    for number, channel in enumerate(reply["results"]["channels"]):
        for best in channel["alternatives"][:1]:
            words = [_piece(one | {"word": one.get("punctuated_word") or one["word"]}) for one in best.get("words", ())]
            segments.append(_Piece(best["transcript"], words=words, channel=number))
            languages += [channel.get("detected_language"), *(best.get("languages") or ())]
    return _assembled(segments, next(filter(None, languages), ""))


def _aws(reply: Json) -> Transcript:
    """Amazon Transcribe. Older jobs give an item's speaker only in `speaker_labels`, by the item's start."""
    results = reply["results"]
    channels = (results.get("channel_labels") or {}).get("channels", ())
    turns = (results.get("speaker_labels") or {}).get("segments", ())
    labels = {item.get("start_time"): one["channel_label"] for one in channels for item in one["items"]}
    labels |= {item["start_time"]: turn["speaker_label"] for turn in turns for item in turn["items"]}
    words = []
    for item in results.get("items") or [item for channel in channels for item in channel["items"]]:
        if item["type"] == "pronunciation":
            start, end = item["start_time"], item["end_time"]
            speaker = item.get("speaker_label") or item.get("channel_label") or labels.get(start)
            words.append(_Piece(item["alternatives"][0]["content"], start, end, speaker))
    text = " ".join(one["transcript"] for one in results["transcripts"])
    language = results.get("language_code") or (results.get("language_codes") or [{}])[0].get("language_code")
    return _assembled([_Piece(text, words=words)], language)


def _azure(reply: Json) -> Transcript:
    """Fast transcription counts in milliseconds. Batch transcription counts in ticks, and has alternatives."""
    segments, languages = [], []
    for phrase in reply.get("phrases") or reply.get("recognizedPhrases") or ():
        _require_azure_success(phrase.get("recognitionStatus", "Success"))
        for best in phrase.get("nBest", [phrase])[:1]:
            words = [_azure_piece(word) for word in best.get("displayWords") or best.get("words") or ()]
            segment = _azure_piece(phrase | best)
            segments.append(segment._replace(speaker=phrase.get("speaker"), words=words, channel=phrase.get("channel")))
            languages.append(phrase.get("locale"))
    combined = [_azure_piece(one) for one in reply.get("combinedPhrases", reply.get("combinedRecognizedPhrases")) or ()]
    segments.sort(key=lambda segment: segment.start or 0)
    return _assembled(
        segments or combined, languages and languages[0], combined[0].text if len(combined) == 1 else None
    )


def _azure_short(reply: Json) -> Transcript:
    """The REST API for short audio, and the Speech SDK's JSON result."""
    _require_azure_success(reply["RecognitionStatus"])
    best = (reply.get("NBest") or [{}])[0]
    words = [_azure_piece(word) for word in best.get("Words", ())]
    segment = _Piece(reply.get("DisplayText") or best.get("Display", ""), speaker=reply.get("SpeakerId"), words=words)
    return _assembled([segment], reply.get("PrimaryLanguage", {}).get("Language"))


def _require_azure_success(status: str) -> None:
    if status not in _AZURE_ENDINGS:
        raise ReportedError(f"its status is {quoted(status)}")


def _azure_piece(entry: Json) -> _Piece:
    text = entry[next((key for key in ("display", "displayText", "word", "Word") if key in entry), "text")]
    for offset, duration, per_second in _AZURE_TIMES:
        if offset in entry:
            return _Piece(text, entry[offset] / per_second, (entry[offset] + entry[duration]) / per_second)
    return _Piece(text)


def _google(reply: Json) -> Transcript:
    """Cloud Speech-to-Text v1 and v2. With speakers, v1 lists every word again in its last result."""
    results = _google_results(_with_plain_keys(reply))
    segments = []
    for result in results:
        for best in result.get("alternatives", [])[:1]:
            words = [_google_word(word) for word in best.get("words", ())]
            start = words[0].start if words else _google_seconds(result, "resultend")
            segments.append(_Piece(best.get("transcript", ""), start, words=words, channel=result.get("channeltag")))
    earlier = [word for segment in segments[:-1] for word in segment.words]
    last = segments[-1].words if segments else ()
    if earlier and last and last[0].speaker and last[0][:3] == earlier[0][:3]:
        segments = [_Piece(_joined(segments), words=last)]
    return _assembled(segments, next(filter(None, (result.get("languagecode") for result in results)), ""))


def _google_results(reply: Json) -> list[Json]:
    """They may be inside an operation, and inside a batch, which has them by the audio's address."""
    if reply.get("error"):
        raise ReportedError(reply["error"].get("message", reply["error"]))
    if "name" in reply and "metadata" in reply and not reply.get("done") and "results" not in reply:
        raise ReportedError("the operation is not done")
    for wrapper in ("response", "inlineresult", "transcript"):
        if reply.get(wrapper):
            return _google_results(reply[wrapper])
    if reply.get("uri") or reply.get("cloudstorageresult"):
        raise ReportedError("the transcript is in Cloud Storage. Save that file instead")
    results = reply.get("results", [])
    if isinstance(results, dict) and len(results) != 1:
        raise AsrsnapError(f"this batch has the results of {len(results)} files. Save each by itself")
    return _google_results(*results.values()) if isinstance(results, dict) else list(results)


def _google_word(word: Json) -> _Piece:
    """A time of 0 is left out, and a speaker's tag of 0 means none."""
    end = _google_seconds(word, "end")
    start = None if end is None else _google_seconds(word, "start") or 0
    return _Piece(word.get("word", ""), start, end, word.get("speakerlabel") or word.get("speakertag") or None)


def _google_seconds(entry: Json, name: str) -> float | None:
    """v1 has `endTime` and v2 `endOffset`. JSON spells them "1.500s", and Node's client as seconds and nanos."""
    time = entry.get(f"{name}time") or entry.get(f"{name}offset")
    if isinstance(time, dict):
        return float(time.get("seconds", 0)) + float(time.get("nanos", 0)) / 1e9
    return None if time is None else float(str(time).removesuffix("s"))


def _with_plain_keys(value: Any) -> Any:
    """Google's REST API writes `languageCode`, and its Python client `language_code`. Both become `languagecode`."""
    if isinstance(value, dict):
        return {key.replace("_", "").lower(): _with_plain_keys(inner) for key, inner in value.items()}
    return [_with_plain_keys(inner) for inner in value] if isinstance(value, list) else value


def _piece(entry: Json) -> _Piece:
    text = entry["word"] if "word" in entry else entry["text"]
    if text is None:
        raise KeyError("text")
    return _Piece(str(text), entry.get("start"), entry.get("end"), entry.get("speaker"))


def _whole_words(tokens: Sequence[_Piece]) -> Sequence[_Piece]:
    """Words from Whisper's tokens, where only the first token of a word starts with a space."""
    if not any(token.text.startswith(" ") for token in tokens):
        return tokens
    words: list[_Piece] = []
    for token in tokens:
        if words and token.text[:1] != " " and not is_unspaced(token.text[:1]):
            words[-1] = words[-1]._replace(text=words[-1].text + token.text, end=token.end)
        else:
            words.append(token)
    return words


def _assembled(segments: Sequence[_Piece], language: object = "", text: str | None = None) -> Transcript:
    """One transcript of all segments. `text` is the reply's own for the whole, if it has one."""
    channels = _distinct_channels(segments)
    pause = _PAUSE_SECONDS if len(channels) > 1 else math.inf
    parts = [part for channel in channels for segment in channel for part in _parts_of(segment, pause)]
    if len(channels) > 1:  # they take turns in the order of time, and each is a speaker
        parts.sort(key=lambda part: part.start or 0)
        segments = parts = [part._replace(speaker=_side_of(part)) for part in parts]
    else:
        segments = channels[0] if channels else ()
    text = _joined(segments) if text is None else text
    words = tuple(_timed(word) for part in parts for word in part.words if None not in (word.start, word.end))
    turns = turns_of((part.speaker, part.text) for part in parts)
    for written in (text, str(language), *(word.text for word in words), *map(": ".join, turns or ())):
        require_unicode(written, "the text")
    return Transcript(text, reported_language(str(language or "")), words=words or None, turns=turns)


def _distinct_channels(segments: Sequence[_Piece]) -> list[list[_Piece]]:
    """Each channel's segments. A silent channel is left out, and so is a copy, as in mono that was saved as stereo."""
    channels: dict[object, list[_Piece]] = {}
    for segment in segments:
        channels.setdefault(segment.channel, []).append(segment)
    by_text = {_joined(channel): channel for channel in channels.values()}
    return [channel for text, channel in by_text.items() if text or len(by_text) == 1]


def _side_of(part: _Piece) -> str:
    return str(part.channel) if part.speaker is None else f"{part.channel}-{part.speaker}"


def _parts_of(segment: _Piece, pause: float) -> list[_Piece]:
    """The segment, cut where its words change speaker or pause for longer than this."""
    groups: list[list[_Piece]] = []
    last = segment._replace(end=None)
    words = [word for word in segment.words if word.text.strip()]
    for word in words:
        speaker = last.speaker if word.speaker is None else word.speaker
        if not groups or speaker != last.speaker or float(word.start or 0) - float(last.end or math.inf) > pause:
            groups.append([])
        last = word._replace(speaker=speaker)
        groups[-1].append(last)
    texts = _cut(segment.text, groups) if len(groups) > 1 else None
    if not texts and len({group[0].speaker for group in groups}) <= 1:
        return [segment._replace(start=words[0].start if words else segment.start, speaker=last.speaker, words=words)]
    return [
        _Piece(text, group[0].start, speaker=group[0].speaker, words=group, channel=segment.channel)
        for group, text in zip(groups, texts or map(_joined, groups), strict=True)
    ]


def _cut(text: str, groups: list[list[_Piece]]) -> list[str] | None:
    """Each group's part of the text, which has the marks and capitals that words may lack. None if they differ more."""
    spellings = [_LETTER.findall(_joined(words)) for words in groups]
    letters = list(_LETTER.finditer(text))
    if "".join(map("".join, spellings)).lower() != "".join(letter[1] for letter in letters).lower():
        return None
    starts = [0, *(letter.start() for letter in letters[1:]), len(text)]
    cuts = [starts[min(count, len(letters))] for count in accumulate(map(len, spellings[:-1]))]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def _joined(pieces: Sequence[_Piece]) -> str:
    return join([piece.text.strip() for piece in pieces if piece.text.strip()])


def _timed(piece: Any) -> Word:
    word = Word(piece.text.strip(), float(piece.start), float(piece.end))
    if not math.isfinite(word.start + word.end):
        raise ValueError(f"a word's times are {word.start} and {word.end}")
    return word
