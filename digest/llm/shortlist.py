"""The ranker's shortlist, and its form in the request for a selection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.utils import timezone

from aggregator.text.language import length_in_words
from digest.llm.output_checks import LANGUAGE_NAMES
from digest.llm.prompt_input import build_prompt_input, prompt_input_for
from digest.models import Category, Edition, lines_of
from sources.models import Item

OPENING_CHARS, MAX_HEADLINE_CHARS = 280, 160
# A text of up to this many words gives a writer too little for a summary that adds to the headline.
MAX_TEASER_WORDS = 30


@dataclass(frozen=True)
class ShortlistedStory:
    # The id of its main report.
    item: int
    source_count: int = 1
    mention_count: int = 0
    # The points from the editors' rules, and from its source's rating and tier.
    editor_points: int = 0
    # True if an editor or a rule has put it in the issue.
    is_pinned: bool = False
    # The outlets and, by item id, the headlines of the other credited articles.
    outlets: Sequence[str] = ()
    credits: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Shortlist:
    edition: Edition
    # In the ranker's order.
    stories: Sequence[ShortlistedStory]
    min_size: int = 0
    max_size: int = 30
    # Headlines: of recent issues, and of what editors lately put into and took out of drafts.
    printed: Sequence[str] = ()
    kept: Sequence[str] = ()
    cut: Sequence[str] = ()


def serialize_shortlist(
    shortlist: Shortlist, categories: Mapping[str, Category]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return what the LLM is shown, and what its answer is checked against."""
    item_ids = [pk for story in shortlist.stories for pk in (story.item, *story.credits)]
    items = Item.objects.select_related("source", "body", "assessment").in_bulk(item_ids)
    shown: list[dict[str, Any]] = []
    stories: list[dict[str, int]] = []
    credits: list[list[int]] = []
    for story in shortlist.stories:
        if not (item := items.get(story.item)) or not (found := prompt_input_for(item)).headline:
            continue
        stories.append({"item": item.pk, "source_count": story.source_count})
        numbered = {}
        for credited, title in story.credits.items():
            for headline in _clean_headlines([title]):
                credits.append([item.pk, credited])
                numbered[len(credits)] = headline
        described = {
            "story": len(stories),
            "headline": found.headline[:MAX_HEADLINE_CHARS],
            # An article with one instruction that the patterns recognize may hold others that they do not.
            "opening": "" if found.suspect else " ".join(found.text.split())[:OPENING_CHARS],
            "has_only": _describe_missing_text(items[pk] for pk in (story.item, *story.credits) if pk in items),
            "kind": item.assessment.genre if hasattr(item, "assessment") else "",
            "outlets": _clean_headlines([str(item.source), *story.outlets]),
            "hours_old": (timezone.now() - item.news_at) // timedelta(hours=12) * 12,
            "posts_about_it": story.mention_count,
            "editors_points": story.editor_points,
            "pinned": story.is_pinned,
            "credits": numbered,
        }
        shown.append(_drop_empty(described))
    context = {
        "recent_issues": _clean_headlines(shortlist.printed),
        "editors_added": _clean_headlines(shortlist.kept),
        "editors_removed": _clean_headlines(shortlist.cut),
    }
    min_picks = max(1, min(shortlist.min_size, len(stories) // 2) // 2)
    return (
        {"edition": _describe_edition(shortlist, categories), **_drop_empty(context), "stories": shown},
        {"stories": stories, "credits": credits, "min_picks": min_picks},
    )


def _describe_missing_text(items: Iterable[Item]) -> str:
    """Return "" if one of a story's `items` has enough text to write a summary from."""
    word_count = max(length_in_words(prompt_input_for(item).text) for item in items)
    if word_count > MAX_TEASER_WORDS:
        return ""
    return "a teaser" if word_count else "a headline"


def _describe_edition(shortlist: Shortlist, categories: Mapping[str, Category]) -> dict[str, Any]:
    edition = shortlist.edition
    described = {
        "name": edition.name,
        "tagline": edition.tagline,
        "description": edition.house_style,
        "subjects": lines_of(f"{edition.keywords}\n{edition.topics}\n{edition.tags}"),
        "language": LANGUAGE_NAMES[edition.language],
        "entries": f"{shortlist.min_size} to {shortlist.max_size}",
        "top_stories": f"{edition.min_top} to {edition.max_top}",
        "max_with_one_outlet": edition.source_max,
        "max_about_one_company": edition.subject_max,
        "categories": {slug: category.name for slug, category in categories.items()},
    }
    return _drop_empty(described)


def _clean_headlines(titles: Iterable[str]) -> list[str]:
    """Return `titles` without those that try to instruct the model."""
    return [headline[:MAX_HEADLINE_CHARS] for title in titles if (headline := build_prompt_input(title, "").headline)]


def _drop_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
