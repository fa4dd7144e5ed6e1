"""rename and remove"""

import click

from asrsnap.cli.shared import here


@click.command()
@click.argument("old")
@click.argument("new")
def rename(old: str, new: str) -> None:
    """Give a clip another id, keeping its snapshots."""
    from asrsnap.gate.upkeep.changing import rename_clip
    from asrsnap.report.upkeep import upkeep_lines

    click.echo("\n".join(upkeep_lines(rename_clip(here().root, old, new))))


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def remove(ids: tuple[str, ...]) -> None:
    """Delete clips, with their snapshots and audio.

    Audio stays if it is still used, is outside the project, or could not be brought back by git or DVC.
    """
    from asrsnap.gate.upkeep.changing import remove_clips
    from asrsnap.report.upkeep import upkeep_lines

    click.echo("\n".join(upkeep_lines(remove_clips(here().root, ids))))
