"""The parts of a story's page: entry, primary source, key points, disagreements, coverage, discussion and timeline."""

from datetime import date, timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone
from lxml import html

from digest.delivery.mail.render import render_issue_email
from digest.editorial.correct import correct
from digest.models import Assessment, Digest, Edition, Entry, Story, Writeup
from digest.publication.disagreements import find_disagreements
from digest.publication.issues import issue_record
from digest.publication.key_points import OPENING_CHARS
from sources.models import Genre, Sighting
from tests.support.reading import parsed, report, story
from tests.support.rows import make_issue, make_source, make_story

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 4)
HEADLINE = "Borealis releases Heron 3, a small model for agents"
SUMMARY = "Borealis has released Heron 3, a small model that costs $2.5 million to train."


def make_report(title, text="", genre=Genre.REPORT, source_name="", **fields):
    item = report(title, text, **fields | ({"source": make_source(name=source_name)} if source_name else {}))
    Assessment.objects.filter(item=item).update(genre=genre)
    return item


def get_texts(page, xpath):
    return [" ".join(element.text_content().split()) for element in page.xpath(xpath)]


def test_a_lone_article_has_no_empty_parts(client):
    assert parsed(client.get(story(HEADLINE, SUMMARY, summary=SUMMARY).path)).xpath("//section") == []


def test_key_points_are_distinct_facts_with_their_sources(client):
    price = "Developers pay 10 cents for each million input tokens, far below rival prices."
    rejected = [
        "Borealis on Monday unveiled its newest compact system, aimed squarely at autonomous assistants.",
        "Training the whole thing reportedly consumed $2.46 million worth of rented computing capacity.",
        "It also runs 3 times faster on ordinary laptops without any graphics card.",
        "We think our customers will save 40% on their monthly cloud bills this winter.",
        "Nobody in the valley has ever wanted a slow and expensive assistant anyway.",
    ]
    licence = "Heron ships under an Apache licence, with weights on every major cloud platform."
    launch = make_story(
        make_report(HEADLINE, f"{SUMMARY} {price}", summary=SUMMARY, source_name="Wire"),
        make_report("Heron 3 is here", " ".join([*rejected, licence]), source_name="Post"),
        make_report(
            "Heron 3 costs little", "Each million input tokens will cost developers just 10 cents, analysts noted."
        ),
        make_report("Heron 3 is overrated", "Heron will lose 90% of its users before summer ends.", Genre.ESSAY),
        make_report("白鹭 3 发布", "北极光公司表示，白鹭 3 的推理速度比上一代提高了 40%。"),
    )
    points = get_texts(parsed(client.get(launch.path)), "//*[@id='key-points']//li")
    assert points == [f"{price} Wire", f"{licence} Post"]


def test_a_translated_story_has_key_points_and_none_is_a_truncated_sentence(client):
    point, truncated = (
        "Developers pay 10 cents for each million input tokens.",
        "Yearly revenue from cloud contracts reached $3.",
    )
    text = f"{SUMMARY} {point}".ljust(OPENING_CHARS - len(truncated)) + f"{truncated}5 billion."
    launch = make_story(make_report(HEADLINE, text, summary=SUMMARY, source_name="Wire"))
    Writeup.objects.create(story=launch, language="zh", origin="editor", headline="白鹭 3 发布")
    assert get_texts(parsed(client.get(f"{launch.path}?lang=zh")), "//ul[@lang='en']/li") == [f"{point} Wire"]


