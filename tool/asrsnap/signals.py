"""Making SIGTERM and SIGHUP, which a CI runner and a closed terminal send, as safe as Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

_Handler = Callable[[int, FrameType | None], None]
_STOP_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if name in signal.Signals.__members__]


class Stopped(KeyboardInterrupt):
    """SIGTERM or SIGHUP arrived. Whatever cleans up after Ctrl-C cleans up after this too."""

    def __init__(self, number: int) -> None:
        super().__init__(signal.Signals(number).name)
        self.number = number


def exit_status(interruption: BaseException) -> int:
    """The status that a shell gives a program ended by the same signal: 130 for Ctrl-C."""
    number = interruption.number if isinstance(interruption, Stopped) else signal.SIGINT
    return 128 + number


@contextmanager
def stopping_like_ctrl_c() -> Iterator[None]:
    """Within this block, SIGTERM and SIGHUP raise `Stopped`, unless they are handled or ignored (`nohup`) already."""

    def stop(number: int, _: FrameType | None) -> None:
        raise Stopped(number)

    unhandled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(unhandled, stop):
        yield


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Within this block, Ctrl-C, SIGTERM and SIGHUP wait. The first that came takes effect at its end."""
    waiting: list[int] = []
    try:
        with _handling([signal.SIGINT, *_STOP_SIGNALS], lambda number, _: waiting.append(number)):
            yield
    finally:
        if waiting:
            signal.raise_signal(waiting[0])


@contextmanager
def _handling(numbers: Iterable[signal.Signals], handler: _Handler) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # Python runs handlers in the main thread alone, so no other can be interrupted
        return
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
