"""The read-only records of an issue's blocks and sections, which every outlet loops over."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.html import linebreaks
from django.utils.safestring import SafeString, mark_safe

from aggregator.text import rich_text
from digest.models import Block, Entry, Origin
from digest.publication.images import ImageRecord
from digest.publication.layout import subheadings

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from digest.publication.issues import EntryRecord

STORY = "story"


@dataclass(frozen=True)
class BlockRecord:
    """`kind` is "story" or a Block.Kind. Stories, and quick links to stories, have an `entry`."""

    kind: str
    section: str
    # The id of its Entry or Block. 0 for a heading that no editor wrote.
    id: int = 0
    title: str = ""
    url: str = ""
    text: str = ""
    # The text as an editor wrote it. Empty if the text is a source's or a model's, which is never formatted.
    markdown: str = ""
    credit: str = ""
    origin: str = Origin.EDITOR.value
    # A heading's level: 2 for a section, 3 inside one.
    level: int = 0
    entry: EntryRecord | None = None
    image: ImageRecord | None = None

    @property
    def image_url(self) -> str:
        return self.image.url if self.image else ""

    @property
    def image_credit(self) -> str:
        return self.image.credit if self.image else ""

    @property
    def story_id(self) -> int | None:
        return self.entry.story_id if self.entry else None

    @property
    def is_subcategory(self) -> bool:
        """Whether it is the heading of a second-level category, which mail and chat leave out to stay short."""
        return self.level == 3 and not self.id and self.section != Entry.Section.QUICK

    @property
    def html(self) -> SafeString:
        if self.markdown:
            rel = "sponsored" if self.kind == Block.Kind.SPONSOR else None
            return mark_safe(rich_text.to_html(self.markdown, rel))
        return mark_safe(linebreaks(self.text, autoescape=True) if self.text else "")

    @property
    def text_with_addresses(self) -> str:
        return rich_text.to_text(self.markdown, addresses=True) if self.markdown else self.text


@dataclass(frozen=True)
class SectionRecord:
    """`name` is empty for the start, the end and the place after the top stories."""

    key: str
    slug: str
    name: StrOrPromise
    blocks: tuple[BlockRecord, ...]

    @property
    def entries(self) -> tuple[EntryRecord, ...]:
        return tuple(block.entry for block in self.blocks if block.entry)

    @property
    def heading(self) -> BlockRecord | None:
        return self._heading(str(self.name), 2)

    def _heading(self, title: str, level: int) -> BlockRecord | None:
        return BlockRecord(Block.Kind.HEADING.value, self.key, title=title, level=level) if title else None

    @property
    def groups(self) -> list[tuple[BlockRecord | None, list[BlockRecord]]]:
        """Runs of blocks, each with its sub-heading if it has one."""
        by_category = self.key == Entry.Section.QUICK
        labels = [(e.category if by_category else e.subcategory) if (e := b.entry) else None for b in self.blocks]
        starts = subheadings(self.key, labels, any(block.kind == Block.Kind.HEADING for block in self.blocks))
        groups: list[tuple[BlockRecord | None, list[BlockRecord]]] = []
        for index, block in enumerate(self.blocks):
            if block.kind == Block.Kind.HEADING:
                groups.append((block, []))
            elif index in starts or not groups:
                groups.append((self._heading(starts.get(index, ""), 3), [block]))
            else:
                groups[-1][1].append(block)
        return groups

    def with_headings(self) -> Iterator[BlockRecord]:
        for heading, blocks in [(self.heading, []), *self.groups]:
            yield from [heading, *blocks] if heading else blocks
