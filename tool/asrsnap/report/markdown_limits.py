"""What a pull request's comment may hold: how long its lists are, and whether it may name or quote anything."""

import re
from dataclasses import dataclass

from asrsnap.judge.results import WHOLE, Edit, ModelResult
from asrsnap.wording import plural

# A setting that cannot hold a prompt, and so a name; or a change from one number or version to another.
_SAFE_SETUP_CHANGE = re.compile(r"(engine|weights|code|device|dtype|attention|language|backend) |\S+ \d\S* -> \d\S*$")
_NAMES_A_CLIP_OR_SLICE = re.compile(r"\b(clips|slices)\.")


@dataclass(frozen=True)
class Limits:
    most: int  # items in any one list
    counts_only: bool  # no transcript, reference, clip id or label's value

    def at_most(self, usual: int) -> int:
        return min(usual, self.most)

    def slice_name(self, model: ModelResult, name: str) -> str:
        """A label may be a speaker's name, so with counts only, slices other than languages go by a number."""
        if not self.counts_only or name == WHOLE or name.startswith("language="):
            return name
        return f"{name.partition('=')[0]}-{list(model.sets).index(name)}"

    def setup_change(self, change: str) -> str:
        """With counts only, a setting whose value may be private is only named."""
        if self.counts_only and not _SAFE_SETUP_CHANGE.match(change):
            return change.split()[0]
        return change

    def may_show(self, edit: Edit) -> bool:
        return not self.counts_only or (edit.topic == "tolerance" and not _NAMES_A_CLIP_OR_SLICE.search(edit.subject))


def left_out(count: int, noun: str) -> list[str]:
    return ["", f"*Left out: {plural(count, noun)}. The HTML report has them all.*", ""] if count > 0 else []
