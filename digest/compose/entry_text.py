"""Chooses an entry's headline and summary: the editor's text, else the LLM's, else the source's own."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import F

from aggregator.db.locks import editorial_transaction
from aggregator.text.extractive_summary import SummaryGrade, grade_summary
from digest.compose import story_data
from digest.compose.story_data import StoryData, StoryItem
from digest.models import Digest, Entry, Origin, Story, Writeup
from digest.stories.credits import SURE_CREDIT_PROBABILITY

MAX_LINKS = 6


@dataclass(frozen=True)
class EntryText:
    title: str
    summary: str
    reason: str
    origin: str
    language: str
    markdown: str = ""


def extracted_text(dossier: StoryData, lead: StoryItem, language: str) -> EntryText:
    summary = _best_summary(dossier, lead) if lead.language == language else ""
    return EntryText(lead.headline, summary, "", Origin.EXTRACT, lead.language)


def _best_summary(dossier: StoryData, lead: StoryItem) -> str:
    """The main article's summary, unless that of another credited article tells this headline's news better."""
    if len(dossier.reports) == 1 or (own := grade_summary(lead.headline, lead.summary)) == SummaryGrade.NEWS:
        return lead.summary
    for report in _linked_reports(dossier, lead):
        # A passable summary is not given up for one that may be about another event.
        is_sure = dossier.credits.probability(lead.id, report.id) >= SURE_CREDIT_PROBABILITY
        may_replace = (
            report.language == lead.language and not report.is_promotion and (is_sure or own < SummaryGrade.FAIR)
        )
        if may_replace and grade_summary(lead.headline, report.summary) == SummaryGrade.NEWS:
            return report.summary
    return lead.summary


def choose_entry_text(dossier: StoryData, lead: StoryItem, language: str, entry: Entry | None = None) -> EntryText:
    if entry and "text" in entry.edited:
        return EntryText(entry.title, entry.summary, entry.reason, entry.origin, entry.language, entry.summary_markdown)
    text = extracted_text(dossier, lead, language)
    for origin in (Origin.MODEL, Origin.EDITOR):
        written = dossier.writeups.get(origin)
        if written and (written.headline or written.summary) and is_from_linked_reports(written, dossier, lead):
            text = EntryText(
                written.headline or text.title,
                written.summary or text.summary,
                written.reason or text.reason,
                origin,
                language if written.headline else text.language,
                written.summary_markdown,
            )
    return text


def is_from_linked_reports(written: Writeup, dossier: StoryData, lead: StoryItem) -> bool:
    """Whether every article that `written` was verified against is linked under an entry that `lead` leads."""
    return not written.grounds or written.rests_on({report.id for report in _linked_reports(dossier, lead)})


def update_entry(entry: Entry, dossier: StoryData, lead: StoryItem, language: str) -> None:
    """Brings an entry's columns up to date with its story, without saving it."""
    story, text = dossier.story, choose_entry_text(dossier, lead, language, entry)
    if (text.title, text.summary) != (entry.title, entry.summary):
        entry.checked = False
    entry.title, entry.summary, entry.reason = text.title, text.summary, text.reason
    entry.origin, entry.language, entry.summary_markdown = text.origin, text.language, text.markdown
    entry.story_id, entry.lead_id, entry.source_url = story.pk, lead.id, lead.source_url
    entry.voices, entry.news_at = dossier.count_sources(lead), story.news_at
    if "category" not in entry.edited:
        entry.category_id = story.category_id
    # An editor who has removed a credit does not get another in its place.
    shown = {lead.id, *(link.get("item") for link in entry.links)}
    links = _credit_links(dossier, lead)
    entry.links = [link for link in links if link["item"] in shown or "credits" not in entry.edited]


def _linked_reports(dossier: StoryData, lead: StoryItem) -> list[StoryItem]:
    """One article for each of the surest sources. Those in the language of `lead` come first."""
    by_source: dict[int, StoryItem] = {}
    for report in dossier.credited(lead):
        by_source.setdefault(report.source_id, report)
    return sorted(list(by_source.values())[:MAX_LINKS], key=lambda report: report.language != lead.language)


def _credit_links(dossier: StoryData, lead: StoryItem) -> list[dict[str, Any]]:
    return [
        report.as_link() | {"doubtful": dossier.credits.probability(lead.id, report.id) < SURE_CREDIT_PROBABILITY}
        for report in _linked_reports(dossier, lead)
    ]


def drop_stale_introduction(digest: Digest, changed: Collection[int]) -> None:
    """Clears an LLM's introduction when an entry that it mentions is removed or reworded."""
    if digest.introduction_origin == Origin.MODEL and set(changed) & set(digest.introduction_entries):
        digest.introduction, digest.introduction_origin, digest.introduction_entries = "", "", []
        digest.save(update_fields=["introduction", "introduction_origin", "introduction_entries"])


@editorial_transaction()
def refresh_drafts(story_ids: Collection[int]) -> None:
    """Updates draft entries with the new text and credits of these stories. An editor's rewrite is kept."""
    entries = Entry.objects.filter(story__in=story_ids, digest__state=Digest.State.DRAFT)
    for entry in entries.select_related("digest__edition"):
        language, before = entry.digest.edition.language, (entry.title, entry.summary)
        credits, reason = (entry.links, entry.voices), entry.reason
        for dossier in story_data.load_story_data(Story.objects.filter(pk=entry.story_id or 0), language).values():
            if lead := dossier.report(entry.lead_id):
                update_entry(entry, dossier, lead, language)
        if (entry.title, entry.summary) != before:
            entry.save()
            drop_stale_introduction(entry.digest, [entry.pk])
            Digest.objects.filter(pk=entry.digest_id).update(version=F("version") + 1)
        elif (entry.links, entry.voices) != credits or entry.reason != reason:
            entry.save(update_fields=["links", "voices", "reason"])
            if entry.reason != reason:
                Digest.objects.filter(pk=entry.digest_id).update(version=F("version") + 1)
