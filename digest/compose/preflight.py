"""Runs the checks before an issue is sent, for both editors and the scheduler.

Higher layers add their checks with `register`.
"""

from collections.abc import Callable, Iterable

from django.utils.module_loading import import_string

from digest.compose.findings import PreflightFinding
from digest.models import Digest
lazy from digest.compose.checks import check_content
lazy from digest.compose.draft_status import DraftStatus

Check = Callable[[Digest, bool], Iterable[PreflightFinding]]
_CHECKS = ["digest.compose.checks.check_sources", "digest.compose.checks.check_pipeline"]


def register(check: str) -> None:
    """`check` is the dotted path of a function that takes the issue and whether it would be sent automatically."""
    _CHECKS.append(check)


def preflight(digest: Digest, unattended: bool = False, survey: DraftStatus | None = None) -> list[PreflightFinding]:
    """Blocking findings first. Pass the draft's `survey` if you have one already."""
    # Imported here because `register` is called at start-up, in processes that never build drafts.

    findings = list(check_content(survey or DraftStatus(digest)))
    findings += [finding for check in _CHECKS for finding in import_string(check)(digest, unattended)]
    return sorted(findings, key=lambda finding: not finding.blocks)
