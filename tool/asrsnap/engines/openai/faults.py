"""The ways in which a request to a server fails."""

from enum import Enum, auto

MAX_REPLY_BYTES = 64 * 2**20

_PASSING_STATUSES = {408, 409, 429, 500, 502, 503, 504}
_SETUP_STATUSES = {401, 403, 404}
_TOO_LARGE = 413


class Kind(Enum):
    CLIP = auto()  # this clip would fail again, and another may not
    SETUP = auto()  # the URL, the model's name or the key is wrong
    PASSING = auto()  # another try may work
    UNREACHABLE = auto()  # no connection could be made
    TIMEOUT = auto()


class Fault(Exception):
    """A request that gave no transcript. The message starts with a short label and a colon, by which `bench` counts."""

    def __init__(self, message: str, kind: Kind = Kind.CLIP, *, retry_after: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after  # the header of that name

    @property
    def is_worth_retrying(self) -> bool:
        return self.kind in (Kind.PASSING, Kind.UNREACHABLE, Kind.TIMEOUT)


def refusal(status: int, body: str, retry_after: str) -> Fault:
    """The fault for a reply with an HTTP status other than success."""
    if status == _TOO_LARGE:
        return Fault(f"HTTP {status}: the clip is more than this server takes. Split it, or raise the server's limit")
    kind = Kind.CLIP
    if status in _PASSING_STATUSES:
        kind = Kind.PASSING
    elif status in _SETUP_STATUSES:
        kind = Kind.SETUP
    return Fault(f"HTTP {status}: {body}", kind, retry_after=retry_after)


def check_reply_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise Fault(f"bad reply: over the limit of {MAX_REPLY_BYTES // 2**20} MB")
