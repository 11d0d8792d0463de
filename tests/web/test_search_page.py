import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from digest.web.highlight import Highlighter
from sources.search import parse_query, reindex
from tests.support.reading import headlines, parsed, report, story
from tests.support.rows import make_assessed, make_source, make_story


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("query", "found", "marked"),
    [
        ("苹果", ["蘋果發布新晶片"], ["蘋果"]),
        ("算力", ["英伟达算力告急"], ["算力"]),
        ("英偉達", ["英伟达算力告急"], ["英伟达"]),
        ("gpt-5", ["GPT-5 writes C++ <b>fast</b>"], ["GPT-5"]),
        ("C++", ["GPT-5 writes C++ <b>fast</b>"], ["C++"]),
        ('"writes c"', ["GPT-4 writes C"], ["writes C"]),
        ('"c writes"', [], ["writes", "C", "writes", "C"]),
        ("compiler", ["GPT-4 writes C"], []),
        ("robotics", ["英伟达算力告急"], []),
        ("benchmarks", ["GPT-5 writes C++ <b>fast</b>"], ["benchmarks"]),
    ],
)
def test_search_finds_and_marks(client, query, found, marked):
    story("蘋果發布新晶片")
    story("英伟达算力告急", tags=["robotics"])
    story("GPT-5 writes C++ <b>fast</b>", summary="It tops the benchmarks.")
    story("GPT-4 writes C", "The compiler was pleased.")
    response = client.get("/search/", {"q": query})
    assert ([] if "nearest results" in response.text else headlines(response)) == found
    assert parsed(response).xpath("//mark/text()") == marked
    assert "was pleased" not in response.text


def test_search_gives_one_result_for_each_story_across_pages(client, db):
    for number in range(5):
        make_story(*(report(f"Chip {number} report {copy}") for copy in range(4)))
    found, cursor = [], None
    while cursor != "":
        answer = client.get("/api/v1/items", {"q": "chip", "limit": 2, "cursor": cursor or ""}).json()
        found, cursor = found + [item["title"] for item in answer["items"]], answer["next"]
    assert found == [f"Chip {number} report 3" for number in (4, 3, 2, 1, 0)]


def test_search_api_and_mcp_are_rate_limited_apart(client, db, settings):
    settings.READER_RATE_LIMIT = 2
    for path in ("/search/?q=chip", "/api/v1/hot", "/mcp"):
        # Five, so that three fall in one minute even if it turns.
        answers = [client.get(path, headers={"Origin": "http://elsewhere.example"}) for _ in range(5)]
        assert answers[0].status_code != 429
        assert {0 < int(each["Retry-After"]) <= 60 for each in answers if each.status_code == 429} == {True}
    assert client.get("/search/", REMOTE_ADDR="127.0.0.2").status_code == 200


pieces = st.lists(
    st.sampled_from([*"<>&\"' -+.ßİ㍿", "amp", "mark", "lt", "AI", "said", "蘋果", "苹果", "ＡＩ", "5"])
).map("".join)


@given(pieces, pieces)
def test_highlighting_adds_marks_and_changes_nothing_else(query, text):
    paragraph = html.fromstring(f"<p>[{Highlighter(parse_query(query))(text)}]</p>")
    assert paragraph.text_content() == f"[{text}]"
    assert {each.tag for each in paragraph.iterdescendants()} <= {"mark"}


def test_highlighting_respects_the_ends_of_words():
    assert Highlighter(parse_query("ai"))("Said ＡＩ-made") == "Said <mark>ＡＩ</mark>-made"


def found_headlines(client, query):
    page = html.fromstring(client.get("/search/", {"q": query}).text)
    return [link.text_content() for link in page.cssselect(".headline a")], "nearest results" in page.text_content()


def index_stories(*titles):
    items = [make_story(make_assessed(title)).lead for title in titles]
    reindex({item.pk: (item.title, "") for item in items})


@pytest.mark.django_db
def test_chinese_typed_without_spaces_finds_its_words_apart(client):
    apart, together = "欧盟对苹果处以罚款", "苹果欧盟官司开庭"
    index_stories(together, apart, "苹果发布新手机", "OpenAI 完成新一轮融资")
    assert found_headlines(client, "苹果欧盟") == ([together, apart], False)
    assert found_headlines(client, "“苹果欧盟”") == ([together], False)
    assert found_headlines(client, "OpenAI融资") == (["OpenAI 完成新一轮融资"], False)


@pytest.mark.django_db
def test_a_query_with_no_full_match_gets_the_nearest_results(client):
    index_stories("Norvale opens a chip plant", "Norvale hires a chef", "Ferries are late", "欧盟对苹果处以罚款")
    assert found_headlines(client, "Norvale chip lawsuit") == (
        ["Norvale opens a chip plant", "Norvale hires a chef"],
        True,
    )
    assert found_headlines(client, "ferires") == (["Ferries are late"], True)
    assert found_headlines(client, "苹果在日本") == (["欧盟对苹果处以罚款"], True)
    assert found_headlines(client, "zeppelin") == ([], False)
    assert client.get("/api/v1/items", {"q": "Norvale chip lawsuit"}).json()["items"] == []


@pytest.mark.django_db
def test_a_typed_number_is_the_start_of_a_sources_name_and_links_still_use_ids(client):
    other = make_source()
    make_story(make_assessed("From the other source", source=other))
    make_story(make_assessed("From the numbered name", source=make_source(name=f"{other.pk}氪")))
    typed = client.get("/all/", {"source": other.pk}).text
    assert "From the numbered name" in typed and "From the other source" not in typed
    assert "From the other source" in client.get("/all/", {"source": f"id:{other.pk}"}).text
    assert "From the other source" in client.get("/api/v1/items", {"source": other.pk}).text
