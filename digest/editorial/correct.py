"""Corrects or withdraws a published entry. Each change is dated and noted in the next issue."""

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from digest.compose.entry_text import drop_stale_introduction, refresh_drafts
from digest.editorial.audit import Action, ActionRefused, SideEffects, record_decision
from digest.editorial.draft_edits import StaleVersion
from digest.editorial.draft_updates import record_with_drafts, restore_drafts
from digest.editorial.rewrite import clean_entry_text, set_entry_text
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Correction, Decision, Digest, Entry, Origin, Story, Writeup

TEXT = ("title", "summary", "summary_markdown", "reason", "origin", "language", "edited")


def _undo_correction(decision: Decision) -> SideEffects:
    notices = Correction.objects.filter(pk__in=decision.after["notices"])
    entry = Entry.objects.filter(pk=decision.target_id).first()
    if entry is None or notices.filter(noted_in__state=Digest.State.PUBLISHED).exists():
        raise ActionRefused(_("A later issue has told readers of it. Make another correction instead."))
    if entry.corrections.filter(pk__gt=max(decision.after["notices"])).exists():
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    digests = list(Digest.objects.filter(entries__corrections__in=notices))
    if decision.verb == WITHDRAW.name:
        Entry.objects.filter(corrections__in=notices).update(withdrawn_at=None)
        Story.objects.filter(pk=entry.story_id or 0).update(withdrawn_at=None)
    else:
        Entry.objects.filter(pk=entry.pk).update(**{name: decision.before.get(name, "") for name in TEXT})
        written = Writeup.objects.filter(story=entry.story_id or 0, language=entry.language, origin=Origin.EDITOR)
        written.update(**decision.before["writeup"]) if decision.before["writeup"] else written.delete()
    notices.delete()
    _propagate_change(entry, digests)
    return restore_drafts(decision)


CORRECT = Action("correct", gettext_lazy("Published a correction"), _undo_correction, Role.PUBLISHER)
WITHDRAW = Action("withdraw", gettext_lazy("Withdrew"), _undo_correction, Role.PUBLISHER)


def _begin(actor: Actor, entry: Entry, version: int | None, notice: str) -> str:
    require_role(actor, Role.PUBLISHER)
    entry.refresh_from_db()
    if entry.digest.state != Digest.State.PUBLISHED or entry.withdrawn_at:
        raise ActionRefused(_("Only a published entry that has not been withdrawn can be corrected or withdrawn."))
    if version is not None and version != entry.digest.version:
        raise StaleVersion(
            _("The issue changed while you were looking at it, so nothing was saved. Here it is as it is now.")
        )
    if not (notice := clean_entry_text(notice, "notice")):
        raise ActionRefused(_("Say what was wrong: readers will see it, with today's date."))
    entry.story = Story.objects.filter(members__item=entry.lead_id or 0).first() or entry.story
    entry.save(update_fields=["story"])
    return notice


@editorial_transaction()
def correct(actor: Actor, entry: Entry, version: int | None, headline: str, summary: str, notice: str) -> Decision:
    notice = _begin(actor, entry, version, notice)
    written = Writeup.objects.filter(story=entry.story_id or 0, language=entry.language, origin=Origin.EDITOR)
    before = Entry.objects.values(*TEXT).get(pk=entry.pk) | {
        "writeup": written.values("headline", "summary", "summary_markdown").first()
    }
    set_entry_text(entry, headline, summary)
    made = entry.corrections.create(kind=Correction.Kind.CORRECTION, text=notice)
    drop_stale_introduction(entry.digest, [entry.pk])
    _propagate_change(entry, [entry.digest])
    return record_decision(
        actor, CORRECT, entry, before, {"title": entry.title, "summary": entry.summary, "notices": [made.pk]}
    )


@editorial_transaction()
def withdraw(actor: Actor, entry: Entry, version: int | None, notice: str) -> Decision:
    """Withdraw the story from the site, feeds and API, and from every published issue that included it."""
    notice, now = _begin(actor, entry, version, notice), timezone.now()
    story = entry.story_id or 0
    same = Entry.objects.filter(Q(pk=entry.pk) | Q(story=story) | Q(lead__membership__story=story))
    printed = list(same.filter(digest__state=Digest.State.PUBLISHED, withdrawn_at=None).select_related("digest"))
    made = [each.corrections.create(kind=Correction.Kind.WITHDRAWAL, text=notice).pk for each in printed]
    for each in printed:
        drop_stale_introduction(each.digest, [each.pk])
    Entry.objects.filter(pk__in=[each.pk for each in printed]).update(withdrawn_at=now)
    Story.objects.filter(pk=story).update(withdrawn_at=now)
    _propagate_change(entry, [each.digest for each in printed])
    return record_with_drafts(actor, WITHDRAW, entry, {}, {"notices": made, "text": notice}, [entry.lead_id or 0])


def _propagate_change(entry: Entry, digests: list[Digest]) -> None:
    for digest in digests:
        digest.version += 1
        digest.save(update_fields=["version", "changed_at"])
    Story.objects.filter(pk=entry.story_id or 0).update(changed_at=timezone.now())
    refresh_drafts([entry.story_id or 0])
    wake("outlets")
