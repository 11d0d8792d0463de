"""Puts papers, posts and threads into stories without the pair model: papers by id, mentions by link or by words."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db.models import F, Q
from django.db.models.functions import Left
from django.utils import timezone

from aggregator.db.bulk import chunks
from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Membership, Signature, Story
from digest.stories import follow_ups
from digest.stories.denormalize import refresh_stories
from digest.stories.locked import REGROUP_WINDOW, locked_story_ids
from digest.stories.mention_plan import Attachment, WindowItem, find_item_keys, find_linked_keys, plan_attachments
from digest.stories.paper_ids import find_paper_id
from digest.stories.word_vectors import extract_item_terms
from sources.models import MENTION_GENRES, Genre, Item, OutboundLink

type ItemRow = dict[str, Any]

# Links are looked for in this much of a mention's text.
TEXT_CHARS = 1500
BATCH_SIZE = 500
_COLUMNS = {
    "genre": F("assessment__genre"),
    "is_rejected": F("assessment__rejected"),
    "story": F("membership__story"),
    "story_lead": F("membership__story__lead"),
    "is_roundup": F("membership__story__is_roundup"),
    "text": Left("body__text", TEXT_CHARS),
}


def place_unclustered_items(arriving_ids: Collection[int], is_sample: bool) -> None:
    """Give each of `arriving_ids` a story, and move the recent mentions that now match another story better."""
    Signature.objects.filter(item__in=arriving_ids).delete()
    recent = Q(news_at__gte=timezone.now() - REGROUP_WINDOW, membership__isnull=False)
    items = Item.objects.filter(source__is_sample=is_sample, assessment__isnull=False)
    if not (arriving_ids or items.filter(recent, assessment__genre__in=MENTION_GENRES).exists()):
        return
    rows: dict[int, ItemRow] = {}
    for condition in (recent, *(Q(pk__in=ids) for ids in chunks(list(arriving_ids)))):
        values = items.filter(condition).values("pk", "title", "url", "source", "news_at", **_COLUMNS)
        rows |= {row["pk"]: dict(row, link_urls=[]) for row in values}
    for ids in chunks([pk for pk, row in rows.items() if row["genre"] in MENTION_GENRES]):
        for item_id, url in OutboundLink.objects.filter(item__in=ids).values_list("item", "url"):
            rows[item_id]["link_urls"].append(url)
    fixed = {
        story
        for ids in chunks(list({row["story"] for row in rows.values()} - {None}))
        for story in locked_story_ids(ids)
    }
    arriving = rows.keys() & set(arriving_ids)
    _place_papers(rows, arriving, fixed, is_sample)
    attachments = plan_attachments([item for row in rows.values() if (item := _to_window_item(row, fixed))])
    groups = defaultdict(list)
    for item_id, attachment in attachments.items():
        groups[attachment.target].append(item_id)
    columns = {item_id: _describe_attachment(item_id, each, rows) for item_id, each in attachments.items()}
    _save_groups(groups, columns, rows, arriving, is_sample)


def _to_window_item(row: ItemRow, fixed: Collection[int]) -> WindowItem | None:
    """Return None for an item that can neither move nor attract mentions."""
    is_mention, text = row["genre"] in MENTION_GENRES, row["text"] or ""
    is_movable = is_mention and row["story"] not in fixed
    is_anchor = row["story_lead"] == row["pk"] if is_mention else row["story"] and row["genre"] != Genre.PROMOTION
    if not (is_movable or (is_anchor and not row["is_roundup"] and not row["is_rejected"])):
        return None
    return WindowItem(
        id=row["pk"],
        terms=extract_item_terms(row["title"], text),
        source=row["source"],
        hour=row["news_at"].timestamp() / 3600,
        is_movable=is_movable,
        is_paper=row["genre"] == Genre.PAPER,
        keys=frozenset() if is_movable else find_item_keys(row["url"], text),
        linked_keys=find_linked_keys(text, row["link_urls"]) if is_movable else frozenset(),
    )


def _place_papers(rows: Mapping[int, ItemRow], arriving: set[int], fixed: Collection[int], is_sample: bool) -> None:
    """Listings of one paper share a story, and the later ones are duplicates of the first."""
    first_by_paper_id: dict[str, int] = {}
    groups, columns = defaultdict(list), {}
    papers = [row for row in rows.values() if row["genre"] == Genre.PAPER]
    for row in sorted(papers, key=lambda row: (row["pk"] in arriving, row["pk"])):
        pk, paper_id = row["pk"], find_paper_id(row["url"], row["text"] or "")
        first = first_by_paper_id.setdefault(paper_id, pk) if paper_id else pk
        if pk in arriving and row["story"] not in fixed:
            groups[first].append(pk)
            evidence = (
                stored_message("A paper is a story of its own.")
                if first == pk
                else stored_message("It is another listing of the same paper.")
            )
            columns[pk] = {"evidence": [evidence], "duplicate_of_id": None if first == pk else first}
    _save_groups(groups, columns, rows, arriving, is_sample)


def _describe_attachment(item_id: int, attachment: Attachment, rows: Mapping[int, ItemRow]) -> dict[str, Any]:
    headline = rows[attachment.target]["title"][:120]
    evidence: StoredMessage
    if attachment.target == item_id:
        evidence = stored_message("No article about this had been seen when it was grouped.")
    elif attachment.is_by_link:
        evidence = stored_message("It links to “%(headline)s”.", headline=headline)
    else:
        evidence = stored_message("It shares its main words with “%(headline)s”.", headline=headline)
    return {"evidence": [evidence], "tie": round(attachment.similarity, 2)}


def _save_groups(
    groups: Mapping[int, list[int]],
    columns: Mapping[int, dict[str, Any]],
    rows: Mapping[int, ItemRow],
    arriving: set[int],
    is_sample: bool,
) -> None:
    """`groups` maps the id of a target item to the items that join its story. It updates "story" in `rows`."""
    # A story keeps its id for the items that stay in it, or else for the first group that has a member in it.
    taken = {row["story"] for pk, row in rows.items() if pk not in columns} | {None}
    moves: list[tuple[int | None, list[int]]] = []
    for target, members in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
        story = rows[target]["story"]
        if target in columns:
            story = next((rows[pk]["story"] for pk in (target, *members) if rows[pk]["story"] not in taken), None)
            taken.add(story)
        if moved := [pk for pk in members if pk in arriving or rows[pk]["story"] != story]:
            moves.append((story, moved))
    for start in range(0, len(moves), BATCH_SIZE):
        _apply_moves(moves[start : start + BATCH_SIZE], columns, rows, is_sample)


@editorial_transaction()
def _apply_moves(
    moves: Sequence[tuple[int | None, list[int]]],
    columns: Mapping[int, dict[str, Any]],
    rows: Mapping[int, ItemRow],
    is_sample: bool,
) -> None:
    """Move each list of items to its story, or to a new one for None."""
    # Since the plan was made, an editor may have deleted an item, or merged, edited or published a story.
    ids = [pk for _, members in moves for pk in members]
    current = dict(Item.objects.filter(pk__in=ids).values_list("pk", "membership__story"))
    fixed = locked_story_ids(set(current.values()) - {None})
    targets = Story.objects.filter(pk__in=[story for story, _ in moves if story]).values_list("pk", "merged_into")
    story_by_target = {pk: merged_into or pk for pk, merged_into in targets}
    valid = [
        (story_by_target.get(story or 0), movable)
        for story, members in moves
        if (movable := [pk for pk in members if pk in current and current[pk] not in fixed])
    ]
    created = iter(Story.objects.bulk_create(Story(is_sample=is_sample) for story, _ in valid if not story))
    memberships, successors = [], {}
    for story, members in valid:
        story = story or next(created).pk
        for pk in members:
            memberships.append(Membership(item_id=pk, story_id=story, matches={}, **columns[pk]))
            successors[current[pk]] = story
            rows[pk]["story"] = story
    updated = ["story", "duplicate_of", "evidence", "tie", "matches", "provisional", "unsettled"]
    Membership.objects.bulk_create(memberships, update_conflicts=True, update_fields=updated, unique_fields=["item"])
    for emptied in Story.objects.filter(pk__in=successors.keys() - {None}, members=None).values_list("pk", flat=True):
        follow_ups.redirect_merged_story(emptied, successors[emptied])
    refresh_stories({*filter(None, successors), *(membership.story_id for membership in memberships)})