def test_chinese_key_points_leave_out_a_restated_opening(client):
    summary, point = (
        "北极光今日发布白鹭 3 模型，面向智能体任务。",
        "每百万输入词元的价格为 2 元，比上一代便宜一半以上。",
    )
    launch = make_story(
        make_report("北极光发布白鹭 3 模型", summary, summary=summary),
        make_report(
            "白鹭 3 上线", f"人工智能初创企业北极光周一正式推出了新一代轻量级产品。{point}", source_name="快报"
        ),
    )
    assert get_texts(parsed(client.get(launch.path)), "//*[@id='key-points']//li") == [f"{point} 快报"]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Acme raises $40M for robots", "Robot maker Acme raises $65 million", "Amount raised"),
        ("Acme raises $40M", "Acme 完成 6500 万美元融资", "Amount raised"),
        ("Acme raises $40M at a $2B valuation", "Acme raises $40M at $3.1B valuation", "Valuation"),
        ("Acme to buy Bolt for $1.2B", "Acme acquires Bolt for $800M", "Purchase price"),
        ("Acme fined €120M", "EU fines Acme €250 million", "Size of the fine"),
        ("Acme cuts 4,000 jobs", "Acme lays off 6,500 workers", "Jobs cut"),
        ("星河裁员 4000 人", "星河宣布裁员 1.2 万人", "Jobs cut"),
        ("Acme raises $2B", "Acme 融资 20 亿美元", None),
        ("Acme raises $2B", "Acme 融资 140 亿元", None),
        ("Acme raises $2B", "Acme raises €1.2B", None),
        ("Acme raises $2B", "Acme raises C$2.8B", None),
        ("Acme raises $2B", "Acme raises $1.9 billion", None),
        ("Acme raises $1B", "Acme raises $1.4 billion", None),
        ("Acme raises $40M", "Acme valued at $900M", None),
        ("Acme raises $40M", "Acme has raised $95M in total", None),
        ("Acme raises $40M", "Acme raises $95M in debt and equity", None),
        ("Acme raises $40M", "Acme 洽谈融资 9500 万美元", None),
        ("Acme raises $40M", "Acme raises $20M-$50M", None),
        ("Acme raises $40M", "Acme raises $25M as part of a $40M round", None),
        ("Acme raises $40M", "Bolt raises $95M", None),
        ("Acme buys Bolt for $1.2B", "Acme buys Dynamo for $800M", None),
        ("Acme cuts 4,000 jobs", "Acme cuts more than 3,000 jobs", None),
        ("Acme cuts 4,000 jobs", "Acme cuts 900 jobs in Ireland", None),
        ("Acme raises $40M Series A", "Acme raises $95M Series B", None),
    ],
)
def test_only_different_figures_for_one_quantity_are_a_disagreement(one, other, expected):
    reports = [
        SimpleNamespace(title=title, summary="", source_id=index, is_reprint=False, corrected=None)
        for index, title in enumerate((one, other))
    ]
    assert [str(each.quantity) for each in find_disagreements(reports)] == ([expected] if expected else [])


def test_a_disagreement_needs_credited_reports_and_ends_with_a_correction(client):
    lead, other = make_report("Acme raises $40M"), make_report("Acme raises $65M")
    funding, xpath = make_story(lead, other), "//*[@id='disagreements']//li/a/@href"
    assert parsed(client.get(funding.path)).xpath(xpath) == [lead.url, other.url]
    Story.objects.update(credits={lead.pk: {"items": [lead.pk], "voices": 1}})
    assert parsed(client.get(funding.path)).xpath(xpath) == []
    Story.objects.update(credits={})
    correct(None, make_issue([funding]).entries.get(), None, "Acme raises $45M", "", "It was $45M.")
    assert parsed(client.get(funding.path)).xpath(xpath) == []


def test_the_primary_source_is_the_makers_announcement_and_not_a_resellers(client):
    reseller = make_report("Introducing Heron 3 on Nimbus", genre=Genre.ANNOUNCEMENT, source_name="Nimbus Blog")
    maker = make_report("Introducing Heron 3", genre=Genre.ANNOUNCEMENT, source_name="Borealis News")
    launch = make_story(make_report(HEADLINE), reseller, maker)
    assert parsed(client.get(launch.path)).xpath("//ul[@class='source-cards']/li/a/@href") == [
        maker.url,
        launch.lead.url,
    ]
    assert client.get(f"/api/v1/stories/{launch.pk}").json()["primary_source"]["url"] == maker.url
    Assessment.objects.filter(item=maker).update(rejected=True)
    assert "Primary source" not in client.get(launch.path).text


