import pytest

from sources.models import Item, Sighting, Source, Tier
from sources.newsletters.roundups import stories_if_roundup
from sources.tasks import read_waiting
from tests.support.collection import STORY, ago, html, ingest_entries, titles
from tests.support.newsletters import FIVE, issue_html
from tests.support.rows import make_source

pytestmark = pytest.mark.django_db
LINKS = issue_html(*FIVE)


def roundup(title="Issue 7", body=LINKS, link="https://brief.example/7", hours=1):
    return {"title": title, "link": link, "description": body, "pubDate": ago(hours=hours)}


@pytest.mark.parametrize(
    ("title", "body", "count"),
    [
        ("Issue 7", LINKS, 5),
        ("Issue 7", issue_html(*FIVE[:2]), 0),
        ("AI 早报 2027-03-02", issue_html(*FIVE[:2]), 2),
        ("On ferries", f"<p>{STORY}</p>" * 10 + LINKS, 0),
        ("On ferries", "".join(f'<p>{STORY} We <a href="{url}">read</a> that {title}.</p>' for title, url in FIVE), 0),
    ],
    ids=["headlines", "few", "few under a roundup's title", "further reading", "links in prose"],
)
def test_what_counts_as_a_roundup(title, body, count):
    assert len(stories_if_roundup(title, body)) == count


def test_a_feeds_roundup_votes_once_and_leaves_an_articles_words_alone():
    outlet, brief = make_source(tier=Tier.EXTRA), make_source(tier=Tier.CORE)
    ingest_entries(outlet, {"title": "Its own headline", "link": FIVE[0][1]})
    for _ in range(2):
        ingest_entries(brief, roundup())
    assert titles(source=outlet) == ["Its own headline"]
    assert titles(source=brief) == sorted(["Issue 7", *(title for title, _ in FIVE[1:])])
    assert Sighting.objects.filter(source=brief).count() == 6
    assert Item.objects.get(url=FIVE[1][1]).page_due


def test_the_publisher_takes_over_an_article_that_a_roundup_linked_first():
    outlet, brief = make_source(tier=Tier.EXTRA), make_source(tier=Tier.CORE)
    ingest_entries(brief, roundup())
    ingest_entries(outlet, {"title": "Its own headline", "link": FIVE[0][1]})
    assert titles(source=outlet) == ["Its own headline"]


def test_an_old_roundup_a_list_of_products_and_a_podcasts_notes_are_not_split():
    notes = "".join(f'<li><a href="{url}">{title}</a></li>' for title, url in FIVE)
    ingest_entries(make_source(), roundup("311: Ferries", notes, "https://podcast.example/311"))
    products = issue_html(*((title, f"https://shop.example/{number}") for number, (title, _) in enumerate(FIVE)))
    ingest_entries(make_source(), roundup(hours=60), roundup("The best disks", products, "https://brief.example/8"))
    assert titles() == ["311: Ferries", "Issue 7", "The best disks"]


def test_a_roundup_that_its_feed_only_announces_is_split_from_its_page(web):
    page = web.put("/7", html(issue_html(*FIVE, ("Another article of this site", "/8"))))
    ingest_entries(make_source(full_text=Source.FullText.AUTO), roundup("Weekly roundup", "Read it.", page))
    read_waiting(1)
    assert titles() == sorted(["Weekly roundup", *(title for title, _ in FIVE)])
