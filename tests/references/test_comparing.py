from collections import Counter
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError
from django.utils import timezone

from aggregator.jobs.models import SweepState
from aggregator.text.messages import render_message
from digest.calibration.examples import effective_examples
from digest.calibration.labels_from_decisions import collect_all_examples
from digest.editorial import calibration, draft_entries, sources
from digest.editorial.approve import approve, publish
from digest.editorial.audit import ActionRefused, undo
from digest.editorial.references import add_reference, import_back_issues
from digest.models import Choice, Digest, Edition, Example, ReferencePick, Skill, Story
from digest.operations.retention import kept_stories
from digest.references.tasks import compare_and_teach
from sources.catalog import opml
from sources.models import Alias, Item, ReferenceIssue, Source
from sources.newsletters.pages import fetch_issue_pages
from sources.parsing.url_utils import url_key
from tests.support.collection import fetched, follow
from tests.support.newsletters import as_eml, issue_html
from tests.support.operations import delete_all_rows, every_row, run
from tests.support.rows import make_assessed, make_issue, make_source, make_story
from tests.support.stories import FUNDING, LAUNCH, OTHERS, group, report, story_of
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db
DAY = timedelta(days=1)
UNSEEN = [
    ("Norvale opens a chip plant in Oslo", "https://norvale.example/news/plant"),
    ("Borealis launches Kestrel 3, an open source coding model", "https://norvale.example/news/kestrel-3"),
]


class Morning:
    """A draft with a launch in it, which left out a story about funding and has two other stories that it could use."""

    def __init__(self):
        self.launch = [report(title, hours_ago=0) for title in LAUNCH[:2]]
        self.funding = report(FUNDING[0], hours_ago=0, score=5)
        self.others = [report(title, hours_ago=0, score=5) for title in OTHERS[:2]]
        Alias.objects.create(key=url_key(self.funding.url), item=self.funding)
        group()
        self.draft = draft_entries.build(None, Edition.main(), timezone.localdate())
        self.theirs = [
            ("Borealis Releases Open Source Coding Model Kestrel 2", "https://borealis.example/kestrel-2"),
            ("A big round for robots", f"{self.funding.url}?utm_source=brief"),
            *UNSEEN,
        ]

    def import_theirs(self, actor=None):
        return import_back_issues(actor, "Brief", [("a.eml", as_eml(issue_html(*self.theirs), timezone.now()))])

    def publish(self):
        Digest.objects.update(state=Digest.State.PUBLISHED, published_at=timezone.now())


@pytest.fixture
def morning():
    return Morning()


def results():
    return list(ReferencePick.objects.order_by("pk").values_list("result", flat=True))


def labels():
    return {example.title: example.label for example in effective_examples(Skill.SELECTION)}


def overnight():
    compare_and_teach(timezone.now() + DAY)


def test_picks_are_matched_at_once_judged_when_our_issue_is_final_and_learned_overnight(morning):
    morning.import_theirs()
    compare_and_teach()
    assert results() == ["waiting", "waiting", "not collected", "not collected"]
    morning.publish()
    compare_and_teach()
    assert results() == ["printed", "passed over", "not collected", "not collected"]
    assert "below the minimum score" in render_message(ReferencePick.objects.get(result="passed over").why)
    assert labels() == {}
    overnight()
    overnight()
    wanted = {story_of(morning.launch[0]).lead.title: "select", FUNDING[0]: "select"}
    assert labels() == wanted | dict.fromkeys(OTHERS[:2], "reject")
    assert Example.objects.count() == 4
    seen = morning.draft.candidates.get(story=story_of(morning.funding)).features
    assert Example.objects.get(title=FUNDING[0]).facts["features"] == seen


def test_a_story_that_came_too_late_teaches_nothing_until_the_next_issue_is_final(morning):
    morning.publish()
    late = report(UNSEEN[0][0], hours_ago=0)
    group()
    morning.import_theirs()
    tomorrow = draft_entries.build(None, Edition.main(), timezone.localdate() + DAY)
    overnight()
    assert (results()[2], late.title in labels()) == ("waiting", False)
    morning.publish()
    overnight()
    assert (results()[2], labels()[late.title]) == ("printed", "select")
    assert ReferencePick.objects.get(item=late).digest == tomorrow


def test_editors_labels_beat_a_references(morning, editor):
    calibration.label(editor, morning.funding, Choice.REJECT)
    calibration.label(editor, morning.others[0], Choice.SELECT)
    collect_all_examples()
    morning.import_theirs()
    overnight()
    assert (labels()[FUNDING[0]], labels()[OTHERS[0]], labels()[OTHERS[1]]) == ("reject", "select", "reject")


def test_a_story_that_they_print_later_stops_being_a_negative_example(morning):
    morning.import_theirs()
    overnight()
    morning.theirs = [(OTHERS[0], morning.others[0].url)]
    morning.import_theirs()
    overnight()
    assert list(Example.objects.filter(title=OTHERS[0]).values_list("label", flat=True)) == ["select"]
    assert Example.objects.count() == 4


def test_unmarking_forgets_the_examples_and_undoing_an_import_removes_all_of_it(morning, editor):
    done = morning.import_theirs(editor)
    assert morning.import_theirs(editor).known == 1
    overnight()
    unmarked = sources.set_fields(editor, done.source, is_reference=False)
    overnight()
    assert labels() == {}
    undo(editor, unmarked)
    overnight()
    assert len(labels()) == 4
    undo(editor, done.decision)
    assert (labels(), results(), Source.objects.filter(is_reference=True).count()) == ({}, [], 0)


