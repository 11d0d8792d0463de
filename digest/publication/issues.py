"""Builds the read-only records of issues that pages, feeds, mail and chat present."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.utils.safestring import SafeString, mark_safe

from aggregator.text import rich_text
from digest.models import MAIN_EDITION, Block, BlockPlace, Correction, Digest, Edition, Entry, hash_entry_texts
from digest.publication import querysets
from digest.publication.blocks import STORY, BlockRecord, SectionRecord
from digest.publication.follow_ups import RelatedLink, load_related_links
from digest.publication.images import IMAGE_COLUMNS, ImageRecord, entry_images
from digest.publication.issue_keys import build_keyed_path, compute_issue_key
from digest.publication.layout import NO_CATEGORY, reading_order, section_key, section_keys, section_name
from digest.publication.primary_sources import PrimarySource, find_primary_sources
from digest.publication.taxonomy import Taxonomy

# How long before its date an issue can be published: the next one of a weekly edition.
MOST_EARLY = timedelta(days=7)


@dataclass(frozen=True)
class SourceLink:
    source: str
    url: str
    title: str
    language: str


@dataclass(frozen=True)
class NoticeRecord:
    """A correction or a withdrawal, and the issue that it concerns."""

    kind: str
    text: str
    made_at: datetime
    issue_date: date
    issue_path: str
    headline: str
    # The editor's words alone, which `with_headline` does not change.
    editor_text: str

    def with_headline(self) -> NoticeRecord:
        """Return a copy whose `text` names the story, for a notice that is not printed under its entry."""
        return replace(self, text=f"“{self.headline}” — {self.text}")


@dataclass(frozen=True)
class EntryRecord:
    id: int
    story_id: int | None
    title: str
    summary: str
    reason: str
    origin: str
    language: str
    links: tuple[SourceLink, ...]
    voices: int
    category: str
    category_slug: str
    subcategory: str
    news_at: datetime
    from_reserve: bool
    # The page of the issue that printed the story which this one follows up.
    follows_path: str
    corrections: tuple[NoticeRecord, ...]
    section: str = Entry.Section.MAIN
    # The key of the SectionRecord that it is in.
    section_key: str = NO_CATEGORY
    position: int = 0
    summary_markdown: str = ""
    image: ImageRecord | None = None
    # Its related links and, in a review, the other entries about this story.
    related_links: tuple[RelatedLink, ...] = ()
    # None if there is none, or if it is the main report.
    primary_source: PrimarySource | None = None

    @property
    def url(self) -> str:
        """The main report's URL. Empty in the sample, and where the source gave none."""
        return self.links[0].url if self.links else ""

    @property
    def is_widely_covered(self) -> bool:
        return len(self.links) > 1 or bool(self.related_links)

    @property
    def summary_html(self) -> SafeString:
        """`summary_markdown` as HTML. Unlike the text of the entry's block, it does not include `related_links`."""
        return mark_safe(rich_text.to_html(self.summary_markdown))

    @property
    def story_path(self) -> str:
        return f"/stories/{self.story_id}/" if self.story_id else ""


@dataclass(frozen=True)
class IssueRecord:
    id: int
    name: str
    edition_slug: str
    language: str
    date: date
    # For a reserved edition, it includes the issue's key.
    path: str
    is_sample: bool
    published_at: datetime | None
    # The sections that have anything in them, in reading order.
    sections: tuple[SectionRecord, ...]
    # Corrections to earlier issues that this one notes, and withdrawals from this one.
    notices: tuple[NoticeRecord, ...]
    # Empty unless an editor has set them.
    subject: str = ""
    preheader: str = ""
    reply_to: str = ""
    # Empty unless the edition has its own.
    tagline: str = ""
    is_reserved: bool = False
    # An LLM's, for where the editor has set none. Empty once an entry that they are about has changed.
    model_subject: str = ""
    model_preheader: str = ""

    @property
    def edition_query(self) -> str:
        """The query that opens any page in this edition, for links from outside the site."""
        return "" if self.is_reserved or self.is_sample else f"?edition={self.edition_slug}"

    @property
    def blocks(self) -> list[BlockRecord]:
        """Everything that the issue prints, in order, with its headings in the active language."""
        return [block for section in self.sections for block in section.with_headings()]

    @property
    def entries(self) -> tuple[EntryRecord, ...]:
        return tuple(entry for section in self.sections for entry in section.entries)

    @property
    def top(self) -> tuple[EntryRecord, ...]:
        return tuple(entry for entry in self.entries if entry.section == Entry.Section.TOP)

    @property
    def contents(self) -> list[SectionRecord]:
        """The sections for a list of contents."""
        return [each for each in self.sections if each.entries and each.key != Entry.Section.TOP]

    @property
    def _introduction(self) -> BlockRecord | None:
        return next((b for each in self.sections for b in each.blocks if b.kind == Block.Kind.INTRODUCTION), None)

    @property
    def introduction(self) -> str:
        return block.text if (block := self._introduction) else ""

    @property
    def introduction_origin(self) -> str:
        return block.origin if (block := self._introduction) else ""


