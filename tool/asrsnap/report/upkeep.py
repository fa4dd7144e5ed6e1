"""What `rename` and `remove` print."""

from asrsnap.gate.upkeep.changing import Upkeep
from asrsnap.wording import listing, plural, printable, quoted


def upkeep_lines(upkeep: Upkeep) -> list[str]:
    refresh = "dvc repro" if upkeep.uses_dvc else "asrsnap run"
    renamed = [f"{quoted(old)} to {quoted(new)}" for old, new in upkeep.new_ids.items() if new]
    done = f"Renamed {', '.join(renamed)}" if renamed else f"Removed {plural(len(upkeep.new_ids), 'clip')}"
    carried = [plural(upkeep.snapshots, "snapshot")]
    if upkeep.deleted_audio:
        carried.append(plural(len(upkeep.deleted_audio), "audio file"))
    if upkeep.overrides:
        carried.append(f"{plural(upkeep.overrides, 'override')} in params.yaml")
    lines = [f"{done}, with {', '.join(carried)}."]
    for why, names in upkeep.kept_audio.items():
        lines += [f"{why}, so it stays:", listing([printable(name) for name in names])]
    for model in upkeep.stale_runs:
        lines.append(
            f"The model {model} may go by a clip's id, so it must run again. "
            "If it reads a file of transcripts, change the id there first."
        )
    for model in upkeep.stale_baselines:
        lines.append(f"The speed of {printable(model)} was timed on a removed clip. Run `asrsnap bench --update`.")
    lines.append(f"Next: {refresh}" + (" && dvc push" if upkeep.uses_dvc and upkeep.deleted_audio else ""))
    return lines
