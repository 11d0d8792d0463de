"""Lists under an entry its related links and, in a review, the other entries about the same running event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.utils import translation
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy, pgettext, pgettext_lazy

from aggregator.text import rich_text
from aggregator.text.language import locale_of
from aggregator.text.normalize import one_line
from digest.models import Edition, Entry
from digest.publication import querysets
from digest.publication.issue_keys import build_keyed_path
from sources.models import Genre, Item

_LABELS: dict[str, Any] = {
    Genre.ANNOUNCEMENT: gettext_lazy("Announcement"),
    Genre.PAPER: pgettext_lazy("link label", "Paper"),
    Genre.ESSAY: pgettext_lazy("link label", "Commentary"),
    Genre.TUTORIAL: gettext_lazy("Tutorial"),
    Genre.PROMOTION: gettext_lazy("Promotion"),
    Genre.POST: pgettext_lazy("link label", "Post"),
    Genre.THREAD: gettext_lazy("Discussion"),
}


@dataclass(frozen=True)
class RelatedLink:
    # The kind of text that it leads to or, for another entry in a review, that entry's date.
    label: str
    title: str
    url: str
    source: str = ""

    @property
    def markdown(self) -> str:
        label, title, source = (rich_text.escape(one_line(each)) for each in (self.label, self.title, self.source))
        link = f"[{title}]({rich_text.escape_url(self.url)})" if self.url else title
        return " · ".join(filter(None, (f"- **{label}**", link, source)))


def get_genre_label(genre: str) -> str:
    """Return the short name of `genre` in the active language."""
    return str(_LABELS.get(genre) or pgettext("link label", "News"))


def load_related_links(entries: Sequence[Mapping[str, Any]], edition: Edition) -> dict[int, tuple[RelatedLink, ...]]:
    """Return the links by entry id. A link or an entry that has since been withdrawn or rejected is left out."""
    entry_ids = [pk for entry in entries for pk in entry["gathered"]]
    item_ids = [link["item"] for entry in entries for link in entry["related"]]
    if not (entry_ids or item_ids):
        return {}
    rows = Entry.objects.filter(pk__in=entry_ids, withdrawn_at=None, story__withdrawn_at=None)
    columns = ("pk", "assessment__genre", "assessment__rejected", "membership__story__withdrawn_at")
    items = list(Item.objects.filter(pk__in=item_ids).values_list(*columns))
    genres = {pk: genre for pk, genre, *_state in items}
    retracted = {pk for pk, _genre, is_rejected, withdrawn_at in items if is_rejected or withdrawn_at}
    with translation.override(locale_of(edition.language)):
        by_entry = {entry.pk: _build_entry_link(entry, edition) for entry in rows.select_related("digest__edition")}
        return {
            entry["id"]: (
                *(by_entry[pk] for pk in entry["gathered"] if pk in by_entry),
                *(_build_item_link(each, genres) for each in entry["related"] if each["item"] not in retracted),
            )
            for entry in entries
        }


def _build_entry_link(entry: Entry, review: Edition) -> RelatedLink:
    """Link to a reserved issue only if `review` is reserved for the same tag."""
    issue, url = entry.digest, ""
    if (tag := issue.edition.reserved_for.lower()) in ("", review.reserved_for.lower()):
        url = settings.SITE_URL + (build_keyed_path(issue.edition.slug, issue.date) if tag else issue.path)
    return RelatedLink(date_format(issue.date, "MONTH_DAY_FORMAT"), entry.title, url)


def _build_item_link(link: Mapping[str, Any], genres: Mapping[int, str]) -> RelatedLink:
    label = get_genre_label(genres.get(link["item"], ""))
    return RelatedLink(label, link["title"], querysets.safe_external_url(link["url"]), link["source"])