def test_reports_are_grouped_by_language_and_discussion_is_sorted_by_its_counts(client):
    lead, thread = make_report(HEADLINE), make_report("Heron 3 is out", genre=Genre.THREAD, source_name="r/models")
    post = make_report("Heron 3 today", genre=Genre.POST, source_name="@borealis")
    launch = make_story(lead, make_report("白鹭 3 发布"), make_report("Heron 3 arrives"), post, thread)
    Sighting.objects.filter(item=thread).update(engagement=30, comments=1)
    Sighting.objects.create(item=lead, source=make_source(name="HN", kind="hackernews"), engagement=500, comments=210)
    page = parsed(client.get(launch.path))
    assert get_texts(page, "//*[@id='coverage']//li/a") == ["Heron 3 arrives", "白鹭 3 发布"]
    assert get_texts(page, "//*[@id='coverage']/h3") == ["In English 1", "In Chinese 1"]
    expected = ["HN 500 votes 210 comments", "r/models 30 votes 1 comment", "@borealis"]
    assert get_texts(page, "//*[@id='discussion']//li/p") == expected
    assert page.xpath("//*[@id='discussion']//@href")[1:] == [thread.url, post.url]


def test_the_page_leads_with_the_published_entry_while_its_articles_are_public(client):
    launch = make_story(make_report(HEADLINE, summary="Its own."), other := make_report("Heron 3 arrives"))
    make_issue([launch], state="draft")
    Entry.objects.update(summary="From the other report.")
    for state, is_rejected, expected in (
        ("draft", False, "Its own."),
        ("published", False, "From the other report."),
        ("published", True, "Its own."),
    ):
        Digest.objects.update(state=state)
        Assessment.objects.filter(item=other).update(rejected=is_rejected)
        assert get_texts(parsed(client.get(launch.path)), "//p[@class='summary']") == [expected]


def test_the_timeline_names_each_issue_in_the_readers_language(client):
    first = story("It begins", news_at=timezone.now() - timedelta(2))
    second = make_story(make_report("It goes on"), follows=first)
    make_issue([first], date=DAY - timedelta(2))
    for slug, name, language in (("rivals", "Rivals", "en"), ("zh", "早报", "zh")):
        make_issue([second], Edition.objects.create(slug=slug, name=name, language=language), date=DAY)
    make_issue([second], date=DAY)
    main, page = Edition.main().name, parsed(client.get(second.path))
    expected = [f"{main} · Mar 2, 2026", f"{main} · Mar 4, 2026", "Rivals · Mar 4, 2026"]
    assert get_texts(page, "//*[@id='timeline']//p/a") == expected
    assert get_texts(page, "//div[@class='story-head']//a[starts-with(@href, '/issues/')]") == expected[1:]


def test_the_mail_opens_with_its_editions_tagline_and_the_top_and_most_covered_headlines():
    edition = Edition.objects.create(slug="rivals", name="Rivals", tagline="What they did")
    issue = make_issue([story(f"Story {number}") for number in range(7)], edition)
    Entry.objects.filter(title="Story 6").update(voices=4)
    mail = html.fromstring(render_issue_email(issue_record(issue)).html)
    assert get_texts(mail, "//*[@class='tagline']") == ["What they did"]
    assert get_texts(mail, "//*[@class='contents']//li") == [f"Story {number}" for number in (0, 1, 6, 2, 3)]


def test_the_mail_says_why_an_entry_matters_outside_the_top_stories():
    issue = make_issue([story(HEADLINE)], top=0)
    Entry.objects.update(reason="Prices will fall.")
    mail = render_issue_email(issue_record(issue))
    assert "Prices will fall." in mail.html and "Prices will fall." in mail.text


def test_related_links_are_labelled_lines_in_the_issue_the_mail_and_the_story(client):
    launch = make_story(make_report(HEADLINE), make_report("Heron 3 arrives"))
    essay = make_story(make_report("Why <Heron> matters", genre=Genre.ESSAY, source_name="Notes")).lead
    issue = make_issue([launch])
    Entry.objects.update(related=[{"item": essay.pk, "title": essay.title, "url": essay.url, "source": "Notes"}])
    mail = html.fromstring(render_issue_email(issue_record(issue)).html)
    for page in (mail, parsed(client.get(issue.path))):
        assert get_texts(page, "//*[@class='related']/*") == ["Commentary Why <Heron> matters Notes"]
    assert f"http://news.example{launch.path}?edition=daily" in mail.xpath("//@href")
    assert "**Commentary** · [Why" in client.get(f"{issue.path[:-1]}.md").text
    assert parsed(client.get(launch.path)).xpath("//*[@id='further-reading']//li/a/@href") == [essay.url]
