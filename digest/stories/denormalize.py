"""Recomputes a story's denormalized columns, such as title, score and heat, from its items."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from django.utils import timezone

from aggregator.db.bulk import update_instances
from aggregator.db.locks import editorial_transaction
from digest.models import Digest, Entry, Membership, Story, Writeup
from digest.packs.aliases import pack_aliases
from digest.stories.credits import MemberMatches, StoryCredits
from digest.stories.headlines import is_roundup
from digest.stories.independent_sources import Mention, compute_heat, count_independent_sources, first_mention_per_owner
from digest.stories.main_report import duplicate_sort_key, get_genre, is_rejected, main_report_sort_key
from digest.stories.post_headlines import make_headline
from digest.stories.story_category import story_category
from sources.models import MENTION_GENRES, Source

BATCH_SIZE = 500
EMPTY_STORY_COLUMNS: dict[str, Any] = {
    "lead_id": None,
    "leads": {},
    "selected": False,
    "size": 0,
    "voices": 0,
    "all_voices": 0,
    "related_count": 0,
    "credits": {},
    "heat": 0,
}
DERIVED_COLUMNS = ["title", "lead", "leads", "category", "score", "selected", "size", "voices", "heat"]
DERIVED_COLUMNS += ["all_voices", "related_count", "credits"]
DERIVED_COLUMNS += ["first_seen_at", "news_at", "back_catalogue", "is_roundup", "changed_at"]


def refresh_stories(story_ids: Iterable[int]) -> None:
    """Call after changing a story's members, or their assessments or sources."""
    ids = sorted(set(story_ids))
    for start in range(0, len(ids), BATCH_SIZE):
        _refresh(ids[start : start + BATCH_SIZE])


@editorial_transaction()
def _refresh(ids: list[int]) -> None:
    members, now = defaultdict(list), timezone.now()
    rows = Membership.objects.filter(story__in=ids).select_related("item__assessment")
    # A source has many columns, some encrypted, so each is loaded once.
    rows = rows.prefetch_related("item__source")
    for member in rows.defer("evidence", "item__rule_notes", "item__assessment__factors"):
        members[member.story_id].append(member)
    changed, series = [], tuple(pack_aliases().get("hints", {}).get("roundups", ()))
    chosen, changed_members = _chosen_main_reports(ids), []
    for story in Story.objects.filter(pk__in=ids):
        own = members[story.pk]
        changed_members += _update_memberships(own)
        columns = _derived_columns(own, chosen, now, series) if own else EMPTY_STORY_COLUMNS
        if different := {name for name, value in columns.items() if getattr(story, name) != value}:
            vars(story).update(columns, changed_at=story.changed_at if different == {"heat"} else now)
            changed.append(story)
    update_instances(changed_members, ["headline", "duplicate_of"])
    update_instances(changed, DERIVED_COLUMNS)
    Writeup.objects.drop_stale(ids)


def _chosen_main_reports(story_ids: list[int]) -> set[int]:
    """The articles that lead a published entry or that an editor chose, so that page and entry agree."""
    entries = Entry.objects.filter(lead__membership__story__in=story_ids, withdrawn_at=None)
    rows = entries.values_list("lead", "digest__state", "edited")
    return {lead for lead, state, edited in rows if state == Digest.State.PUBLISHED or "lead" in edited}


def _update_memberships(members: Sequence[Membership]) -> list[Membership]:
    """Updates the members' headlines and the original of each set of duplicates. Returns the changed ones, unsaved."""
    copies, changed = defaultdict(list), []
    for member in members:
        copies[member.duplicate_of_id or member.item_id].append(member)
    for same in copies.values():
        best = min(same, key=duplicate_sort_key)
        for member in same:
            headline = make_headline(member.item, get_genre(member))
            stands_for = None if member is best else best.item_id
            if (member.headline, member.duplicate_of_id) != (headline, stands_for):
                member.headline, member.duplicate_of_id = headline, stands_for
                changed.append(member)
    return changed


