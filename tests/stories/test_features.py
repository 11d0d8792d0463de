"""Headlines and terms."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from digest.packs.aliases import bundled_aliases
from digest.stories.clustering.documents import ArticleInput, extract_features
from digest.stories.clustering.terms import Lexicon, TermKind, extract_terms
from digest.stories.headlines import clean_headline, is_opinion, is_roundup

LEXICON = Lexicon(bundled_aliases("ai"))


def keys(headline, kind):
    return {key for key, term in extract_terms(headline, "", LEXICON).items() if term.kind & kind}


@pytest.mark.parametrize(
    ("title", "outlet", "headline"),
    [
        ("【快讯】北辰发布新模型", "", "北辰发布新模型"),
        ("财讯社 5 月 8 日电，北辰发布新模型", "", "北辰发布新模型"),
        ("北辰 (BRLS.O) 发布新模型_晨星网", "", "北辰 发布新模型"),
        ("北辰发布新模型 -- 快讯站 -- 科技看未来", "", "北辰发布新模型"),
        ("BREAKING: Borealis ships Kestrel | The Lantern", "The Lantern: all news", "Borealis ships Kestrel"),
        ("Borealis ships Kestrel - Harbour Times", "", "Borealis ships Kestrel"),
        ("Borealis ships its Kestrel model (Ann Writer/The Lantern)", "", "Borealis ships its Kestrel model"),
        ("Borealis ships Kestrel - and it is fast", "The Lantern", None),
        ("Live-action films are made with Kestrel-2", "The Lantern", None),
        ("Borealis ships a model for old phones (Android Go)", "", None),
        ("Borealis releases the weights of Kestrel (7B/70B)", "", None),
        ("北辰发布首个开源模型——红隼", "晨星网", None),
        ("北辰完成融资｜将建设算力网", "晨星网", None),
        ("【快讯】", "", None),
        ("【辟谣】北辰将被收购", "", None),
        ("[Rumor] Borealis is for sale", "", None),
    ],
)
def test_packaging_comes_off_and_the_news_stays(title, outlet, headline):
    assert clean_headline(title, outlet) == (headline or title)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("科技早报｜北辰发布新模型；奎隆完成融资", True),
        ("晨星 AI 早报（6 月 10 日）", True),
        ("科技愛好者週刊：第 12 期", True),
        ("北辰发布新一代模型；奎隆完成两亿元融资；港口议会推迟表决", True),
        ("This week in AI: Kestrel, Quillon and more", True),
        ("人民日报：让技术服务千家万户", False),
        ("北辰业绩快报：净利润增长三成", False),
        ("Borealis launches Kestrel; shares rise; rivals respond", False),
        ("Jury finds against the maker of Roundup weedkiller", False),
    ],
)
def test_roundups_are_known_by_their_titles(title, expected):
    assert is_roundup(title) == expected


def test_opinion_is_told_from_report():
    assert all(map(is_opinion, ["Why Kestrel matters", "I tried Kestrel", "北辰还能领先多久？"]))
    assert not any(map(is_opinion, ["Borealis launches Kestrel", "A.I. rules pass", "北辰发布红隼"]))


@pytest.mark.parametrize(
    "spellings",
    [
        ("$250m", "$250 million", "2.5 亿美元", "250,000,000 dollars"),
        ("$1.2tn", "1.2 万亿"),
        ("20%", "两成", "20 per cent", "２０％"),
        ("$1.16bn", "12 亿"),
    ],
)
def test_an_amount_is_the_same_however_it_is_written(spellings):
    amounts = [keys(f"about {each}", TermKind.AMOUNT) for each in spellings]
    assert len(amounts[0]) == 1
    assert all(each == amounts[0] for each in amounts)


def test_a_version_belongs_to_its_name():
    assert keys("发布GPT-5.5", TermKind.VERSION) == keys("Out now: GPT 5.5", TermKind.VERSION) == {"gpt 5.5"}
    assert keys("第 12 期", TermKind.VERSION) == keys("Lantern #12", TermKind.VERSION) == {"issue 12"}


def test_aliases_match_across_scripts_and_capitals_matter_when_short():
    assert (
        keys("輝達", TermKind.KNOWN) == keys("英伟达", TermKind.KNOWN) == keys("NVIDIA's", TermKind.KNOWN) == {"nvidia"}
    )
    assert keys("The U.S. acts", TermKind.PLACE) == keys("美国", TermKind.PLACE) != keys("Join us", TermKind.PLACE)


def test_no_spelling_in_the_pack_has_two_meanings():
    for table in ("names", "places", "words", "developments"):
        for name, spellings in bundled_aliases("ai")[table].items():
            assert {LEXICON.meaning(each) for each in spellings} <= {LEXICON.meaning(name)}, name


@given(st.text("aZ09.,%$#+-—|｜【】()/第期月日亿万成一十北辰🙂 \n٣²İß", max_size=60), st.text())
def test_any_text_can_be_signed(title, text):
    report = extract_features(ArticleInput(1, title, text, url=f"http://{text}"), LEXICON)
    assert len(report.terms) == 2 * len(report.kinds)
    assert bool(clean_headline(title)) == bool(title.strip())
