"""Limits an edition to the stories about its topics, tags and keywords, from its sources and in its language."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from functools import cached_property

from django.db.models import Q

from aggregator.http import host_of
from aggregator.text.keywords import KeywordMatcher
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Edition, Membership, Tag, Tagging, Topic, lines_of
from sources.models import Source

# A story is about the subject if at least one in this many of its articles is.
ONE_ARTICLE_IN = 3
FILTERED_MIN_SIZE = 10
BATCH = 2000


def has_default(edition: Edition, name: str) -> bool:
    return bool(getattr(edition, name) == Edition._meta.get_field(name).get_default())  # type: ignore[union-attr]


def with_filter_defaults(edition: Edition) -> Edition:
    """A copy in which the limits that still have their defaults are replaced by ones that suit a filtered edition."""
    if not edition.is_filtered:
        return edition
    limits = {"min_size": min(FILTERED_MIN_SIZE, edition.max_size), "category_min": 0, "category_max": edition.max_size}
    if edition.sources:
        limits["source_max"] = edition.max_size
    if edition.story_language not in ("", edition.language):
        limits["other_language_max"] = edition.max_size
    adjusted = copy(edition)
    vars(adjusted).update({name: value for name, value in limits.items() if has_default(edition, name)})
    return adjusted


def _look_up[Row](lines: str, spellings: Iterable[tuple[Row, Iterable[str]]]) -> dict[str, list[Row]]:
    """The rows that each line names, in any case."""
    by_name = defaultdict(list)
    for row, names in spellings if lines else ():
        for name in {name.casefold() for name in names}:
            by_name[name].append(row)
    return {line: by_name[line.casefold()] for line in lines_of(lines)}


class EditionFilter:
    def __init__(self, edition: Edition) -> None:
        self.edition = edition
        # Why each story that was loaded is outside the filter, or None if it is inside.
        self.reasons: dict[int, StoredMessage | None] = {}
        # The stories that have the subject in a headline or as a tag, and not only in a summary.
        self._headlined: set[int] = set()

    @cached_property
    def _topics(self) -> dict[str, list[Topic]]:
        rows = Topic.objects.prefetch_related("tags") if self.edition.topics else ()
        return _look_up(self.edition.topics, ((row, (row.slug, row.name, row.name_zh)) for row in rows))

    @cached_property
    def _tags(self) -> dict[str, list[Tag]]:
        rows = Tag.objects.all() if self.edition.tags else ()
        return _look_up(self.edition.tags, ((row, (row.slug, *row.spellings)) for row in rows))

    @cached_property
    def _sources(self) -> dict[str, list[int]]:
        rows = Source.objects.values_list("pk", "name", "url") if self.edition.sources else ()
        return _look_up(self.edition.sources, ((pk, (name, url, host_of(url))) for pk, name, url in rows))

    @cached_property
    def source_ids(self) -> set[int]:
        return {pk for found in self._sources.values() for pk in found}

    @cached_property
    def _tag_ids(self) -> set[int]:
        of_topics = (tag for found in self._topics.values() for topic in found for tag in topic.tags.all())
        return {tag.pk for found in (*self._tags.values(), of_topics) for tag in found}

    @cached_property
    def _keywords(self) -> KeywordMatcher[bool]:
        lists = [self.edition.keywords, *(topic.keywords for found in self._topics.values() for topic in found)]
        return KeywordMatcher((phrase, True) for lines in lists for phrase in lines_of(lines))

    @cached_property
    def unlimited_companies(self) -> set[str]:
        """The companies that the edition is about, unless its editors have set their own limit for one company."""
        if not (self.edition.has_subject and has_default(self.edition, "subject_max")):
            return set()
        companies = Tag.objects.filter(kind=Tag.Kind.COMPANY)
        return {
            str(tag) for tag in companies if tag.pk in self._tag_ids or any(map(self._keywords.find, tag.spellings))
        }

    def unknown_names(self) -> list[str]:
        """The topics, tags and sources that the edition names and that do not exist."""
        return [line for names in (self._topics, self._tags, self._sources) for line, rows in names.items() if not rows]

    def allows_source(self, source_id: int) -> bool:
        return not self.edition.sources or source_id in self.source_ids

    def only_mentions_subject(self, story_id: int) -> bool:
        return self.edition.has_subject and story_id not in self._headlined

    def load(self, story_ids: Collection[int]) -> set[int]:
        """Returns those of the stories that are inside the filter, and keeps the reasons for the others."""
        new = [pk for pk in story_ids if pk not in self.reasons] if self.edition.is_filtered else []
        for start in range(0, len(new), BATCH):
            self._load_batch(new[start : start + BATCH])
        return {pk for pk in story_ids if not self.reasons.get(pk)}

    def _load_batch(self, story_ids: list[int]) -> None:
        members = Membership.objects.filter(story__in=story_ids, item__assessment__rejected=False)
        # A tag that the rules found deep in the text is a passing mention.
        is_about = Q(central=True) | ~Q(by=Tagging.By.RULES)
        taggings = Tagging.objects.filter(
            is_about, item__in=members.values("item"), tag__in=self._tag_ids, removed=False
        )
        tagged = set(taggings.values_list("item", flat=True))
        articles = defaultdict(list)
        columns = ("story", "item", "item__source", "item__language", "headline", "item__assessment__summary")
        for story, item, source, language, headline, summary in members.values_list(*columns):
            if headlined := not self.edition.has_subject or item in tagged or bool(self._keywords.find(headline)):
                self._headlined.add(story)
            articles[story].append((source, language, headlined or bool(self._keywords.find(summary))))
        self.reasons |= {pk: self._why_outside(articles[pk]) for pk in story_ids}

    def _why_outside(self, articles: list[tuple[int, str, bool]]) -> StoredMessage | None:
        """Each article is given as its source, its language and whether it is about the edition's subject."""
        languages = {language for source, language, _ in articles if self.allows_source(source)}
        if not languages:
            return stored_message("Not from this edition's sources")
        if self.edition.story_language and self.edition.story_language not in languages:
            return stored_message("Not reported in the language that this edition is limited to")
        if ONE_ARTICLE_IN * sum(on_subject for *_, on_subject in articles) < len(articles):
            return stored_message("Not about this edition's topics, tags or keywords")
        return None
