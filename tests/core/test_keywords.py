import pytest

from aggregator.text.keywords import KeywordMatcher, split_keywords


@pytest.mark.parametrize(
    ("keyword", "text", "expected"),
    [
        ("Nestlé", "NESTLE cuts jobs", True),
        ("Nestle", "Nestle\u0301s plan", True),
        ("L'Oreal", "欧莱雅（L’Oréal）发布财报", True),
        ("Moet & Chandon", "Moët & Chandon", True),
        ("Lodz", "Łódź votes", True),
        ("ガス", "カス", False),
        ("US", "Tell us more", False),
        ("US", "US-China talks", True),
        ("IT", "It rains", False),
        ("IT", "ＩＴ行业", True),
        ("ARM", "The bank's lending arm", False),
        ("ARM", "Arm raises prices", True),
        ("who", "The WHO", True),
        ("NASA", "Nasa delays a launch", True),
        ("GPT", "gpt-oss is out", True),
    ],
)
def test_keyword_ignores_accents_and_acronym_does_not_match_common_word(keyword, text, expected):
    assert bool(KeywordMatcher([(keyword, 1)]).find(text)) is expected


def test_split_keywords_keeps_commas_in_numbers_and_company_names():
    typed = "Acme, Inc., Boeing,737; 1,000 days\r\n甲，乙、甲\nsolar, co-op"
    assert split_keywords(typed) == ["Acme, Inc.", "Boeing", "737", "1,000 days", "甲", "乙", "solar", "co-op"]
