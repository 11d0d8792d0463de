import csv
import io

import pytest
from django.contrib.auth.models import User

from digest.editorial.first_editor import setup_path
from digest.editorial.roles import Role, role_of
from digest.models import Assessment, Category, Decision, Digest, Edition, Saved, Story, Tag
from digest.sample.build import create_sample_once
from sources.ingest.store import ingest_response
from sources.models import Item, Source
from tests.support.news import make_report
from tests.support.rows import make_source, make_story
from tests.support.web import rss

ITEMS = "/admin/sources/item/"


def test_a_stale_form_comes_back_with_the_editors_text(draft, desk):
    first, second = draft.entries.all()[:2]
    path, stale = f"/admin/issues/{draft.pk}/", {"version": draft.version}
    assert desk.post(path, {"do": "remove", "entry": second.pk, **stale}).status_code == 302
    for entry in (first, second):
        page = desk.post(
            path, {"do": "rewrite", "entry": entry.pk, "headline": "H", "summary": "My <long> work", **stale}
        )
        assert "nothing was saved" in page.text and "My &lt;long&gt; work</textarea>" in page.text
    assert not draft.entries.filter(title="H").exists()


def test_the_spot_check_offers_the_riskiest_five_and_records_a_correction(draft, desk):
    last, path = draft.entries.last(), f"/admin/issues/{draft.pk}/check/"
    last.story.writeups.create(language="en", origin="model", flags=[{"text": "A figure is in no source."}])
    offered = [each["entry"] for each in desk.get(path).context["offered"]]
    assert len(offered) == 5 and offered[0] == last
    assert "Flagged summaries" in desk.get("/admin/").text
    desk.post(path, {"do": "mend", "entry": last.pk, "version": draft.version, "headline": "Mended", "summary": ""})
    assert Decision.objects.first().verb == "spot-correct"
    assert "Flagged summaries" not in desk.get("/admin/").text


def test_a_sources_markup_stays_text_on_every_screen(draft, desk):
    item = make_report("<script>alert(1)</script>", 99, "guides")
    make_story(item)
    desk.post(f"/admin/issues/{draft.pk}/", {"do": "add", "story": item.membership.story_id, "version": draft.version})
    entry = draft.entries.get(lead=item)
    paths = [
        f"/admin/issues/{draft.pk}/?open={entry.pk}",
        ITEMS,
        f"{ITEMS}{item.pk}/change/",
        "/admin/digest/decision/",
    ]
    for path in [*paths, f"/admin/digest/decision/{Decision.objects.first().pk}/change/"]:
        page = desk.get(path).text
        assert "&lt;script&gt;alert" in page and "<script>alert" not in page


def test_why_is_this_not_in(draft, desk):
    def answer(item):
        return desk.get(f"{ITEMS}{item.pk}/change/").context["verdicts"][0].text

    def pasted(url):
        return desk.get("/admin/why-not/", {"q": url}).context["verdicts"][0].text

    assert answer(Item.objects.get(title__startswith="Heron")) == "It is in the issue."
    assert answer(Item.objects.get(title__startswith="Mail sorter")) == "Products is full: 3 of 3"
    # It gains 10 points for its summary and 7 for being new.
    assert answer(make_story(make_report("Weak", 12)).lead) == "Scores 29, below the minimum score of 50"
    source = make_source(url="http://known.example/feed", last_error={"text": "It is down."})
    ingest_response(source, rss([{"title": "Fresh", "link": "http://known.example/a"}]), draft.built_at)
    assert pasted("https://known.example/a?utm_source=x").startswith("It is still being processed")
    assert pasted("http://known.example/b").endswith("It is down.")
    assert pasted("http://other.example/b").endswith("you follow nothing at other.example.")
    assert "not a web address" in pasted("http://[")


def test_bulk_actions_ask_then_act_and_offer_undo(draft, desk):
    ids = list(Item.objects.order_by("id").values_list("pk", flat=True)[:2])
    chosen = {"action": "recategorise", "_selected_action": ids}
    assert "Change the category" in desk.post(ITEMS, chosen).text
    guides = Category.objects.get(slug="guides")
    page = desk.post(ITEMS, chosen | {"answered": "", "category": guides.pk}, follow=True)
    assert Story.objects.filter(category=guides).count() == 2
    assert f'value="{Decision.objects.first().pk} "' in page.text
    desk.post("/admin/undo/", {"decisions": Decision.objects.first().pk})
    assert not Assessment.objects.filter(category=guides).exists()


