"""The story screens, through the test client."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aggregator.jobs.models import Progress
from aggregator.text.messages import stored_message
from digest.admin.stories.embedding_status import embedding_status_card
from digest.editorial.merge import merge
from digest.models import Doubt
from digest.stories import embedding_download
from tests.support.stories import FUNDING, LAUNCH, OTHERS, grouped, partition, story_of

STORIES = "/admin/digest/story/"


def text(response):
    return response.content.decode()


def test_list_finds_a_story_by_any_of_its_headlines(desk):
    grouped(*LAUNCH, *OTHERS)
    page = text(desk.get(STORIES, {"q": "开源 kestrel"}))
    assert "Borealis" in page
    assert "Harbour" not in page
    assert "Harbour" not in text(desk.get(STORIES, {"kind": "several", "days": "1", "section": "models"}))


def test_list_merges_and_a_merged_address_redirects(desk):
    items = grouped(*OTHERS)
    first, second = (story_of(item).pk for item in items[:2])
    reply = desk.post(STORIES, {"action": "merge", "_selected_action": [first, second]}, follow=True)
    assert "An editor merged its story into this one." in text(reply)
    assert partition(items) == [[0, 1], [2]]
    assert desk.get(f"{STORIES}{second}/change/").url == f"{STORIES}{first}/change/"


def test_merging_one_story_is_refused_in_words(desk):
    (item,) = grouped(OTHERS[0])
    data = {"action": "merge", "_selected_action": [story_of(item).pk]}
    assert "Choose at least two" in text(desk.post(STORIES, data, follow=True, HTTP_REFERER=STORIES))


def test_story_shows_evidence_and_keeps_markup_as_text(desk):
    items = grouped(f"{FUNDING[0]} <script>alert(1)</script>", FUNDING[0] + " <b>now</b>")
    page = text(desk.get(f"{STORIES}{story_of(items[0]).pk}/change/"))
    assert "Both name" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert(1)" not in page


def test_ticked_reports_move_through_the_chooser(desk):
    items = grouped(*LAUNCH, *OTHERS)
    rearrange = f"{STORIES}{story_of(items[0]).pk}/rearrange/"
    chooser = desk.post(rearrange, {"do": "choose", "item": items[2].pk}).url
    assert "Wheat harvest" in text(desk.get(f"{chooser}&q=wheat"))
    desk.post(rearrange, {"do": "move", "item": items[2].pk, "other": story_of(items[4]).pk})
    assert partition(items) == [[0, 1], [2, 4], [3], [5]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"do": "split"}, "Tick at least one article"),
        ({"do": "choose", "item": "x"}, "Tick at least one article"),
        ({"do": "split", "item": "9999"}, "has changed since you opened it"),
        ({"do": "merge", "other": "9" * 30}, "no longer exists"),
    ],
)
def test_a_bad_form_changes_nothing_and_says_why(desk, data, message):
    items = grouped(*LAUNCH)
    page = f"{STORIES}{story_of(items[0]).pk}"
    assert message in text(desk.post(f"{page}/rearrange/", data, follow=True, HTTP_REFERER=f"{page}/change/"))
    assert partition(items) == [[0, 1, 2]]


def test_screens_take_as_many_queries_for_a_large_story_as_for_a_small(desk):
    def queries(story):
        with CaptureQueriesContext(connection) as asked:
            assert desk.get(STORIES).status_code == desk.get(f"{STORIES}{story.pk}/change/").status_code == 200
        return len(asked)

    few = queries(story_of(grouped(*FUNDING)[0]))
    grouped(*OTHERS)
    assert queries(merge(None, map(story_of, grouped(*LAUNCH, *FUNDING)))) <= few


def test_a_doubt_answered_twice_counts_once(desk):
    items = grouped(*OTHERS)
    doubt = Doubt.objects.create(first=items[0], second=items[1], chance=0.6)
    desk.post("/admin/doubts/", {"doubt": doubt.pk, "answer": "same"})
    again = {"doubt": doubt.pk, "answer": "different"}
    assert "answered that question" in text(
        desk.post("/admin/doubts/", again, follow=True, HTTP_REFERER="/admin/doubts/")
    )
    assert partition(items) == [[0, 1], [2]]


def test_the_desk_says_when_it_matches_by_words_and_why(desk, settings, rf):
    assert "turned off" in embedding_status_card(rf.get("/")).text
    settings.EMBEDDING_MODEL = "nobody/nothing"
    Progress.objects.create(
        name=embedding_download.PROGRESS_NAME, message=stored_message("Coming."), done=30, total=120
    )
    assert embedding_status_card(rf.get("/")).figure == "25%"
    embedding_download.report_failure(stored_message("No route."))
    assert "No route. Until the model is ready" in text(desk.get("/admin/matching/"))
    desk.post("/admin/matching/")
    assert Progress.objects.get().state == Progress.State.RUNNING


def test_an_editor_answers_splits_and_undoes_by_keyboard(desk_page, live_server):
    items = grouped(*OTHERS)
    Doubt.objects.create(first=items[0], second=items[1], chance=0.6)

    def press(key):
        with desk_page.expect_navigation():
            desk_page.keyboard.press(key)

    desk_page.goto(f"{live_server.url}/admin/doubts/")
    press("s")
    assert partition(items) == [[0, 1], [2]]
    assert desk_page.get_by_text("No more questions").is_visible()
    desk_page.goto(f"{live_server.url}{STORIES}{story_of(items[0]).pk}/change/")
    desk_page.get_by_label(OTHERS[1]).press("Space")
    press("s")
    assert partition(items) == [[0], [1], [2]]
    press("u")
    assert partition(items) == [[0, 1], [2]]
