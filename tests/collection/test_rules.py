import pytest

from sources.models import Item, Rule, Stage, Verdict
from sources.rules.apply import preview_rule, reapply_rules
from sources.rules.engine import ItemSource, RuleInput, RuleSet
from sources.tasks import read_waiting
from tests.support.collection import STORY, entry, ingest_entries, titles

REGULAR, CORE = ItemSource(1, "regular"), ItemSource(2, "core")


def judge(title, *rules, carriers=(REGULAR,), text=""):
    book = RuleSet(Rule(**{"name": "A rule"} | rule) for rule in rules)
    return book.judge(RuleInput(title, text, "https://outlet.example/sponsored/1", carriers))


def blocked(*args, **kwargs):
    return judge(*args, **kwargs).verdict == Verdict.BLOCKED


@pytest.mark.parametrize(
    ("title", "matches"),
    [
        ("ＡＩ chips", True),
        ("国产ai芯片", True),
        ("機器學習入門", True),
        ("He said so", False),
        ("Machine-learning notes", True),
        ("机器人", False),
    ],
)
def test_keywords_ignore_case_width_and_script_but_not_word_edges(title, matches):
    assert blocked(title, {"keywords": "AI，机器学习\nmachine learning"}) is matches


@pytest.mark.parametrize(
    ("keyword", "matches", "spared"),
    [
        (
            ".NET",
            ["Harbour moves to .NET 9", "ASP.NET is patched", "微软发布．ＮＥＴ新版"],
            ["Net zero by 2040", "It ends. Net profit is up", "A .network name"],
        ),
        ("C++", ["Rust or C++?", "C++26 is final"], ["Vitamin C sales rise", "A grade of C+"]),
        ("C#", ["Why C# lives on"], ["Plan C fails", "C++ lives on"]),
        ("$TSLA", ["Traders sell $tsla"], ["TSLA falls", "$TSLAQ trends", "TSLA costs $5"]),
        ("Harbour+", ["Harbour+ raises prices"], ["Harbour raises prices"]),
        ("#ad", ["New shoes #ad"], ["An ad is banned", "Ad fans love #adventure"]),
        ("[Ad]", ["[AD] New shoes"], ["An ad is banned"]),
        ("【广告】", ["【廣告】新鞋上市"], ["广告法修订"]),
        ("R&D budget", ["R & D budgets shrink", "The R&D-budget"], ["The R/D budget"]),
        ("🔥", ["Hot deals 🔥🔥"], ["Hot deals"]),
        ('"net zero"', ["Net-zero plans slip"], ["Zero net gain"]),
        ("U.S.", ["The U.S votes"], ["Join us"]),
    ],
)
def test_keywords_keep_their_symbols(keyword, matches, spared):
    assert [title for title in matches + spared if blocked(title, {"keywords": keyword})] == matches


def test_patterns_are_folded_like_the_text_and_take_linear_time():
    assert blocked("ＧＰＴ-5 发布（附下载）", {"test": "pattern", "pattern": r"GPT-\d\S* 發布（"})
    assert not blocked("a" * 5000 + "!", {"test": "pattern", "pattern": "(a+)+$"})


def test_a_rule_looks_only_where_it_is_told_to():
    places = ("headline", "text", "address")
    assert [blocked("News", {"keywords": "sponsored", "place": place}) for place in places] == [False, False, True]
    assert [blocked("News", {"keywords": "harbour", "place": place}, text=STORY) for place in places] == [
        False,
        True,
        False,
    ]


def test_global_filters_spare_core_sources_but_scoped_ones_and_boosts_do_not():
    rule = {"keywords": "ferry"}
    assert [blocked("Ferry", rule, carriers=c) for c in ([REGULAR], [CORE], [REGULAR, CORE])] == [True, False, False]
    assert [
        blocked("Ferry", rule | scope, carriers=[CORE])
        for scope in ({"tier": "core"}, {"source_id": 2}, {"source_id": 1})
    ] == [True, True, False]
    assert judge("Ferry", rule | {"action": "boost", "points": -7}, carriers=[CORE]).boost == -7


def test_any_allow_lets_through_a_block_beats_it_and_a_pin_beats_both():
    rules = [
        {"action": "allow", "keywords": "ferry"},
        {"action": "allow", "keywords": "pier"},
        {"keywords": "sale"},
        {"action": "pin", "keywords": "strike"},
    ]
    verdicts = [judge(title, *rules).verdict for title in ("Pier opens", "Weather", "Ferry sale", "Sale strike")]
    assert verdicts == [Verdict.NONE, Verdict.BLOCKED, Verdict.BLOCKED, Verdict.PINNED]


@pytest.mark.parametrize("action", ["allow", "block"])
def test_a_minimum_stops_what_has_fewer_and_spares_sources_without_counts(action):
    rule = {"action": action, "test": "engagement", "minimum": 50}
    assert [blocked("News", rule, carriers=[ItemSource(1, "extra", count)]) for count in (49, 50, None)] == [
        True,
        False,
        False,
    ]


def test_the_default_pack_demotes_clickbait_and_transcripts_and_blocks_nothing(source):
    source.full_text = "never"
    source.save()
    codes = "".join(f"<p>0{minute}:10 and then</p>" for minute in range(8))
    ingest_entries(
        source,
        entry("a", title="重磅！新模型"),
        entry("b", title="震驚業界"),
        entry("c", description=codes),
        entry("d", description=STORY),
    )
    read_waiting(10)
    assert list(Item.objects.order_by("url").values_list("boost", "verdict")) == [
        (-15, ""),
        (-15, ""),
        (-20, ""),
        (0, ""),
    ]


def test_a_rule_is_tried_without_effect_then_run_again_then_withdrawn(source):
    ingest_entries(source, entry("ferry"), entry("tides"))
    read_waiting(10)
    rule = Rule(name="No ferries", keywords="ferry")
    trial = preview_rule(rule)
    assert (trial.examined, [row[0].title for row in trial.differences], titles(verdict="blocked")) == (
        2,
        ["News of ferry"],
        [],
    )
    for change, now_blocked in ((rule.save, ["News of ferry"]), (rule.delete, [])):
        change()
        assert (reapply_rules(), titles(stage=Stage.NEW)) == (1, ["News of ferry"])
        read_waiting(10)
        assert (titles(verdict="blocked"), Item.objects.count(), reapply_rules()) == (now_blocked, 2, 0)