def test_the_library_exports_cells_that_cannot_run(desk):
    story = make_story(make_report("=HYPERLINK(1) 新闻"))
    desk.post(ITEMS, {"action": "save_to_library", "_selected_action": [story.lead_id]})
    desk.post(f"/admin/digest/saved/{Saved.objects.get().pk}/change/", {"notes": "@keep"})
    (row,) = csv.DictReader(io.StringIO(desk.get("/admin/digest/saved/export/").getvalue().decode("utf-8-sig")))
    assert (row["headline"], row["notes"]) == ("'=HYPERLINK(1) 新闻", "'@keep")


def test_a_renamed_tag_still_answers_to_its_old_name(desk):
    tag = Tag.objects.get(slug="adobe")
    desk.post(f"/admin/digest/tag/{tag.pk}/change/", {"name": "Adobe Inc", "kind": "company"})
    assert Tag.objects.get(slug="adobe").spellings == ["Adobe Inc", "Adobe"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"skip_dates": "2027/1/31，2027年2月1日"}, ""),
        ({"skip_dates": "01/02/2027"}, "is not a date with the year first"),
        ({"category_min": 7}, "The categories need 42 entries, but the maximum is 30."),
    ],
)
def test_an_editions_form_names_what_is_wrong(desk, change, message):
    path = f"/admin/digest/edition/{Edition.main().pk}/change/"
    form = {name: value for name, value in Edition.objects.values().get().items() if value is not None}
    page = desk.post(path, form | {"quotas-TOTAL_FORMS": 0, "quotas-INITIAL_FORMS": 0} | change)
    assert message in page.text
    assert Edition.main().skip_dates == ([] if message else ["2027-01-31", "2027-02-01"])


def test_roles_are_given_on_the_desk_and_the_last_administrator_stays(desk, administrator):
    passwords = dict.fromkeys(["password1", "password2"], "a long phrase of words")
    desk.post("/admin/auth/user/add/", {"username": "new", "role": Role.PUBLISHER.value, **passwords})
    assert role_of(User.objects.get(username="new")) == Role.PUBLISHER
    demotion = {"username": "administrator", "is_active": "on", "role": Role.EDITOR.value}
    page = desk.post(f"/admin/auth/user/{administrator.pk}/change/", demotion, follow=True)
    assert "nobody to administer" in page.text and User.objects.get(pk=administrator.pk).is_superuser


def test_the_set_up_link_works_once_and_adds_the_chosen_lists(db, client):
    path = setup_path()
    assert client.get("/setup/guess/").status_code == 404
    form = {
        "username": "me",
        "email": "me@news.example",
        "name": "早报",
        "language": "zh",
        "time_zone": "Asia/Shanghai",
    }
    form |= {"send_time": "07:30", "unattended": "on", "starters": ["ai/zh"]}
    form |= dict.fromkeys(["password1", "password2"], "a long phrase of words")
    assert "Line 2" in client.post(path, form | {"addresses": "a.example/feed\nnot one"}).text
    assert client.post(path, form).url == "/admin/draft-now/"
    edition = Edition.main()
    assert (edition.name, edition.language, str(edition.send_time), edition.unattended) == (
        "早报",
        "zh",
        "07:30:00",
        True,
    )
    assert set(Source.objects.values_list("time_zone", flat=True)) == {"Asia/Shanghai"}
    assert client.post(path, form | {"username": "another"}).status_code == 404 and setup_path() == ""


def test_the_sample_is_a_balanced_issue_that_goes_in_one_click(desk):
    create_sample_once()
    entries = Digest.objects.get(state="published").entries.all()
    assert 20 <= len(entries) <= 30 and len({entry.category.top for entry in entries}) == 6
    assert "Heron 3" in entries[0].title and len(entries[0].links) >= 4
    assert all(entry.summary for entry in entries if entry.section != "other")
    assert {entry.language for entry in entries if entry.section == "other"} == {"zh"}
    assert not any(word in entry.title for entry in entries for word in ("tickets", "bakery"))
    assert "This is a sample" in desk.get("/").text
    desk.post("/admin/sample/remove/")
    create_sample_once()
    assert not (Item.objects.exists() or Story.objects.exists() or Digest.objects.exists() or Source.objects.exists())
