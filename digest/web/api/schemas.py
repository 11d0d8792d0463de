"""The response schemas of the API and the MCP server.

Their fields are a public contract, however the records change.
"""

import datetime as dt
from typing import Annotated, Literal

from pydantic import AfterValidator, AliasChoices, AliasGenerator, BaseModel, ConfigDict, Field

from digest.web.meta_tags import absolute_url

Page = Annotated[str, AfterValidator(lambda path: path and absolute_url(path))]
Outside = Annotated[str, Field(description="The report at its source. Empty if it has no address, and in the sample.")]
Origin = Annotated[Literal["editor", "model", "extract"], Field(description="Who wrote the wording.")]
Sample = Annotated[bool, Field(description="True for the invented news that an empty installation shows.")]
Voices = Annotated[int, Field(description="How many independent sources reported the story.")]
Cursor = Annotated[str, Field(description="The `cursor` for the next page. Empty on the last.")]


# Maps a schema's field to the record's attribute, where their names differ.
_RECORD_FIELD_NAMES = {
    "corrected_at": "corrected",
    "edition": "edition_slug",
    "independent_sources": "voices",
    "issue_url": "issue_path",
    "issue_urls": "issue_paths",
    "page_url": "path",
    "story_url": "story_path",
    "time": "news_at",
    **dict.fromkeys(("issues", "items", "stories"), "rows"),
}


class ApiSchema(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        alias_generator=AliasGenerator(
            validation_alias=lambda name: AliasChoices(name, _RECORD_FIELD_NAMES.get(name, name))
        ),
    )


class Problem(ApiSchema):
    detail: str


class Label(ApiSchema):
    slug: str
    name: str


class Item(ApiSchema):
    """One source's report."""

    id: int
    story_id: int
    title: str
    summary: str
    url: Outside
    story_url: Page
    source: str
    source_id: int
    language: str
    time: dt.datetime
    category: Label | None
    score: int = Field(description="From 0 to 100.")
    selected: bool
    corrected_at: dt.datetime | None
    is_sample: Sample


class Story(ApiSchema):
    """One event, however many sources reported it."""

    id: int
    title: str
    summary: str
    reason: str = Field(description="Why it is worth reading. May be empty.")
    origin: Origin
    language: str
    page_url: Page
    time: dt.datetime
    category: Label | None
    selected: bool
    independent_sources: Voices
    lead: Item
    is_sample: Sample


class Notice(ApiSchema):
    kind: Literal["correction", "withdrawal"]
    headline: str
    text: str = Field(validation_alias="editor_text")
    made_at: dt.datetime
    issue_url: Page


class Fact(ApiSchema):
    """Picked out by a language model, with the sentence that says so."""

    statement: str
    when: str
    sentence: str
    report: Item


class PrimarySource(ApiSchema):
    """The announcement, paper, filing or repository that the reports are about."""

    url: str
    domain: str


class Coverage(ApiSchema):
    story: Story
    primary_source: PrimarySource | None
    reports: list[Item]
    tags: list[Label]
    facts: list[Fact]
    timeline: list[Story]
    related: list[Story]
    corrections: list[Notice]


class Credit(ApiSchema):
    source: str
    title: str
    url: Outside
    language: str


class Entry(ApiSchema):
    story_id: int | None
    section: Literal["top", "main", "quick", "other"] = Field(
        description="`quick` holds quick links, which have no summary, and `other` stories in another language."
    )
    category: str
    subcategory: str
    title: str
    summary: str
    reason: str
    origin: Origin
    language: str
    time: dt.datetime
    independent_sources: Voices
    links: list[Credit]
    primary_source: PrimarySource | None = Field(description="Null if none is known, or if it is the first of `links`.")
    corrections: list[Notice]


class Block(ApiSchema):
    """One part of an issue, as it is printed."""

    kind: Literal["introduction", "heading", "story", "quick_link", "note", "image", "sponsor", "sign_off"] = Field(
        description="A `sponsor` is paid for: say so wherever you show it."
    )
    title: str
    url: str
    text: str = Field(description="Plain text.")
    html: str = Field(description="The same text as sanitised HTML, with an editor's formatting and links.")
    credit: str = Field(description="The main source, the sponsor's name or an image's credit.")
    image_url: str = Field(description="The address of a story's or an image block's JPEG. Empty if it has none.")
    image_credit: str = Field(description="Whose image it is. Show it with the image.")
    level: int = Field(description="Of a heading: 2 for a section, 3 inside one. Otherwise 0.")
    story_id: int | None


class Listed(ApiSchema):
    edition: str
    name: str
    language: str
    date: dt.date
    page_url: Page
    is_sample: Sample


class Issue(Listed):
    published_at: dt.datetime | None
    introduction: str
    introduction_origin: str
    entries: list[Entry] = Field(description="In reading order.")
    blocks: list[Block] = Field(description="Everything that it prints, in order: entries and the editors' own parts.")
    notices: list[Notice] = Field(description="Withdrawals from this issue, and corrections to earlier ones.")


class Items(ApiSchema):
    items: list[Item]
    next: Cursor


class Stories(ApiSchema):
    stories: list[Story]
    next: Cursor


class Issues(ApiSchema):
    issues: list[Listed]
    next: Cursor


class Change(ApiSchema):
    story_id: int
    changed_at: dt.datetime
    state: Literal["public", "merged", "withdrawn", "removed"] = Field(description="Unless public, delete your copy.")
    merged_into: int | None
    story: Story | None
    item_ids: list[int] = Field(description="Its public reports. Any other that you hold for it has gone.")
    issue_urls: list[Page] = Field(description="The issues that printed it.")


class Changes(ApiSchema):
    changes: list[Change]
    cursor: str = Field(description="Send it back for the next page, or later for what is new.")
    more: bool
