"""The result of `asrsnap pick`, for a terminal."""

from asrsnap.gate.picking import Picked
from asrsnap.judge.cautions import record_command
from asrsnap.records.clip import SMOKE
from asrsnap.wording import listing, plural, printable

_MOST_LISTED = 20


def render(picked: Picked) -> str:
    pick = picked.pick
    chosen = len(pick.kept) + len(pick.added)
    lines = [
        f"{chosen:,} of {plural(picked.clips, 'clip')} are tagged {SMOKE}: {picked.share_of_audio:.0%} of the audio."
    ]
    if pick.kept:
        lines.append(f"{len(pick.kept):,} had the tag already, and keep it. To choose them all anew, add --afresh.")
    if pick.added:
        lines += ["Newly tagged:", _listed(pick.added)]
    if pick.uncovered:
        lines += [f"Not covered by {plural(chosen, 'clip')}:", _listed(pick.uncovered)]
    for model in picked.without_floor:
        lines.append(f"A few clips tell far more with a noise floor: {record_command(model)}")
    lines.append(f"Judge them with: asrsnap run --slice {SMOKE} && pytest --asrsnap-slice={SMOKE}")
    return "\n".join(lines)


def _listed(names: list[str]) -> str:
    return listing([printable(name) for name in names], _MOST_LISTED)
