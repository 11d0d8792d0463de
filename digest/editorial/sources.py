"""Editors' actions on sources and rules, other than plain field changes."""

from typing import Any

from django.db.models import Exists, OuterRef, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.http import HttpError
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.compose.history import RESERVE_WINDOW
from digest.editorial import crud
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Membership
from sources import item_queue
from sources.adapters.base import ParseError
from sources.catalog import importer
from sources.health import monitor
from sources.ingest import push_view
from sources.models import Alias, Item, Rule, Sighting, Source, Stage
from sources.rules import apply
lazy from digest.stories.denormalize import refresh_stories
lazy from sources.ingest.manual_links import find_item, store_link

IMPORT = Action("import-sources", gettext_lazy("Imported sources"))
ADD_LINK = Action("add-link", gettext_lazy("Added a link"))
RESUME = Action("resume-source", gettext_lazy("Resumed a source"))
RUN_RULES = Action("run-rules", gettext_lazy("Ran the rules again"))


def import_sources(actor: Actor, data: bytes, **defaults: Any) -> importer.SourceImportResult:
    require_role(actor, Role.EDITOR)
    try:
        result = importer.import_list(data, **defaults)
    except importer.InvalidSourceList as fault:
        raise ActionRefused(str(fault)) from fault
    if result.added:
        record_decision(actor, IMPORT, result.added[0], after={"count": len(result.added)})
        wake("fetch")
    return result


def add_link(actor: Actor, url: str, title: str = "") -> Item:
    """Return the item at this URL, fetching it if it is new.

    This uses the network, so call it outside any transaction.
    """
    require_role(actor, Role.EDITOR)
    if item := find_item(url):
        return item
    try:
        item = store_link(url, title)
    except ValueError as fault:
        raise ActionRefused(str(fault)) from fault
    except (HttpError, ParseError) as fault:
        advice = "" if title else _("Give its headline to add it without reading the page.")
        raise ActionRefused(f"{render_message(fault.note)} {advice}".strip()) from fault
    record_decision(actor, ADD_LINK, item)
    wake("read")
    return item


def set_fields(actor: Actor, source: Source, **values: Any) -> Decision | None:
    differing = [name for name, value in values.items() if getattr(source, name) != value]
    for name in differing:
        setattr(source, name, values[name])
    decision = crud.change(actor, source, differing)
    after_change(source, differing)
    return decision


def after_change(source: Source, fields: list[str]) -> None:
    """Make a change to a source's settings take effect now, and not at its next poll."""
    row = Source.objects.filter(pk=source.pk)
    if {"url", "kind", "options", "encoding", "secret", "proxy", "enabled", "poll_minutes", "tier"} & set(fields):
        row.update(next_poll_at=timezone.now())
        wake("fetch")
    if "is_reference" in fields:
        # An unchanged feed is not parsed again, and what is stored from it now differs.
        row.update(memo={}, next_poll_at=timezone.now())
        wake("fetch")
        wake("references")
    if "url" in fields:
        row.update(failures=0, last_error={}, next_try_at=None, suggested_url=None)
    if "enabled" in fields:
        monitor.dismiss_alert(source)
    if "genre" in fields:
        recent = source.items.filter(news_at__gte=timezone.now() - RESERVE_WINDOW).exclude(stage=Stage.NEW)
        item_queue.restart(recent, Stage.READ)
        wake("read")
    if "rating" in fields:
        monitor.update_health(row, timezone.now())


crud.AFTER_UNDO[Source] = after_change


@editorial_transaction()
def resume(actor: Actor, source: Source) -> Decision:
    """Resume a paused source. It has another week to recover before it is paused again."""
    require_role(actor, Role.EDITOR)
    now = timezone.now()
    Source.objects.filter(pk=source.pk, paused=True).update(paused=False, watched_since=now, next_poll_at=now)
    wake("fetch")
    return record_decision(actor, RESUME, source)


def renew_token(actor: Actor, source: Source) -> str:
    token = push_view.new_token(source)
    crud.change(actor, source, ["token_digest"], secret=["token_digest"])
    return token


def was_printed(source: Source) -> bool:
    return source.items.filter(printed_in__isnull=False).exists()


@editorial_transaction()
def remove_source(actor: Actor, source: Source) -> None:
    """Delete a source and its items, except the items that another source also carried."""
    require_role(actor, Role.EDITOR)
    if was_printed(source):
        raise ActionRefused(
            _("%(source)s has been printed in an issue, so it stays. Switch it off instead.") % {"source": source}
        )
    stories = set(Membership.objects.filter(item__sightings__source=source).values_list("story_id", flat=True))
    others = Sighting.objects.filter(item=OuterRef("pk")).exclude(source=source).order_by("id")
    shared = Item.objects.filter(Exists(others), source=source)
    item_queue.restart(shared)
    shared.update(source=Subquery(others.values("source")[:1]))
    # Aliases normally outlive items so that pruned entries stay away. These items should return if the source does.
    Alias.objects.filter(item__source=source).delete()
    monitor.dismiss_alert(source)
    crud.delete(actor, source)
    refresh_stories(stories)


def run_rules_again(actor: Actor) -> int:
    """Apply the rules to the last week's items again. Returns how many changed and so go through the pipeline again."""
    require_role(actor, Role.EDITOR)
    count = apply.reapply_rules()
    record_decision(actor, RUN_RULES, Rule(name=_("The last week's articles")), after={"count": count})
    wake("read")
    return count
