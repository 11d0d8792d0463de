"""Editors' actions on reference newsletters: adding one by its feed, and importing back issues."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.bulk import chunks
from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from aggregator.text.normalize import fold, one_line
from digest.editorial import crud
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Publication
from sources.catalog import importer
from sources.models import ReferenceIssue, Source
from sources.parsing.url_utils import hash_of
lazy from sources.catalog.autodiscovery import find_source
lazy from sources.newsletters.files import UnreadableIssue, read_back_issue
lazy from sources.newsletters.store import store_back_issue


def _undo_import(decision: Decision) -> None:
    """Deleting an issue deletes its picks and the examples made from them."""
    for some in chunks(decision.after["issues"]):
        ReferenceIssue.objects.filter(pk__in=some).delete()
    if decision.after["added_source"]:
        Source.objects.filter(pk=decision.target_id, reference_issues=None, items=None).delete()


IMPORT = Action("import-back-issues", gettext_lazy("Imported back issues"), _undo_import)


@dataclass
class BackIssueImport:
    source: Source
    added: list[ReferenceIssue] = field(default_factory=list)
    known: int = 0
    problems: list[str] = field(default_factory=list)
    decision: Decision | None = None

    @property
    def summary(self) -> str:
        links = sum(len(issue.links) for issue in self.added)
        counts = {"added": len(self.added), "links": links, "known": self.known, "skipped": len(self.problems)}
        return (
            _("Issues added: %(added)s, with %(links)s stories. Already there: %(known)s. Files skipped: %(skipped)s.")
            % counts
        )


def add_reference(actor: Actor, address: str) -> Source:
    """Finds the newsletter's feed and follows it as a reference. This uses the network."""

    require_role(actor, Role.EDITOR)
    try:
        found = find_source(importer.new_source(address, time_zone=Publication.current().time_zone, is_reference=True))
    except ValueError as fault:
        raise ActionRefused(str(fault)) from fault
    if found.error:
        raise ActionRefused(render_message(found.error))
    if known := importer.find_existing_source(found.source.url):
        if known.is_reference:
            raise ActionRefused(_("%(source)s is already a reference.") % {"source": known})
        refusal = _("You already follow that address as “%(source)s”. Open that source and mark it as a reference.")
        raise ActionRefused(refusal % {"source": known})
    found.source.is_reference = True
    crud.add(actor, found.source)
    wake("fetch")
    return found.source


def import_back_issues(actor: Actor, name: str, files: Iterable[tuple[str, bytes]]) -> BackIssueImport:
    """Adds the files, given by name and content, to the reference with this name. A new name makes a new reference."""

    require_role(actor, Role.EDITOR)
    result, issues = BackIssueImport(_reference_named(name)), []
    source = result.source
    zone, is_new = ZoneInfo(Publication.current().time_zone), source.pk is None
    for file_name, data in files:
        try:
            issues.append(read_back_issue(file_name, data, zone, timezone.now()))
        except UnreadableIssue as fault:
            result.problems.append(_("%(file)s: %(problem)s") % {"file": file_name, "problem": fault})
    with editorial_transaction():
        if issues and is_new:
            source.save()
        result.added = list(filter(None, [store_back_issue(source, issue) for issue in issues]))
        result.known = len(issues) - len(result.added)
        if result.added:
            after = {"count": len(result.added), "issues": [each.pk for each in result.added], "added_source": is_new}
            result.decision = record_decision(actor, IMPORT, source, after=after)
            wake("references")
    return result


def _reference_named(name: str) -> Source:
    if not (name := one_line(name)[:200]):
        raise ActionRefused(_("Give the newsletter's name."))
    for source in Source.objects.filter(is_reference=True).order_by("pk"):
        if fold(str(source)) == fold(name):
            return source
    # It has no address to fetch, so the stored one only has to be unique.
    url = f"links:reference-{hash_of(name, timezone.now())}"
    return Source(url=url, name=name, kind="links", is_reference=True)
