"""Editions that are limited to a subject, and those that review another."""

from datetime import timedelta

import lxml.html
import pytest
from django.utils import timezone

from aggregator.text.messages import render_message
from digest.compose.draft_status import DraftStatus
from digest.compose.preflight import preflight
from digest.compose.story_list import list_ranked_stories
from digest.delivery.mail.render import render_issue_email
from digest.editorial import correct, draft_entries
from digest.editorial.packs import import_pack
from digest.models import Edition, Entry, Tag, Tagging, Topic
from digest.packs.files import InvalidPack
from digest.packs.loader import read_pack
from digest.publication.issues import issue_record
from tests.support.news import make_news, make_report
from tests.support.rows import make_assessed, make_issue, make_source, make_story

ACME = ["Acme ships a robot", "Court fines Acme", "Acme hires a chief", "Why Acme left Paris", "Acme cuts its prices"]


def draft_of(**fields):
    return draft_entries.build(None, Edition.objects.create(slug="own", name="Own", **fields), timezone.localdate())


def titles(digest):
    return sorted(digest.entries.values_list("title", flat=True))


def findings(digest):
    return [render_message(each.message) for each in preflight(digest)]


@pytest.fixture
def acme(db):
    """Five stories about one company, in one category and from one source, among twelve others."""
    tag = Tag.objects.create(slug="acme", name="Acme", kind="company")
    Topic.objects.create(slug="rivals", name="Rivals").tags.add(tag)
    source = make_source(name="The Wire", last_success_at=timezone.now())
    for number, title in enumerate(ACME):
        item = make_report(title, 75, **{"source": source} if number < 3 else {})
        Tagging.objects.create(item=make_story(item).lead, tag=tag, central=True)
    others = make_news()
    Tagging.objects.create(item=others[0].lead, tag=tag, central=False)
    return others


@pytest.mark.parametrize("fields", [{"keywords": "ACME"}, {"tags": "acme"}, {"tags": "Acme"}, {"topics": "rivals"}])
def test_an_edition_about_a_company_has_all_of_its_stories_and_no_others(acme, fields):
    draft = draft_of(**fields)
    assert titles(draft) == sorted(ACME) and draft.entries.filter(section="top").count() == 3
    assert not any("Too few entries" in finding for finding in findings(draft))
    assert sorted(story.title for story in list_ranked_stories(DraftStatus(draft).pool)) == sorted(ACME)
    why = DraftStatus(draft, [acme[0]]).why_not(acme[0])
    assert render_message(why) == "Not about this edition's topics, tags or keywords"


def test_a_limit_that_editors_have_set_still_holds_and_a_short_briefing_can_go_out(acme):
    draft = draft_of(keywords="Acme", subject_max=2, floor=75)
    assert len(titles(draft)) == 2 and not any(each.blocks for each in preflight(draft))


def test_a_mention_in_a_summary_gives_way_to_a_headline(acme):
    make_story(make_assessed("Birch opens a plant", score=85, summary="It competes with Acme."))
    assert titles(draft_of(keywords="Acme", min_size=5, max_size=5)) == sorted(ACME)
    Edition.objects.filter(slug="own").update(min_size=6, max_size=6)
    assert len(titles(draft_entries.build(None, Edition.objects.get(slug="own"), timezone.localdate()))) == 6


def test_an_editor_can_add_a_story_from_outside(acme):
    draft = draft_of(keywords="Acme")
    draft_entries.add(None, draft, None, acme[0])
    draft_entries.rebuild(None, draft, None)
    assert titles(draft) == sorted([*ACME, acme[0].title])


def test_an_edition_of_one_source_prints_that_sources_article(db):
    wire = make_source(name="The Wire")
    for title in ACME:
        make_story(make_report(f"Elsewhere: {title}"), make_report(title, source=wire))
    make_news()
    assert titles(draft_of(sources="the wire")) == sorted(ACME)


def test_an_edition_of_one_language(db):
    make_news(), make_story(make_report("青崖智能发布新模型", 95))
    assert titles(draft_of(story_language="zh")) == ["青崖智能发布新模型"]


def test_deleting_the_only_tag_empties_the_edition_and_says_why(acme):
    Tag.objects.filter(slug="acme").delete()
    draft = draft_of(tags="acme")
    assert titles(draft) == [] and any("“acme”" in finding for finding in findings(draft))


def test_the_form_keeps_what_a_pack_wrote_and_saves_a_choice(desk, acme):
    manifest = 'format = 1\nid = "own"\nversion = 1\nname = "Own"\ndescription = "One edition."\n'

    def pack(text):
        return read_pack({"pack.toml": manifest, "editions.toml": f"[own]\n{text}"})

    for wrong in ('tags = ["nobody"]', 'topics = ["nothing"]', 'review_of = "own"'):
        with pytest.raises(InvalidPack, match="is not known here"):
            pack(wrong)
    import_pack(None, pack('keywords = ["a", "b"]\ntags = ["Acme"]\nsources = ["later.example"]\nreview_of = "daily"'))
    path = f"/admin/digest/edition/{Edition.objects.get(slug='own').pk}/change/"
    form = lxml.html.fromstring(desk.get(path).text).get_element_by_id("edition_form")
    posted = {}
    for name, value in [*form.form_values(), ("topics", "rivals"), ("sources", "The Wire")]:
        posted.setdefault(name, []).append(value)
    assert desk.post(path, posted | {"keywords": "a, Fortune 1,000、b\r\n"}).status_code == 302
    saved = Edition.objects.values_list("keywords", "topics", "tags", "sources", "review_of").get(slug="own")
    assert saved == ("a\nFortune 1,000\nb", "rivals", "Acme", "later.example\nThe Wire", "daily")


@pytest.fixture
def week(db):
    """Two dailies. The first story is followed up on the second day, and six stories were never printed."""
    today, stories = timezone.localdate(), make_news(first_seen_at=timezone.now() - timedelta(days=5))
    first = make_issue(stories[:10:2], date=today - timedelta(days=4)).entries.first()
    sequel = make_story(make_report("Heron is pulled *for now*"), follows=stories[0])
    second = make_issue([stories[1], sequel], date=today - timedelta(days=2), top=1).entries.last()
    Entry.objects.filter(pk=second.pk).update(follows=first)
    return first, second


def test_a_review_has_printed_stories_with_their_follow_ups_and_rewrites(week):
    first, sequel = week
    correct.correct(None, first, None, "Our own headline", "Our **own** words.", "We had it wrong.")
    review = draft_of(review_of="daily", weekdays=[timezone.localdate().weekday()])
    assert set(titles(review)) == set(Entry.objects.exclude(digest=review).values_list("title", flat=True)) - {
        sequel.title
    }
    why = DraftStatus(review, [sequel.story]).why_not(sequel.story)
    assert render_message(why) == "Gathered under “Our own headline”"
    top = issue_record(review).blocks[1]
    assert top.title == "Our own headline" and "<strong>own</strong>" in top.html
    assert f'{sequel.digest.path}">Heron is pulled *for now*</a>' in top.html
    assert "Heron is pulled *for now*" in render_issue_email(issue_record(review)).text
    correct.withdraw(None, sequel, None, "It was not pulled.")
    assert issue_record(review).blocks[1].text == "Our own words."
