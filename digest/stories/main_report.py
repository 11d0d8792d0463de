"""Sort keys that choose a story's main report, and the original among a set of duplicates."""

import re
from collections.abc import Collection
from typing import Any

from aggregator.text.extractive_summary import SummaryGrade, grade_summary, reports_an_event
from aggregator.text.language import length_in_words
from digest.models import Membership
from digest.stories.credits import StoryCredits
from digest.stories.headlines import is_opinion, is_roundup
from digest.stories.post_headlines import is_cut_off, is_fit_post_headline
from sources.models import MENTION_GENRES, Genre, Source, Tier

_SOURCE_ROLES = [Source.Standing.FIRST_HAND, Source.Standing.PRESS, Source.Standing.AGGREGATOR]
_TIERS = [Tier.CORE, Tier.REGULAR, Tier.EXTRA]
UNRATED = 3
LONG_HEADLINE_WORDS = 22
MIN_HEADLINE_WORDS = 5
# Wording that takes a side, exaggerates, or withholds the news.
_SLANTED = re.compile(
    r"""\b(?:slams?|blasts?|rips|roasts?|destroys|humiliat\w+|shock(?:s|ing|ingly)|stunning|insane|crazy|wild(?:est)?
        |bizarre|ridiculous(?:ly)?|disastrous|terrifying|mind-blowing|game-chang\w+|bombshell|slop|quietly|finally
        |chilling|meltdown|lashes\ out|mocks|trolls|revolutioni[sz]\w+|blockbuster|half-assed|hands[ -]on|not\ so\ fast
        |actually|utter|won['’]t\ believe|need\ to\ know|everything\ (?:we|you|announced)|live\ (?:updates|blog)
        |what\ (?:smart\ people|it\ means)|this\ is\ (?:how|why|what)|(?<!\bof\ )just(?!\ (?:over|under|\W?\d)))\b
      | ^(?:meet|inside|forget|this|these)\b | ^an?\ (?:\w+\ )?look\ at\b | \s[—–]\s(?:and|but)\b | \.{3} | …
      # A quotation before the news, two in a row, or a second sentence.
      | ^['‘"“].{8,}?(?:['’"”]\s?[:：—–]|[.!?]['’"”]\s) | ['’"”]\s['‘"“] | (?<=[a-z]{4})[.?]\s(?-i:[A-Z]) | [。？].
      | 炸裂|炸场|王炸|杀疯|疯了|狂飙|狂揽|吊打|碾压|变天|震撼|颠覆|史诗级
      | 硬刚|翻车|惊人|竟然?|居然|终于|来了|一文|揭秘|炮轰|怒怼|里程碑|终结者|再下一城|重塑|重磅|干货|看完|护航|赋能
      | 全灭|新纪元|引爆|共探|深耕|新范式|^告别""",
    re.VERBOSE | re.IGNORECASE,
)


def is_plain_headline(headline: str) -> bool:
    """Whether it states the news, rather than arguing, teasing or only naming a product."""
    telling = length_in_words(headline) >= MIN_HEADLINE_WORDS
    return telling and not (is_opinion(headline) or _SLANTED.search(headline) or is_roundup(headline))


def is_rejected(member: Membership) -> bool:
    return hasattr(member.item, "assessment") and member.item.assessment.rejected


def get_genre(member: Membership) -> str:
    return member.item.assessment.genre if hasattr(member.item, "assessment") else Genre.REPORT


def rate_post(headline: str, has_summary: bool, is_first_hand: bool) -> tuple[bool, ...]:
    """Return a key by which the post or thread that is best to print is the greatest."""
    return is_fit_post_headline(headline), has_summary, reports_an_event(headline), is_first_hand


def duplicate_sort_key(member: Membership) -> tuple[Any, ...]:
    """Sorts the earliest copy from the best source first, and an original before its reprints."""
    item, source = member.item, member.item.source
    return (
        is_rejected(member),
        bool(item.original_url),
        _SOURCE_ROLES.index(Source.Standing(source.standing)),
        _TIERS.index(Tier(source.tier)),
        -(source.rating or UNRATED),
        item.news_at,
        item.pk,
    )


def main_report_sort_key(member: Membership, credits: StoryCredits, chosen: Collection[int]) -> tuple[Any, ...]:
    """Sorts the best main report first. `chosen` are those that an editor chose or an issue has published as such.

    Among the articles that report the story's central event, a first-hand one comes first, then a plain headline, and
    then the one whose summary tells the news best.
    """
    if is_rejected(member):
        return (True, member.item_id)
    item, assessment = member.item, getattr(member.item, "assessment", None)
    role, plain = item.source.standing, is_plain_headline(member.headline)
    if assessment and assessment.genre in MENTION_GENRES:
        merits = rate_post(member.headline, bool(assessment.summary), role == Source.Standing.FIRST_HAND)
        return (False, item.pk not in chosen, *(not merit for merit in merits), -member.tie, item.news_at, item.pk)
    return (
        False,
        not member.headline or is_cut_off(member.headline),
        item.pk not in chosen,
        credits.is_removed(item.pk),
        bool(assessment and assessment.is_promotion),
        member.duplicate_of_id is not None,
        item.back_catalogue,
        not (role == Source.Standing.FIRST_HAND and credits.reports_central_event(item.pk)),
        not (plain and credits.reports_central_event(item.pk)),
        # Of the articles that are not central, which may be all of those in a language, the most central is the best.
        0 if credits.is_central(item.pk) else 1 + 1 / (1 + round(credits.centrality(item.pk))),
        not plain,
        role == Source.Standing.AGGREGATOR,
        length_in_words(member.headline) > LONG_HEADLINE_WORDS,
        -(grade_summary(member.headline, assessment.summary) if assessment else SummaryGrade.NONE),
        not reports_an_event(member.headline),
        _TIERS.index(Tier(item.source.tier)),
        -round(credits.centrality(item.pk), 1),
        -(assessment.score if assessment else 0),
        item.news_at,
        item.pk,
    )
