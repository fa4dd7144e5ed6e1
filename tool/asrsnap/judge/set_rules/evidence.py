"""All that a set rule is given."""

from dataclasses import dataclass
from functools import cached_property

from asrsnap.judge.clip_result import ClipResult
from asrsnap.judge.comparison import WHOLE, SetResult
from asrsnap.judge.live_measures import LiveChange
from asrsnap.records.noise_floor import ClipNoise, NoiseFloor
from asrsnap.records.tolerance import Rules


@dataclass(frozen=True, kw_only=True)
class Evidence:
    measured: SetResult
    rules: Rules
    floor: NoiseFloor | None = None
    slice_count: int = 1  # how many slices share the chance of a false alarm; 1 for the whole set
    inside_no_worse: bool = False  # whether it is a slice of a whole set that is judged by no-worse

    @property
    def is_whole(self) -> bool:
        return self.measured.name == WHOLE

    @property
    def level(self) -> float:
        """The largest p-value that counts as not by chance. With `significance: null`, any does."""
        if self.rules.significance is None:
            return 1.0
        return self.rules.significance / self.slice_count

    @cached_property
    def paired(self) -> list[ClipResult]:
        """The clips that count towards drift."""
        return [clip for clip in self.measured.members if clip.is_paired]

    @cached_property
    def changed(self) -> list[ClipResult]:
        """Those of them whose tokens changed."""
        return [clip for clip in self.paired if clip.change]

    @property
    def changed_ids(self) -> tuple[str, ...]:
        return tuple(clip.id for clip in self.changed)

    @cached_property
    def live(self) -> dict[str, LiveChange]:
        """By id, the timelines of the paired clips that were made live on both sides."""
        return {clip.id: clip.live for clip in self.paired if clip.live}

    def noise_of(self, clips: list[ClipResult]) -> list[ClipNoise]:
        """The floor's lines for those of these clips that were in its sample."""
        lines = self.floor.clips if self.floor else {}
        return [lines[clip.id] for clip in clips if clip.id in lines]