def issue_path(edition_slug: str, day: date, reserved_for: str = "") -> str:
    if reserved_for:
        return build_keyed_path(edition_slug, day)
    return f"/issues/{day}/" if edition_slug == MAIN_EDITION else f"/issues/{edition_slug}/{day}/"


def published_issue(edition_slug: str, day: date, key: str = "") -> IssueRecord | None:
    """Return a public issue or, given the `key` from its URL, a reserved one."""
    rows = querysets.issues(include_reserved=bool(key)).select_related("edition")
    digest = rows.filter(edition__slug=edition_slug, date=day).first()
    if not digest or (key and not constant_time_compare(key, compute_issue_key(edition_slug, day))):
        return None
    return issue_record(digest)


def find_reserved_issue_path(edition_slug: str, day: date | None) -> str:
    """Return the keyed path of the reserved issue of `day`, or of the latest if `day` is None. For staff only."""
    rows = querysets.issues(include_reserved=True).filter(edition__slug=edition_slug).exclude(edition__reserved_for="")
    digest = (rows.filter(date=day) if day else rows).order_by("-date").first()
    return build_keyed_path(edition_slug, digest.date) if digest else ""


def latest_issues(count: int, edition_slug: str | None = None, include_reserved: bool = False) -> list[IssueRecord]:
    """The newest real issues, the main edition's first on a shared date. With none, the sample's.

    One that is dated far ahead, or was published while the clock was fast, does not count as the newest.
    """
    rows = querysets.issues(include_reserved).select_related("edition").order_by("-date", "edition")
    if edition_slug:
        rows = rows.filter(edition__slug=edition_slug)
    words, tomorrow = Taxonomy(), timezone.now() + timedelta(days=1)
    ahead = Q(date__gt=(tomorrow + MOST_EARLY).date()) | Q(published_at__gt=tomorrow)
    real = rows.filter(edition__is_sample=False).exclude(ahead)
    return [issue_record(digest, words) for digest in real[:count] or rows[:count]]


def latest_issue(edition_slug: str | None = None) -> IssueRecord | None:
    """Without an edition, the main one's. Until that has published, any edition's or the sample."""
    found = latest_issues(1, edition_slug) if edition_slug else latest_issues(1, MAIN_EDITION) or latest_issues(1)
    return next(iter(found), None)


def issue_record(digest: Digest, words: Taxonomy | None = None) -> IssueRecord:
    """Build the record for an issue in any state, so that the admin can preview a draft."""
    own, notices = _notices(digest)
    words = words or Taxonomy()
    printed = _entry_records(digest, words, own)
    envelope = _get_current_envelope(digest, printed)
    return IssueRecord(
        id=digest.pk,
        name=digest.edition.name,
        edition_slug=digest.edition.slug,
        language=digest.edition.language,
        date=digest.date,
        path=issue_path(digest.edition.slug, digest.date, digest.edition.reserved_for),
        is_sample=digest.edition.is_sample,
        published_at=digest.published_at,
        sections=_sections(digest, words, printed),
        notices=notices,
        subject=digest.subject,
        preheader=digest.preheader,
        reply_to=digest.edition.reply_to,
        tagline=digest.edition.tagline,
        is_reserved=bool(digest.edition.reserved_for),
        model_subject=envelope.get("subject", ""),
        model_preheader=envelope.get("preheader", ""),
    )


def _get_current_envelope(digest: Digest, printed: list[EntryRecord]) -> dict[str, Any]:
    """Return `digest.model_envelope` if its entries are printed unchanged and its first one still leads."""
    ids, by_id = digest.model_envelope.get("entries"), {entry.id: entry for entry in printed}
    if not ids or not by_id.keys() >= set(ids) or printed[0].id != ids[0]:
        return {}
    is_current = hash_entry_texts(by_id[pk] for pk in ids) == digest.model_envelope["hash"]
    return digest.model_envelope if is_current else {}