@pytest.mark.slow
def test_a_reference_survives_a_backup_and_keeps_no_story_from_the_clean_up(morning, tmp_path):
    morning.import_theirs()
    overnight()
    assert kept_stories([story_of(item).pk for item in (morning.funding, *morning.others)]) == set()
    before = every_row(but=["aggregator.lease", "django_q.ormq", "aggregator.sweepstate", "digest.mailing"])
    run("backup", tmp_path / "copy.jsonl.gz")
    delete_all_rows()
    run("restore", tmp_path / "copy.jsonl.gz")
    assert every_row(but=["aggregator.lease", "django_q.ormq", "aggregator.sweepstate", "digest.mailing"]) == before


def test_a_chinese_reference_is_compared_with_the_chinese_edition():
    chinese = Edition.objects.create(slug="zh", name="早报", language="zh")
    story = make_story(make_assessed(LAUNCH[2]))
    Alias.objects.create(key=url_key(story.lead.url), item=story.lead)
    make_issue([], state=Digest.State.PUBLISHED)
    ours = make_issue([story], chinese)
    import_back_issues(None, "早报", [("a.eml", as_eml(issue_html((LAUNCH[2], story.lead.url)), timezone.now()))])
    compare_and_teach()
    assert list(ReferencePick.objects.values_list("result", "digest")) == [("printed", ours.pk)]


def test_issues_from_before_we_collected_news_teach_by_their_headlines(tmp_path):
    (tmp_path / "2020-01-06.html").write_text(issue_html(*UNSEEN))
    assert "Issues added: 1, with 2 stories" in run("references", "import", "Ours", tmp_path)
    compare_and_teach()
    assert (results(), labels()) == (["not compared"] * 2, {})
    lead = make_assessed()
    Story.objects.bulk_create(Story(title=f"Other news {number}", lead=lead) for number in range(100))
    compare_and_teach()
    assert Counter(labels().values()) == {"select": 2, "reject": 6}
    with pytest.raises(CommandError, match="Cannot read"):
        run("references", "import", "Ours", tmp_path / "missing.eml")


def stored_titles():
    return sorted(link["title"] for issue in ReferenceIssue.objects.all() for link in issue.links)


THREE = [*UNSEEN, (OTHERS[0], "https://harbour.example/vote")]


def test_a_references_feed_gives_issues_and_never_articles(web):
    entries = [
        {"title": "Issue 1", "link": "https://brief.example/1", "description": issue_html(*THREE)},
        {"title": f"{OTHERS[1]} (3 minute read)", "link": "https://farm.example/wheat"},
        {"title": "Cheap disks (Sponsor)", "link": "https://disks.example/offer"},
    ]
    source = add_reference(None, web.put("/feed", FakeResponse(rss(entries, "Brief"))))
    fetched(source)
    web.put("/feed", FakeResponse(rss(entries, "The Brief")))
    assert (fetched(source).last_error, Item.objects.count()) == ({}, 0)
    assert stored_titles() == sorted([OTHERS[1], *(title for title, _ in THREE)])
    assert "/feed" not in opml.write([source])
    with pytest.raises(ActionRefused, match="already a reference"):
        add_reference(None, source.url)


def test_an_issue_that_its_feed_only_announces_is_read_from_its_page(web):
    issue = web.put("/1", FakeResponse(issue_html(*THREE), type="text/html"))
    article = web.put("/2", FakeResponse("<p>An article with no links.</p>", type="text/html"))
    fetched(
        follow(web, [{"title": "Issue 1", "link": issue}, {"title": OTHERS[1], "link": article}], is_reference=True)
    )
    fetch_issue_pages()
    assert stored_titles() == sorted([OTHERS[1], *(title for title, _ in THREE)])
    assert not ReferenceIssue.objects.filter(page_due=True).exists()


def test_what_a_source_gave_as_news_is_not_a_pick_once_it_is_a_reference(web, editor):
    entries = [{"title": title, "link": url} for title, url in THREE]
    source = fetched(follow(web, entries[:1]))
    sources.set_fields(editor, source, is_reference=True)
    web.put("/feed", FakeResponse(rss(entries)))
    fetched(source)
    assert stored_titles() == sorted(title for title, _ in THREE[1:])


def test_the_screen_counts_the_week_and_offers_the_sites_that_we_do_not_follow(morning, desk):
    make_source(url="https://www.harbour.example/rss", name="Harbour")
    morning.theirs += [("The <b>Harbour</b> ferries run later", "https://harbour.example/ferries")]
    files = [("a.eml", as_eml(issue_html(*morning.theirs), timezone.now())), ("notes.md", b"Nothing.")]
    uploads = [SimpleUploadedFile(*file) for file in files]
    answer = desk.post("/admin/references/import/", {"name": "Brief", "issues": uploads}).text
    assert "Issues added: 1, with 5 stories" in answer
    assert "notes.md: No headline" in answer
    overnight()
    page = desk.get("/admin/references/")
    week = page.context["week"]
    assert (week.ran, week.collected, week.printed) == (5, 2, 1)
    sites = [(site.name, len(site.picks), str(site.followed)) for site in page.context["sites"]]
    assert sites == [("norvale.example", 2, "None"), ("harbour.example", 1, "Harbour")]
    assert 'name="address" value="https://norvale.example/"' in page.text
    assert "&lt;b&gt;Harbour" in page.text
    assert "below the minimum score" in page.text


def test_publishing_and_not_approval_updates_comparison(morning, django_capture_on_commit_callbacks):
    morning.import_theirs()
    approve(None, morning.draft, override="A short issue")
    compare_and_teach()
    assert results()[:2] == [ReferencePick.Result.WAITING] * 2
    with django_capture_on_commit_callbacks(execute=True):
        publish(None, morning.draft)
    assert SweepState.objects.get(name="references").queued_at
    compare_and_teach()
    assert results()[:2] == [ReferencePick.Result.PRINTED, ReferencePick.Result.PASSED_OVER]
