"""Reads labelled news for training and evaluating grouping: JSON Lines with a `title` and a `story` on each line."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from zlib import crc32

from django.utils.translation import gettext as _

from aggregator.text.csv_files import CsvError, decode
from aggregator.text.language import language_of
from digest.stories.clustering import embeddings, feature_store
from digest.stories.clustering.candidate_index import CandidateIndex
from digest.stories.clustering.documents import ArticleInput, ClusterDocument, extract_features

MAX_FILE_BYTES = 200_000_000
STORIES_PER_DAY, MULTI_ITEM_STORIES = 400, 150
OUTLETS, HOURS = 40, 44


class LabelError(ValueError):
    """The file cannot be used; the message says where and why."""


@dataclass(frozen=True)
class LabelledArticle:
    """The article's id is its line number. `story` is None where the labeller could not say."""

    article: ArticleInput
    story: str | None


@dataclass
class LabelledDay:
    """Documents that were seen in the same period, with the labelled story of each."""

    reports: list[ClusterDocument]
    stories: dict[int, str | None]
    weight: float = 1

    def window(self, embedded: bool = True) -> CandidateIndex:
        window = CandidateIndex()
        window.update([report if embedded else replace(report, vectors=b"") for report in self.reports])
        return window


def read_labelled(path: Path) -> list[LabelledArticle]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise LabelError(_("%(file)s is larger than 200 MB. Use a few days of news.") % {"file": path})
        lines = re.split(r"\r\n?|\n", decode(path.read_bytes()))
    except OSError as fault:
        raise LabelError(_("Cannot read %(file)s: %(cause)s.") % {"file": path, "cause": fault.strerror}) from fault
    except CsvError as fault:
        raise LabelError(_("%(file)s is not a text file.") % {"file": path}) from fault
    try:
        rows = [_row(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    except LabelError as fault:
        raise LabelError(f"{path}: {fault}") from fault
    if not any(row.story for row in rows):
        raise LabelError(_('%(file)s has no line with a "story", so there is nothing to go by.') % {"file": path})
    return rows


def _row(number: int, line: str) -> LabelledArticle:
    try:
        fields = {name.strip().lower(): value for name, value in json.loads(line).items() if value is not None}
    except ValueError, AttributeError, RecursionError:
        raise LabelError(_("line %(line)s is not a JSON object.") % {"line": number}) from None
    if not isinstance(title := fields.get("title"), str):
        raise LabelError(_('line %(line)s has no "title".') % {"line": number})
    text, outlet = str(fields.get("text", "")), str(fields.get("source", ""))
    article = ArticleInput(
        id=number,
        title=title,
        text=text,
        source=crc32(ascii(outlet).encode()) if outlet else -number,
        outlet=outlet,
        language=language_of(f"{title} {text}"),
        hour=_hour(number, fields.get("published")),
        url=str(fields.get("url", "")),
    )
    return LabelledArticle(article, str(fields.get("story", "")).strip() or None)


def _hour(number: int, published: Any) -> float:
    if published in (None, ""):
        return 0
    try:
        moment = datetime.fromisoformat(str(published).strip())
    except ValueError:
        problem = _('line %(line)s has %(value)r as "published". Write it like 2026-05-06T09:30:00Z.')
        raise LabelError(problem % {"line": number, "value": str(published)[:40]}) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 3600


def build_day(rows: Sequence[LabelledArticle], weight: float = 1) -> LabelledDay:
    lexicon = feature_store.load_lexicon()
    reports = [extract_features(row.article, lexicon) for row in rows]
    embeddings.embed_documents([(report, row.article) for report, row in zip(reports, rows, strict=True)])
    return LabelledDay(reports, {row.article.id: row.story for row in rows}, weight)


def make_synthetic_days(rows: Sequence[LabelledArticle]) -> Iterator[list[LabelledArticle]]:
    """Arranges undated stories into realistic days of news: most stories have one article, and some articles have only
    a headline.
    """
    chance, stories = random.Random(0), defaultdict(list)
    for row in rows:
        stories[row.story].append(row)
    told = chance.sample(list(stories.values()), len(stories))
    for number, start in enumerate(range(0, len(told), STORIES_PER_DAY)):
        day = told[start : start + STORIES_PER_DAY]
        in_full = len(day) * MULTI_ITEM_STORIES // STORIES_PER_DAY
        kept = [row for story in day[:in_full] for row in story] + [chance.choice(story) for story in day[in_full:]]
        bare = 0.4 if number % 3 == 2 else 0
        yield [replace(row, article=_randomize_article(row.article, chance, bare)) for row in kept]


def _randomize_article(article: ArticleInput, chance: random.Random, bare: float) -> ArticleInput:
    text = "" if chance.random() < bare else article.text
    return replace(article, text=text, source=chance.randrange(OUTLETS), hour=chance.random() * HOURS)
