"""Adds an article to a draft by its URL, or saves it for the next issue."""

from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from digest.assess.pipeline import assess_waiting
from digest.editorial import draft_entries
from digest.editorial.audit import ActionRefused
from digest.editorial.draft_edits import DraftEdit
from digest.editorial.roles import Actor
from digest.editorial.sources import add_link
from digest.models import Digest, Edition, Publication, Story
from digest.stories import provisional
from sources.models import Item

MAX_NOTE_LENGTH = 1000


def add_by_url(actor: Actor, digest: Digest, version: int | None, url: str, title: str = "") -> DraftEdit:
    if digest.edition.is_sample:
        raise ActionRefused(_("The sample's invented stories and real ones cannot share an issue."))
    if story := _get_or_create_story(add_link(actor, url, title)):
        return draft_entries.add(actor, digest, version, story)
    raise ActionRefused(_("The article is saved and is being processed. It will be among the candidates in a minute."))


def save_for_next_issue(actor: Actor, edition: Edition, url: str, title: str, note: str) -> Digest | None:
    """Add the page to the edition's open draft and return that. If there is none, the next build adds it."""
    item = add_link(actor, url, title)
    story, today = _get_or_create_story(item), timezone.localdate(timezone=Publication.current().zone)
    with editorial_transaction():
        drafts = edition.issues.filter(state=Digest.State.DRAFT, date__gte=today).order_by("date")
        digest = drafts.first() if story else None
        if digest and story and not digest.entries.filter(story=story).update(pinned=True):
            draft_entries.add(actor, digest, None, story)
        edition.saved_links.create(item=item, digest=digest, note=note.replace("\0", "").strip()[:MAX_NOTE_LENGTH])
    return digest


def _get_or_create_story(item: Item) -> Story | None:
    """`item` is a story by itself until grouping runs, because the web process does not load the embedding model."""
    assess_waiting(1, Item.objects.filter(pk=item.pk))
    provisional.create_provisional_stories([item.pk])
    return Story.objects.filter(members__item=item).first()
