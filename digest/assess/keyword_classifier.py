"""Classifies an item with the pack's keyword lists: its relevance, category and tags."""

from collections import Counter
from collections.abc import Iterable

from aggregator.text.keywords import KeywordMatcher, stems
from digest.assess.keyword_categories import OPENING_CHARS, CategoryKeywords, open_categories
from digest.models import Standard, Tag, lines_of
from digest.ranking.heuristic import KeywordMatch

MAX_TAGS = 5


def _keywords_from_lines(listed: str) -> KeywordMatcher[str]:
    return KeywordMatcher((phrase, phrase) for phrase in lines_of(listed))


class KeywordClassifier:
    def __init__(self, standard: Standard) -> None:
        self.field, self.news = _keywords_from_lines(standard.keywords), _keywords_from_lines(standard.news_words)
        self.chatter, self.promotion = (
            _keywords_from_lines(standard.chatter_words),
            _keywords_from_lines(standard.promotion_words),
        )
        self.tags = KeywordMatcher((spelling, tag.pk) for tag in Tag.objects.all() for spelling in tag.spellings)
        self.categories = CategoryKeywords(open_categories())
        self.default_category = standard.default_category_id

    def read(self, title: str, text: str, url: str = "", genre: str = "") -> KeywordMatch:
        title, text = title[:OPENING_CHARS], text[:OPENING_CHARS]
        headline, opening = (stems(title), title), (stems(text), text)

        def found(keywords: KeywordMatcher[str], where: tuple[list[str], str]) -> list[str]:
            return list(dict.fromkeys(keywords.scan(*where)))

        scores = self.categories.scores(title, text, url, genre)
        return KeywordMatch(
            field_in_headline=found(self.field, headline),
            field_in_text=found(self.field, opening),
            news_words=found(self.news, headline),
            chatter_words=found(self.chatter, headline),
            promotion_words=found(self.promotion, headline),
            category_id=int(max(scores, key=scores.__getitem__)) if scores else self.default_category,
            category_scores=scores,
            tags=_top_tags(self.tags.scan(*headline), self.tags.scan(*opening)),
        )


def _top_tags(in_headline: Iterable[int], in_text: Iterable[int]) -> dict[int, bool]:
    central = dict.fromkeys(in_headline, True)
    mentions = Counter(pk for pk in in_text if pk not in central)
    return dict([*central.items(), *((pk, False) for pk, _ in mentions.most_common())][:MAX_TAGS])
