import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.tokens import tokens
from sources import search
from sources.models import Item
from sources.search.tokenize import tokenize_for_index
from tests.support.collection import entry, ingest_entries

HEADLINES = [
    "英偉達發布新晶片",
    "国产芯片量产",
    "GPT-5 is out",
    "GPT-5.5 rumours",
    "Why C++ lasts",
    "Plan C fails",
    "Source of open water",
    "Open source wins",
]


def found(query):
    by_id = Item.objects.in_bulk()
    return [by_id[pk].title for pk in search.search(query)]


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        *(
            ("芯片", [1]),
            ("英伟达", [0]),
            ("國產 量產", [1]),
            ("片芯", []),
            ("gpt5", [2]),
            ("ＧＰＴ-5", [2]),
            ("C++", [4]),
        ),
        *(('"open source"', [7]), ("“open source”", [7]), ("open source", [7, 6]), ('" OR * NEAR(', []), ("", [])),
    ],
)
def test_queries(source, query, wanted):
    ingest_entries(source, *(entry(number, title=title) for number, title in enumerate(HEADLINES)))
    assert found(query) == [HEADLINES[number] for number in wanted]


def test_headlines_outrank_tags_which_outrank_text(source):
    ingest_entries(source, entry("text", description="A ferry."), entry("tag"), entry("ferry"))
    search.index_extra_text({Item.objects.get(title="News of tag").pk: "Ferry"})
    assert found("ferry") == ["News of ferry", "News of tag", "News of text"]


def test_the_index_follows_edits_and_deletions(source):
    ingest_entries(source, entry("a", title="Ferry", description="Harbour"))
    pk = Item.objects.get().pk
    search.index_extra_text({pk: "transport"})
    ingest_entries(source, entry("a", title="Bridge", description="River"))
    assert [search.search(word) for word in ("ferry", "harbour", "bridge river transport")] == [[], [], [pk]]
    Item.objects.all().delete()
    assert search.search("bridge") == []


def test_only_the_newest_matches_are_ranked(db):
    search.backend().add([(1, "ferry", ""), *((pk, "news", "ferry") for pk in range(2, 2002))])
    assert search.search("ferry") == list(range(2001, 1, -1))


@given(st.text() | st.text('aB1.+#"*:^-_() 芯’—é\u0301Ｃ²'))
def test_any_text_is_indexed_as_its_tokens_and_is_safe_to_ask(db, text):
    assert tokenize_for_index(text) == " ".join(tokens(text))
    assert search.search(text) == []
