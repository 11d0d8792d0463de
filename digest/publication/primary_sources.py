"""Finds a story's primary source: the announcement, paper, filing or repository that its reports link to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from django.db.models import Q
from django.utils import timezone

from aggregator.text.stop_words import STOP_WORDS
from aggregator.text.tokens import tokens
from digest.publication import querysets
from digest.publication.items import ItemRecord
from sources.adapters import links as manual_links
from sources.models import Alias, Genre, OutboundLink, Source
from sources.parsing.url_utils import site_domain, url_key
lazy from sources.discovery.urls import get_article_url, is_short_link

# A page that is older than the reports by more than this is background.
MAX_AGE = timedelta(days=14)
# One report alone is evidence only for its first few links.
LEADING_LINK_COUNT = 3

_PAPER_OR_FILING = re.compile(
    r"""//(?:[\w-]+\.)*(?:(?:ar|bior|medr|china)xiv\.org|doi\.org|openreview\.net|aclanthology\.org|ssrn\.com|sec\.gov
        |courtlistener\.com|uscourts\.gov|documentcloud\.org|federalregister\.gov|hkexnews\.hk|cninfo\.com\.cn)/
      | nature\.com/articles/s\d | huggingface\.co/papers/""",
    re.VERBOSE,
)
_GENERIC_NAMES = frozenset({"ai", "artificial", "blog", "new", "news", "research", *STOP_WORDS})
_REPOSITORY = re.compile(r"//(?:www\.)?(?:git(?:hub|lab|ee)\.com|huggingface\.co|modelscope\.cn)/[^/]+/[^/]+")
_MONTH_IN_URL = re.compile(r"/20(\d\d)[/-](0[1-9]|1[0-2])[/-]|arxiv\.org/\w+/(\d\d)(\d\d)\.")


@dataclass(frozen=True)
class PrimarySource:
    url: str
    domain: str
    # Set only if the page is one of the story's own articles.
    title: str = ""


class _Link(NamedTuple):
    item_id: int
    key: str
    url: str
    source_id: int
    title: str
    news_at: datetime


class _Target(NamedTuple):
    """What is known of a linked page that is itself an item."""

    news_at: datetime
    is_first_hand: bool
    is_press: bool
    is_retracted: bool


def find_primary_sources(
    reports: Mapping[int, tuple[str, Sequence[int]]], as_of: datetime | None = None
) -> dict[int, PrimarySource]:
    """`reports` maps any id to the main report's URL and the ids of the credited items. The result has the same ids.

    An id is absent if there is no primary source, or if the main report is that source. Links and pages stored after
    `as_of` are ignored, so that a published entry does not gain a link that no editor has seen.
    """
    as_of, links_by_item = as_of or timezone.now(), defaultdict(list)
    links = OutboundLink.objects.filter(
        item__in=[item_id for _, item_ids in reports.values() for item_id in item_ids], stored_at__lte=as_of
    )
    for row in links.order_by("pk").values_list("item", "key", "url", "item__source", "item__title", "item__news_at"):
        links_by_item[row[0]].append(_Link(*row))
    if not links_by_item:
        return {}
    main_keys = {owner: url_key(url) for owner, (url, _) in reports.items()}
    targets = _load_targets(Q(key__in=links.values("key")) | Q(key__in=main_keys.values()), as_of)
    found = {}
    for owner, (_, item_ids) in reports.items():
        if (main := targets.get(main_keys[owner])) and main.is_first_hand:
            continue
        link = _choose_link([links_by_item[item_id] for item_id in item_ids], targets)
        if link and link.key != main_keys[owner] and (url := querysets.safe_external_url(link.url)):
            found[owner] = PrimarySource(url, site_domain(url))
    return found


def find_story_primary_source(lead: ItemRecord, credited: Sequence[ItemRecord]) -> PrimarySource | None:
    """Return the first-hand article among `credited`, which may be `lead`, or else the page that they link to."""
    for report in sorted(credited, key=lambda report: report.id != lead.id):
        if report.url and not report.is_reprint and _is_primary_report(report, credited):
            return PrimarySource(report.url, site_domain(report.url), report.title)
    return find_primary_sources({lead.story_id: (lead.url, [report.id for report in credited])}).get(lead.story_id)


def _is_primary_report(report: ItemRecord, credited: Sequence[ItemRecord]) -> bool:
    """Return whether `report` is a paper, or an announcement by the subject of another source's headline.

    A reseller also announces a launch, so being an announcement is enough only if no other source has reported it.
    """
    if report.genre != Genre.ANNOUNCEMENT:
        return report.genre == Genre.PAPER
    headlines = [tokens(each.title) for each in credited if each.source_id != report.source_id]
    if not headlines:
        return report.is_first_hand
    name = tokens(report.source)
    # Each Chinese character is a token.
    names = [name[: 1 if "".join(name[:1]).isascii() else 2], tokens(site_domain(report.url).partition(".")[0])]
    return any(
        words[: len(each)] == each for each in names if each and each[0] not in _GENERIC_NAMES for words in headlines
    )


def _load_targets(condition: Q, as_of: datetime) -> dict[str, _Target]:
    columns = ("news_at", "assessment__genre", "source__standing", "source__kind", "assessment__rejected")
    rows = Alias.objects.filter(condition, item__first_seen_at__lte=as_of).values_list(
        "key", *(f"item__{name}" for name in columns), "item__membership__story__withdrawn_at"
    )
    return {
        key: _Target(
            news_at,
            is_first_hand=genre in (Genre.ANNOUNCEMENT, Genre.PAPER),
            is_press=standing == Source.Standing.PRESS and kind != manual_links.ADAPTER.kind,
            is_retracted=bool(is_rejected or withdrawn_at),
        )
        for key, news_at, genre, standing, kind, is_rejected, withdrawn_at in rows
    }


def _choose_link(links_by_report: Sequence[Sequence[_Link]], targets: Mapping[str, _Target]) -> _Link | None:
    """Return the qualifying link that most sources share. Among equals, the earliest in the first report wins."""
    links_by_key = defaultdict(list)
    for links in links_by_report:
        for link in links:
            links_by_key[link.key].append(link)
    leading_keys = {link.key for links in links_by_report for link in links[:LEADING_LINK_COUNT]}
    best, best_rank = None, (False, 0)
    for key, links in links_by_key.items():
        link, target, source_count = links[0], targets.get(key), len({each.source_id for each in links})
        if (source_count < 2 and key not in leading_keys) or _is_excluded(link, target):
            continue
        is_first_hand = bool(target and target.is_first_hand) or _looks_first_hand(link)
        is_shared = source_count > 1 and get_article_url(link.url) and not (target and target.is_press)
        if (is_first_hand or is_shared) and (is_first_hand, source_count) > best_rank:
            best, best_rank = link, (is_first_hand, source_count)
    return best


def _is_excluded(link: _Link, target: _Target | None) -> bool:
    oldest = link.news_at - MAX_AGE
    if target:
        return target.is_retracted or target.news_at < oldest
    if month := _MONTH_IN_URL.search(link.url):
        return "".join(filter(None, month.groups())) < f"{oldest:%y%m}"
    return not _PAPER_OR_FILING.search(link.url) and is_short_link(link.url)


def _extract_words(text: str) -> set[str]:
    return {word for word in re.findall(r"[a-z]{3,}", text.lower()) if word not in STOP_WORDS}


def _looks_first_hand(link: _Link) -> bool:
    """Return whether the URL is that of a paper, a filing, or a repository or site page that the headline names."""
    if _PAPER_OR_FILING.search(link.url):
        return True
    headline_words = _extract_words(link.title)
    site_words = _extract_words(site_domain(link.url).rpartition(".")[0])
    names_page = (_extract_words(unquote(urlsplit(link.url).path)) - site_words) & headline_words
    return bool(names_page and (site_words & headline_words or _REPOSITORY.search(link.url)))