def _sections(digest: Digest, words: Taxonomy, printed: list[EntryRecord]) -> tuple[SectionRecord, ...]:
    keys = section_keys(words.top_level_ids())
    rows = [*_own_blocks(digest, printed), *((reading_order(e.position), _entry_block(e)) for e in printed)]
    blocks: dict[str, list[BlockRecord]] = {key: [] for key in keys}
    for _order, block in sorted(rows, key=lambda row: row[0]):
        # A block outlives the category that it was put in.
        blocks.get(block.section, blocks[NO_CATEGORY]).append(block)
    if digest.state != Digest.State.DRAFT:
        # Reordering the categories later does not rearrange a finished issue.
        as_printed = list(dict.fromkeys(entry.section_key for entry in printed if entry.section_key.isdigit()))
        replacements = iter(as_printed)
        keys = [next(replacements) if key in as_printed else key for key in keys]
    only_links = all(entry.section == Entry.Section.QUICK for entry in printed)
    sections = []
    for key in filter(blocks.get, keys):
        category = words.category(int(key), digest.edition.language) if key.isdigit() else None
        name = category.name if category else section_name(key, only_links)
        sections.append(SectionRecord(key, category.slug if category else key, name, tuple(blocks[key])))
    return tuple(sections)


def _entry_block(entry: EntryRecord) -> BlockRecord:
    text, markdown = entry.summary, entry.summary_markdown
    if entry.related_links:
        lines = "\n".join(link.markdown for link in entry.related_links)
        markdown = f"{markdown or rich_text.escape(' '.join(text.split()))}\n\n{lines}".strip()
        text = rich_text.to_text(markdown)
    return BlockRecord(
        kind=Block.Kind.QUICK_LINK.value if entry.section == Entry.Section.QUICK else STORY,
        section=entry.section_key,
        id=entry.id,
        title=entry.title,
        url=entry.url,
        text=text,
        markdown=markdown,
        credit=entry.links[0].source if entry.links else "",
        origin=entry.origin,
        entry=entry,
        image=entry.image,
    )


def _blocks(digest: int) -> list[Any]:
    columns = ("position", "order", "kind", "section", "id", "title", "url", "text", "credit", *IMAGE_COLUMNS)
    return list(Block.objects.filter(digest=digest, removed=False).values_list(*columns))


def _own_blocks(digest: Digest, printed: list[EntryRecord]) -> Iterator[tuple[tuple[int, bool, int], BlockRecord]]:
    """The blocks that are not entries, each with its sort key."""
    introduction = reading_order(0, -1), BlockRecord(Block.Kind.INTRODUCTION.value, BlockPlace.START.value)
    for position, order, kind, section, pk, title, url, markdown, credit, key, width, height in _blocks(digest.pk):
        level = (2 if section in BlockPlace.values else 3) if kind == Block.Kind.HEADING else 0
        text, url = rich_text.to_text(markdown) if markdown else "", querysets.safe_external_url(url)
        image = ImageRecord(key, width, height, credit) if key else None
        block = BlockRecord(kind, section, pk, title, url, text, markdown, credit, level=level, image=image)
        if kind == Block.Kind.INTRODUCTION:
            introduction = reading_order(position, order), block
        else:
            yield reading_order(position, order), block
    by_editor = bool(digest.introduction_markdown)
    if digest.introduction and (by_editor or set(digest.introduction_entries) <= {entry.id for entry in printed}):
        text, markdown = digest.introduction, digest.introduction_markdown
        yield introduction[0], replace(introduction[1], text=text, markdown=markdown, origin=digest.introduction_origin)


def notice_rows(condition: Q, owner: str = "entry", edition_id: int = 0) -> QuerySet[Any, Any]:
    """For `notice_of`, with `owner` as the last column. A withdrawn entry loses its corrections.

    The notices of reserved editions are excluded, except those of `edition_id`.
    """
    visible = Q(entry__digest__edition__reserved_for="") | Q(entry__digest__edition=edition_id)
    standing = Q(kind=Correction.Kind.WITHDRAWAL) | Q(entry__withdrawn_at=None, entry__story__withdrawn_at=None)
    columns = ("kind", "text", "made_at", "entry__title", "entry__digest__date", "entry__digest__edition__slug")
    rows = Correction.objects.filter(condition, standing, visible)
    return rows.values_list(*columns, "entry__digest__edition__reserved_for", owner)


