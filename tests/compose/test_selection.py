from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.text.messages import render_message, stored_message
from digest.compose.selection import select_stories
from digest.compose.types import Candidate, CategoryLimit, DraftLimits, InfeasibleDraft, MainReportOption, ModelVerdict

NAMES = ["Technology", "Products", "Industry"]


def limits(least=0, most=8, **changes):
    return DraftLimits(
        {n: CategoryLimit(name, least, most) for n, name in enumerate(NAMES)}, **{"min_size": 0} | changes
    )


def story(number, category=0, score=79, sources=None, **fields):
    leads = tuple(MainReportOption(number * 100 + s, s, f"Outlet {s}") for s in sources or [number])
    return Candidate(number, category, **{"leads": leads, "points": score} | fields)


def chosen(draft):
    return {pick.candidate.story for pick in draft.picks}


@st.composite
def days(draw, most, voices=1):
    return [
        story(
            number,
            draw(st.integers(0, 2)),
            draw(st.integers(40, 100)),
            draw(st.lists(st.integers(1, 4), min_size=1, max_size=2, unique=True)),
            subjects=draw(st.frozensets(st.sampled_from("ABC"), max_size=2)),
            voices=draw(st.integers(1, voices)),
            native=draw(st.integers(0, 4)) < 4,
            reserve=draw(st.integers(0, 3)) == 3,
            pinned=draw(st.integers(0, 14)) == 14,
            barred=stored_message("Withdrawn") if draw(st.integers(0, 9)) == 9 else None,
        )
        for number in range(draw(st.integers(most // 2, most)))
    ]


small = st.integers(1, 3)
workable = st.builds(
    limits,
    least=st.integers(0, 2),
    most=st.integers(2, 4),
    min_size=st.integers(0, 6),
    max_size=st.integers(6, 9),
    source_max=small,
    subject_max=small,
    other_language_max=st.integers(0, 2),
)


def within(picks, rules, day):
    """The hard limits, written out again from the manual. A pick is a candidate and its leading source."""
    sources = Counter(source for _, source in picks)
    subjects = Counter(subject for each, _ in picks for subject in each.subjects)
    big = [each for each in day if each.points >= 80 and not each.reserve and (each.pinned or not each.barred)]

    def raise_limit(limit, stories):
        return max(limit, min(len(stories), 2 * limit))

    def list_exclusive(source):
        return [each for each in big if [lead.source for lead in each.leads] == [source]]

    return (
        len(picks) <= rules.max_size
        and all(n <= rules.quotas[c].maximum for c, n in Counter(each.category for each, _ in picks).items())
        and all(n <= raise_limit(rules.source_max, list_exclusive(source)) for source, n in sources.items())
        and all(n <= raise_limit(rules.subject_max, [e for e in big if s in e.subjects]) for s, n in subjects.items())
        and sum(not each.native for each, _ in picks) <= rules.other_language_max
        and all(each.pinned or (each.score >= rules.floor and not each.barred) for each, _ in picks)
    )


def every_legal_draft(day, rules):
    for size in range(len(day) + 1):
        for some in combinations(day, size):
            if sum(each.pinned for each in some) == sum(each.pinned for each in day) and any(
                within([(each, lead.source) for each, lead in zip(some, leads, strict=True)], rules, day)
                for leads in product(*(each.leads for each in some))
            ):
                yield some


@settings(max_examples=40)
@given(days(30), workable)
def test_hard_limits_always_hold_and_equal_input_gives_an_equal_draft(day, rules):
    try:
        draft = select_stories(day, rules)
    except InfeasibleDraft:
        assert any(each.pinned for each in day)
        return
    top = [pick.candidate for pick in draft.picks if pick.top]
    assert within([(pick.candidate, pick.lead.source) for pick in draft.picks], rules, day)
    assert len(chosen(draft)) == len(draft.picks)
    assert {each.story for each in day if each.pinned} <= chosen(draft)
    assert len(top) <= rules.max_top and all(each.native for each in top)
    assert all(n == 1 for n in Counter(subject for each in top for subject in each.subjects).values())
    assert all(draft.reasons[each.story] for each in day)
    assert select_stories(day[::-1], rules) == draft


@given(days(5), workable)
def test_minima_are_met_whenever_any_legal_draft_meets_them(day, rules):
    def shortfall(some):
        have = Counter(each.category for each in some if each.pinned or each.points >= rules.floor + 10)
        return sum(max(0, q.minimum - have[c]) for c, q in rules.quotas.items()), max(0, rules.min_size - len(some))

    best = min(map(shortfall, every_legal_draft(day, rules)), default=None)
    if best is None:
        with pytest.raises(InfeasibleDraft, match="pinned stories do not fit"):
            select_stories(day, rules)
    else:
        draft = select_stories(day, rules)
        assert shortfall([pick.candidate for pick in draft.picks]) == best


@given(days(6), st.lists(st.integers(0, 6), min_size=8, max_size=8))
def test_any_settings_give_a_draft_or_a_sentence(day, values):
    names = ["least", "most", "min_size", "max_size", "min_top", "max_top", "source_max", "subject_max"]
    rules = limits(**dict(zip(names, values, strict=True)))
    try:
        assert within([(pick.candidate, pick.lead.source) for pick in select_stories(day, rules).picks], rules, day)
    except InfeasibleDraft as why:
        assert str(why).endswith(".") and "%" not in str(why)


@settings(max_examples=25)
@given(days(14, voices=3), workable)
def test_no_limit_on_categories_or_companies_keeps_out_the_best_well_covered_stories(day, rules):
    day = [replace(each, pinned=False) for each in day]
    fresh = [each for each in day if each.native and not (each.reserve or each.barred) and each.points >= rules.floor]
    best = sorted(fresh, key=lambda each: (-each.points, each.story))[:2]
    draft = select_stories(day, replace(rules, source_max=9))
    assert {each.story for each in best if each.voices > 1} <= chosen(draft)


def test_contradictory_minima_are_named():
    with pytest.raises(InfeasibleDraft, match="The categories need 12 entries, but the maximum is 10"):
        select_stories([], limits(least=4, max_size=10))


def test_a_full_category_is_the_reason_for_the_bench():
    draft = select_stories([story(n, 1, 90 - n) for n in range(9)], limits())
    assert chosen(draft) == set(range(8))
    assert render_message(draft.reasons[8][0]) == "Products is full: 8 of 8"


def test_another_lead_is_tried_before_the_story_is_dropped():
    day = [story(n, sources=[1]) for n in range(3)] + [story(3, score=77, sources=[1, 2])]
    assert {pick.candidate.story: pick.lead.source for pick in select_stories(day, limits()).picks} == {
        0: 1,
        1: 1,
        2: 1,
        3: 2,
    }


def test_the_reserve_fills_only_to_the_aim_and_never_below_the_floor():
    day = [story(1, score=55), *(story(n, score=95 - n, reserve=True) for n in (2, 3, 4)), story(5, score=49)]
    assert chosen(select_stories(day, limits(min_size=3))) == {1, 2, 3}
    short = select_stories(day, limits(min_size=6))
    assert chosen(short) == {1, 2, 3, 4}
    assert not short.concessions


@pytest.mark.parametrize("kind", ["core", "discovery"])
def test_core_sources_and_the_discovery_pool_get_a_place_over_better_stories(kind):
    modest = replace(story(9, score=80), leads=(MainReportOption(9, 9, "Nine", **{kind: True}),))
    day = [story(n, score=90 - n) for n in range(3)]
    assert chosen(select_stories([*day, modest], limits(max_size=3))) == {0, 1, 9}
    assert chosen(select_stories([*day, replace(modest, points=49)], limits(max_size=3))) == {0, 1, 2}


def test_no_minimum_or_kept_place_is_filled_with_a_far_weaker_story():
    weak = replace(story(9, 1, 60), leads=(MainReportOption(9, 9, "Nine", core=True),))
    day = [story(n, score=90 - n) for n in range(3)]
    assert chosen(select_stories([*day, weak], limits(least=1, max_size=3))) == {0, 1, 2}


@pytest.mark.parametrize("limit", [{"most": 1}, {"subject_max": 1}])
def test_a_maximum_is_at_most_doubled_for_the_biggest_stories(limit):
    day = [story(n, 0, 120 - n, voices=3, subjects=frozenset({"Acme"})) for n in range(3)] + [story(9, 1, 75)]
    draft = select_stories(day, limits(max_size=6, **limit))
    assert chosen(draft) == {0, 1, 9}


def test_a_limit_on_one_source_gives_way_only_to_big_news():
    day = [story(n, score=score, sources=[1]) for n, score in enumerate((110, 100, 90, 85, 75))]
    assert chosen(select_stories(day, limits())) == {0, 1, 2, 3}


def test_a_paper_or_a_post_does_not_pad_a_quiet_day():
    day = [story(1, score=55), story(2, score=65, is_article=False), story(3, score=72, is_article=False)]
    assert chosen(select_stories(day, limits(min_size=3))) == {1, 3}


def test_sources_take_turns_across_issues():
    assert chosen(select_stories([story(1, score=80), story(2)], limits(max_size=1, recent_leads={1: 9}))) == {2}


def test_top_stories_go_by_points_with_one_for_a_company():
    acme = {"subjects": frozenset({"Acme"})}
    day = [story(1, 0, 130, voices=8, **acme), story(2, 0, 120, voices=6, **acme), story(3, 0, 99)]
    day += [story(4, 0, 105, voices=3), story(5, 0, 140, voices=9, native=False), story(6)]
    assert [pick.candidate.story for pick in select_stories(day, limits()).picks if pick.top] == [1, 4, 3]


def test_likely_twins_do_not_share_an_issue():
    day = [story(1, score=90, twins=frozenset({2})), story(2, twins=frozenset({1})), story(3, score=75)]
    assert chosen(select_stories(day, limits())) == {1, 3}


def test_models_top_story_stays_one_although_its_headlines_mention_the_leads_company():
    lead = story(1, subjects=frozenset("A"), companies=frozenset("A"), verdict=ModelVerdict(0, True))
    rival = story(2, subjects=frozenset(["A + B"]), companies=frozenset("AB"), verdict=ModelVerdict(1, True))
    draft = select_stories([lead, rival, story(3, verdict=ModelVerdict(2))], limits(min_top=2, max_top=2))
    assert [pick.candidate.story for pick in draft.picks if pick.top] == [1, 2]


def test_models_top_story_keeps_its_best_report_at_the_cost_of_a_late_pick():
    stories = [story(1, sources=[1, 2], verdict=ModelVerdict(0, True)), story(2, sources=[1], verdict=ModelVerdict(28))]
    assert [pick.lead.source for pick in select_stories(stories, limits(source_max=1, min_top=1)).picks] == [1]