def _derived_columns(
    members: Sequence[Membership], chosen: Collection[int], now: datetime, series: tuple[str, ...]
) -> dict[str, Any]:
    visible = [member for member in members if not is_rejected(member)]
    # Posts and threads stand for the story only if it has nothing else.
    reports = [member for member in visible if get_genre(member) not in MENTION_GENRES] or visible
    credits = StoryCredits(MemberMatches(m.item_id, m.duplicate_of_id, m.matches, m.credit) for m in reports)
    ranked = list(reports or members)
    if ranked[1:]:
        ranked.sort(key=lambda member: main_report_sort_key(member, credits, chosen))
    shown = ranked if reports else []
    assessments = [member.item.assessment for member in shown if hasattr(member.item, "assessment")]
    leads = defaultdict(list)
    for member in shown:
        leads[member.item.language].append(member.item_id)
    mentions = {member.item_id: _mention(member) for member in visible if member.duplicate_of_id is None}
    is_discussion = get_genre(ranked[0]) in MENTION_GENRES
    voices = [mentions[m.item_id] for m in shown[: 1 if is_discussion else None] if m.item_id in mentions]
    # An earlier rumour does not make a report old.
    dated = [member for member in members if get_genre(member) not in MENTION_GENRES] or members
    return {
        **_credit_columns(visible, [items[0] for items in leads.values()], credits, mentions),
        "title": ranked[0].headline,
        "lead_id": ranked[0].item_id,
        "leads": dict(leads),
        "category_id": story_category(assessments, credits.credited(shown[0].item_id) if shown else ()),
        "score": max((each.score for each in assessments), default=0),
        "selected": any(each.selected for each in assessments),
        "size": len(members),
        "all_voices": len(first_mention_per_owner(voices)),
        "heat": compute_heat(mentions.values(), now),
        "first_seen_at": min(member.item.first_seen_at for member in dated),
        "news_at": min(member.item.news_at for member in dated),
        "back_catalogue": all(member.item.back_catalogue for member in dated),
        "is_roundup": all(is_roundup(member.item.title, series) for member in dated),
    }


def _credit_columns(
    shown: Sequence[Membership], main_reports: Sequence[int], credits: StoryCredits, mentions: dict[int, Mention]
) -> dict[str, Any]:
    """`main_reports` has the main report of each language, with the story's own first."""
    if not main_reports:
        return {"voices": 0, "related_count": 0, "credits": {}}
    credited = {main: credits.credited(main) for main in main_reports}
    voices = {main: count_independent_sources(mentions, items) for main, items in credited.items()}
    return {
        "voices": voices[main_reports[0]],
        "related_count": len(mentions.keys() - credited[main_reports[0]].keys()),
        "credits": {str(main): {"items": sorted(credited[main]), "voices": voices[main]} for main in main_reports}
        if any(len(items) < len(shown) for items in credited.values())
        else {},
    }


def _mention(member: Membership) -> Mention:
    item, source = member.item, member.item.source
    return Mention(source.pk, source.owner, source.standing == Source.Standing.AGGREGATOR, item.url, item.news_at)


def decay_heat() -> None:
    """Recomputes every story's heat, which decays with time."""
    ids = list(Story.objects.filter(heat__gt=0).values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH_SIZE):
        with editorial_transaction():
            mentions: dict[int, list[Mention]] = {pk: [] for pk in ids[start : start + BATCH_SIZE]}
            members = Membership.objects.filter(story__in=mentions, duplicate_of=None)
            for story, source, owner, standing, url, at in members.exclude(item__assessment__rejected=True).values_list(
                "story", "item__source", "item__source__owner", "item__source__standing", "item__url", "item__news_at"
            ):
                mentions[story].append(Mention(source, owner, standing == Source.Standing.AGGREGATOR, url, at))
            now = timezone.now()
            Story.objects.bulk_update(
                [Story(pk=pk, heat=compute_heat(each, now)) for pk, each in mentions.items()], ["heat"]
            )