def notice_of(row: Any) -> NoticeRecord:
    kind, text, made_at, headline, day, edition_slug, reserved_for, _owner = row
    return NoticeRecord(kind, text, made_at, day, issue_path(edition_slug, day, reserved_for), headline, text)


def _notices(digest: Digest) -> tuple[dict[int, list[NoticeRecord]], tuple[NoticeRecord, ...]]:
    """Corrections by entry, and the notices at the foot of the issue."""
    own: dict[int, list[NoticeRecord]] = {}
    foot = []
    for row in notice_rows(Q(entry__digest=digest) | Q(noted_in=digest), edition_id=digest.edition_id):
        notice = notice_of(row)
        if notice.issue_date == digest.date and notice.kind == Correction.Kind.CORRECTION:
            own.setdefault(row[-1], []).append(notice)
        else:
            foot.append(notice.with_headline())
    return own, tuple(foot)


_WORDING = ("title", "summary", "summary_markdown", "reason", "origin", "language")
_COPIED = ("id", "story_id", "section", "position", "voices", "news_at", "from_reserve", *_WORDING)
_COLUMNS = (*_COPIED, "links", "category", "follows", "image", "gathered", "related")


def _entries(digest: int) -> list[Any]:
    return list(Entry.objects.filter(digest=digest, withdrawn_at=None, story__withdrawn_at=None).values_list(*_COLUMNS))


def _stories_without_a_page(digest: int) -> list[Any]:
    return list(
        Entry.objects.filter(~querysets.has_public_item("story"), digest=digest, story__merged_into=None).values_list(
            "story"
        )
    )


def _entry_records(digest: Digest, words: Taxonomy, corrections: dict[int, list[NoticeRecord]]) -> list[EntryRecord]:
    """Rejecting articles changes no entry. It only loses its link to a story page that is no longer public."""
    edition, printed = digest.edition, []
    without_a_page = {story for (story,) in _stories_without_a_page(digest.pk)}
    entries = [dict(zip(_COLUMNS, row, strict=True)) for row in _entries(digest.pk)]
    earlier = _paths_of([row["follows"] for row in entries if row["follows"]], edition)
    images = entry_images(digest.pk) if any(row["image"] for row in entries) else {}
    related_links = load_related_links(entries, edition)
    reports = {
        row["id"]: (row["links"][0]["url"], [link["item"] for link in row["links"] if "item" in link])
        for row in entries
        if row["links"] and not edition.is_sample
    }
    primary_sources = find_primary_sources(reports, digest.published_at)
    for row in entries:
        if row["story_id"] in without_a_page:
            row["story_id"] = None
        if row["section"] in (Entry.Section.QUICK, Entry.Section.OTHER_LANGUAGE):
            row |= {"summary": "", "summary_markdown": "", "reason": ""}
            related_links.pop(row["id"], None)
        top, second = words.levels(row["category"], edition.language)
        entry = EntryRecord(
            **{name: row[name] for name in _COPIED},
            links=tuple(
                SourceLink(
                    link["source"],
                    querysets.safe_external_url(link["url"], edition.is_sample),
                    link["title"],
                    link["language"],
                )
                for link in row["links"]
            ),
            category=top.name if top else "",
            category_slug=top.slug if top else "",
            section_key=section_key(row["section"], words.top_level_id(row["category"])),
            subcategory=second.name if second else "",
            follows_path=earlier.get(row["follows"], ""),
            corrections=tuple(corrections.get(row["id"], ())),
            related_links=related_links.get(row["id"], ()),
            primary_source=primary_sources.get(row["id"]),
            image=images.get(row["id"]),
        )
        printed.append(entry)
    return printed


def _paths_of(entry_ids: list[int], edition: Edition) -> dict[int, str]:
    if not entry_ids:
        return {}
    rows = querysets.issues(include_reserved=True).filter(Q(edition__reserved_for="") | Q(edition=edition))
    rows = rows.filter(entries__in=entry_ids, entries__withdrawn_at=None)
    columns = rows.values_list("entries", "edition__slug", "date", "edition__reserved_for")
    return {pk: issue_path(slug, day, reserved_for) for pk, slug, day, reserved_for in columns}
