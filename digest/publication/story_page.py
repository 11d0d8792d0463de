"""Arranges what is stored about a story into the parts of its page, for the reader of one edition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from aggregator.text.language import active_language
from digest.models import Origin
from digest.publication.disagreements import Disagreement, find_disagreements
from digest.publication.discussion import DiscussionLink, list_discussion
from digest.publication.editions import EditionRecord
from digest.publication.images import ImageRecord, entry_images
from digest.publication.items import ItemRecord, items_by_id
from digest.publication.key_points import KeyPoint, load_key_points
from digest.publication.stories import StoryRecord
from digest.publication.story_detail import PrintedEntry, StoryDetail
from digest.publication.taxonomy import Taxonomy
from sources.models import MENTION_GENRES


@dataclass(frozen=True)
class StoryPage:
    # In the wording of its published entry, where that is still valid.
    story: StoryRecord
    image: ImageRecord | None
    # Its entries in the editions that share the language of the reader's edition.
    entries: list[PrintedEntry]
    key_points: list[KeyPoint]
    disagreements: list[Disagreement]
    # The credited articles other than the main and the primary one, by language, with the reader's first.
    coverage: list[tuple[str, list[ItemRecord]]]
    # The links that were printed under its entry, and then its articles that are not credited.
    further_reading: list[ItemRecord]
    discussion: list[DiscussionLink]
    timeline: list[tuple[StoryRecord, list[PrintedEntry]]]
    related: list[StoryRecord]

    @property
    def comment_count(self) -> int:
        return sum(link.comment_count for link in self.discussion)


def build_story_page(detail: StoryDetail, edition: EditionRecord | None, words: Taxonomy) -> StoryPage:
    story, language = detail.story, edition.language if edition else active_language()
    readable = [entry for entry in detail.entries if entry.edition_language == language]
    entries = [entry for entry in readable if entry.story_id == story.id]
    entry = max(
        entries, key=lambda each: (bool(edition and each.edition_slug == edition.slug), each.date), default=None
    )
    if entry and _is_wording_valid(entry, detail):
        wording = {name: getattr(entry, name) for name in ("title", "summary", "reason", "origin", "language")}
        story = replace(story, **wording)
    credited = [report for report in detail.credited_reports if report.genre not in MENTION_GENRES]
    own_ids = {report.id for report in detail.reports}
    gathered = (
        items_by_id([link["item"] for link in entry.related if link["item"] not in own_ids], words) if entry else ()
    )
    shown_ids = {story.lead.id, *(report.id for report in credited)}
    uncredited = [each for each in detail.reports if each.id not in shown_ids and each.genre not in MENTION_GENRES]
    primary_url = detail.primary_source and detail.primary_source.url
    return StoryPage(
        story=story,
        image=entry_images(entry.issue_id).get(entry.id) if entry and entry.image_id else None,
        entries=entries,
        # The other reports may repeat a mistake that has been corrected.
        key_points=[] if detail.corrections else load_key_points(story, detail),
        disagreements=[] if detail.corrections else find_disagreements(credited),
        coverage=_group_by_language(
            [report for report in credited if report.id != story.lead.id and report.url != primary_url]
        ),
        further_reading=[*gathered, *uncredited],
        discussion=list_discussion(detail.reports, story.lead),
        timeline=[(each, [e for e in readable if e.story_id == each.id]) for each in detail.timeline],
        related=[each for each in detail.related if all(item.story_id != each.id for item in gathered)],
    )


def _is_wording_valid(entry: PrintedEntry, detail: StoryDetail) -> bool:
    """An entry gives way to an editor's writeup, to a correction, and to the rejection or move of a linked article."""
    if detail.story.origin == Origin.EDITOR or detail.corrections or entry.language != active_language():
        return False
    return bool(entry.summary) and {link["url"] for link in entry.links} <= {report.url for report in detail.reports}


def _group_by_language(reports: Sequence[ItemRecord]) -> list[tuple[str, list[ItemRecord]]]:
    language = active_language()
    ordered = sorted(reports, key=lambda each: (each.language != language, each.language, each.is_reprint))
    return [(code, list(group)) for code, group in groupby(ordered, lambda each: each.language)]
