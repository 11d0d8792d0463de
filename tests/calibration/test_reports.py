import pytest
from django.urls import reverse
from django.utils import timezone

from digest.calibration.reports import keywords, misses, sources, summaries
from digest.models import Example, Standard, Story, lines_of
from sources.models import Item
from tests.support.calibration import headline, join, make_scored_story, outlets
from tests.support.rows import make_assessed, make_issue, make_story

pytestmark = pytest.mark.django_db


def page(report):
    return f"{reverse('admin:upkeep')}?report={report}"


def test_sources_are_told_apart_by_what_they_add(desk):
    quick, echo, loner = outlets(3)
    shared = [make_story(make_assessed(source=quick), make_assessed(source=echo)) for _ in range(10)]
    for _ in range(10):
        make_story(make_assessed(source=loner))
    make_issue(shared[:1])
    found = {
        name: [each.source for each in lines] for name, lines in sources.source_value_report(timezone.now()).items()
    }
    assert found == {"first": [quick], "alone": [loner], "repeats": [echo], "unprinted": [loner], "trial": []}
    assert "Another source was first on 10 of its 10 stories." in desk.get(page("sources")).text
    desk.post(page("sources"), {"do": "off", "source": echo.pk})
    assert sources.source_value_report(timezone.now())["repeats"] == []


def test_a_miss_is_listed_until_an_editor_answers_it(desk):
    missed, printed = (make_scored_story(*(headline("garden") for _ in range(3)), days_ago=1) for _ in range(2))
    narrow = make_scored_story(headline("sport"), days_ago=1)
    make_issue([printed.membership.story])
    join(Story.objects.create(), *(make_assessed() for _ in range(3)))  # After the issue, so it may yet run.
    assert misses.find_missed_stories(timezone.now()) == [missed.membership.story] != [narrow.membership.story]
    assert "We should have printed it" in desk.get(page("misses")).text
    desk.post(page("misses"), {"do": "label", "item": missed.pk, "choice": "select"})
    assert (misses.find_missed_stories(timezone.now()), Example.objects.get().label) == ([], "select")


def test_rising_terms_are_whole_and_leave_the_report_once_listed(desk):
    for _ in range(12):
        make_scored_story("Weather report 天气预报", days_ago=10)
    for n in range(4):
        make_scored_story(f"Weather {n}: tidal lagoons, OpenAI 天气预报，{'甲乙丙丁'[n]}潮汐泻湖")
    assert {each.term for each in keywords.find_rising_terms(timezone.now())} == {"tidal lagoons", "潮汐泻湖"}
    assert "Add to our keywords" in desk.get(page("keywords")).text
    desk.post(page("keywords"), {"do": "list", "term": "潮汐泻湖"})
    assert [each.term for each in keywords.find_rising_terms(timezone.now())] == ["tidal lagoons"]


def test_a_listed_term_is_idle_only_after_enough_news_in_its_language(desk):
    Standard.objects.update(keywords="tulip\nzeppelin\n飞艇")
    (source,) = outlets(1)
    assert keywords.find_unused_terms(timezone.now()) == ([], 0)
    Item.objects.bulk_create(Item(key=f"k{n}", source=source, title="Tulips") for n in range(500))
    assert [each.term for each in keywords.find_unused_terms(timezone.now())[0] if not each.category] == ["zeppelin"]
    desk.post(page("keywords"), {"do": "unlist", "term": "zeppelin"})
    assert lines_of(Standard.current().keywords) == ["tulip", "飞艇"]


def test_a_correction_made_three_times_is_a_habit(desk):
    for n, name in enumerate(["Norvale", "Brightwell", "Ostrava"]):
        old, new = f"{name} has a truly groundbreaking plant with {n} halls.", f"{name} has a plant with {n} big halls."
        facts = {"replaces": old, "summary": new, "origin": "model"}
        Example.objects.create(skill="summaries", title=name, key=name, label=True, outlet=name, facts=facts)
    assert [(each.kind, each.subject) for each in summaries.find_frequent_corrections(timezone.now())] == [
        ("phrase", "groundbreaking plant"),
        ("phrase", "truly groundbreaking"),
    ]
    assert "Edit the prompt" in desk.get(page("summaries")).text


@pytest.mark.parametrize("name", ["labelling", "bench", "learning", "upkeep", "digest_example_changelist"])
def test_every_screen_opens_on_an_empty_desk_and_only_for_editors(client, editor, name):
    assert client.get(reverse(f"admin:{name}")).status_code == 302
    client.force_login(editor)
    assert client.get(reverse(f"admin:{name}")).status_code == 200
