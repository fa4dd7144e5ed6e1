"""What fails a slice or the whole set: drift that no single clip shows.

A rule is a function in one of the lists below. Its settings are in `records.tolerance.SetSettings`.
"""

from collections.abc import Callable, Iterator

from asrsnap.judge.findings import Finding
from asrsnap.judge.set_rules import live, no_worse
from asrsnap.judge.set_rules.changed_tokens import changed_tokens
from asrsnap.judge.set_rules.error_rate import error_rate
from asrsnap.judge.set_rules.evidence import Evidence
from asrsnap.judge.set_rules.log_probs import log_prob_shift
from asrsnap.judge.set_rules.repeated_faults import repeated_faults
from asrsnap.judge.set_rules.script_flips import script_flips

SetRule = Callable[[Evidence], Iterator[Finding]]

# In the order in which a report gives their findings.
SET_RULES: list[SetRule] = [
    error_rate,
    repeated_faults,
    changed_tokens,
    log_prob_shift,
    script_flips,
    live.delay,
    live.taken_back,
]
NO_WORSE_RULES: list[SetRule] = [no_worse.error_rate, no_worse.serious_errors, live.delay, live.taken_back]


def set_findings(evidence: Evidence) -> list[Finding]:
    rules = NO_WORSE_RULES if evidence.rules.is_no_worse else SET_RULES
    return [finding for rule in rules for finding in rule(evidence)]
