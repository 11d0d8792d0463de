import pytest

from sources.adapters.base import FetchedDocument
from sources.fulltext import extract
from sources.models import Item, Rule, Source, Stage
from sources.parsing.url_utils import hash_of
from sources.search import search
from sources.tasks import read_waiting, requeue_postponed_pages
from tests.support.collection import NOW, STORY, ago, html, ingest_entries
from tests.support.web import FakeResponse

PAGE = html(f"<nav><a href=/>Home</a></nav><article><h1>Ferry</h1><p>{STORY}</p></article><footer>© Outlet</footer>")


def offer(source, web, page=PAGE, path="/a", **fields):
    ingest_entries(source, {"title": "Ferry", "link": web.put(path, page), "description": "Read on."} | fields)


def read():
    while read_waiting(10):
        pass
    assert set(Item.objects.values_list("stage", flat=True)) == {Stage.READ}
    return Item.objects.latest("id")


def test_a_teaser_gets_its_article_even_one_of_two_sentences(source, web):
    offer(source, web)
    item = read()
    assert (item.body.text, item.is_teaser, item.text_length) == (STORY, False, len(STORY))
    assert search("harbour authority") == [item.pk]


def test_the_next_teaser_does_not_replace_the_article(source, web):
    offer(source, web)
    read()
    offer(source, web, description="Read on. 3 comments.")
    assert read().body.text == STORY
    assert [visit.path for visit in web.visits] == ["/robots.txt", "/a"]


@pytest.mark.parametrize(
    ("source_fields", "entry_fields"),
    [
        ({"full_text": "never"}, {}),
        ({"is_sample": True}, {}),
        ({}, {"pubDate": ago(days=9)}),
        ({}, {"description": STORY * 6}),
        ({}, {"title": "Blocked ferry"}),
    ],
)
def test_no_page_is_asked_for_without_need(source, web, source_fields, entry_fields):
    Rule.objects.create(name="No", keywords="blocked")
    Source.objects.update(**source_fields)
    offer(source, web, **entry_fields)
    read()
    assert web.visits == []


@pytest.mark.parametrize("robots", [FakeResponse("User-agent: Copydesk\nDisallow: /a"), FakeResponse(status=500)])
def test_robots_txt_is_obeyed_after_a_redirect_too(source, web, other_web, robots):
    other_web.put("/robots.txt", robots)
    offer(source, other_web)
    offer(source, web, FakeResponse(status=302, headers={"Location": other_web.url("/a")}))
    assert (read().body.text, {visit.path for visit in other_web.visits}) == ("Read on.", {"/robots.txt"})


@pytest.mark.parametrize(
    "page",
    [
        html("<p>You need to enable JavaScript to run this app. Reload the page when you have.</p>"),
        html("<p>We and our partners use cookies to improve this site. By going on you agree to that use.</p>"),
        html("<p>Sorry, you have been blocked. This site uses a security service to protect itself.</p>"),
        html("<p>当前环境异常，完成验证后即可继续访问。请稍后再试，感谢您的理解与支持。</p>"),
        html("<div id=app></div><div>About us Careers Press Contact Terms of service Privacy notice Help centre</div>"),
        FakeResponse(PAGE.body, 404, "text/html"),
        FakeResponse(PAGE.body, type="application/pdf"),
        FakeResponse(status=0),
        FakeResponse(status=302, headers={"Location": "/"}),
        FakeResponse(status=302, headers={"Location": "/join"}),
    ],
)
def test_what_stands_in_an_articles_place_never_becomes_its_text(source, web, page):
    web.put("/", PAGE)
    web.put("/join", html("<p>Good reporting needs readers like you. Become a member today and support our work.</p>"))
    offer(source, web, page)
    item = read()
    assert (item.body.text, item.is_teaser) == ("Read on.", True)


def test_an_article_may_speak_of_cookies_and_javascript():
    assert extract.is_article("Many sites ask readers to accept cookies. " + STORY * 3, "Regulator fines cookie walls")
    assert extract.is_article("The tool requires JavaScript. " + STORY * 12, "A new tool")
    assert extract.is_article("港务局周一批准新建第二座渡轮码头。工程将于明年春季开工。")


@pytest.mark.parametrize(
    ("text", "teaser"),
    [
        ("", True),
        (STORY, True),
        (STORY * 6, False),
        (STORY * 6 + " […]", True),
        ("渡轮码头获批。" * 60, False),
        ("渡轮码头获批。" * 60 + "阅读全文", True),
    ],
    ids=range(6),
)
def test_what_counts_as_a_teaser(text, teaser):
    assert extract.is_teaser(text, whole=False) is teaser


def test_a_redirectors_destination_becomes_the_address(source, web):
    offer(source, web, FakeResponse(status=301, headers={"Location": web.put("/real?utm_source=x", PAGE)}), "/short")
    assert read().url == web.url("/real")
    offer(source, web, path="/real")
    assert Item.objects.count() == 1


def test_a_host_that_says_slow_down_is_asked_again_only_after_its_wait(source, web):
    for number in range(3):
        offer(source, web, FakeResponse(status=429, headers={"Retry-After": 600}), f"/{number}")
    assert read().body.text == "Read on."
    offer(source, web, path="/3")
    requeue_postponed_pages()
    read()
    assert len(web.visits) == 2
    assert Item.objects.filter(page_retry_at__range=(ago(minutes=-9), ago(minutes=-11))).count() == 4
    for number in range(3):
        web.put(f"/{number}", PAGE)
    Item.objects.update(page_retry_at=ago(seconds=1))
    requeue_postponed_pages()
    read()
    assert set(Item.objects.values_list("body__text", "page_retry_at")) == {(STORY, None)}


def test_a_short_wait_is_kept_within_the_batch(source, web):
    replies = [FakeResponse(status=429, headers={"Retry-After": 0}), PAGE]
    offer(source, web, lambda visit: replies.pop(0))
    assert read().body.text == STORY


def test_a_page_is_given_up_after_half_a_day(source, web):
    offer(source, web, FakeResponse(status=503))
    Item.objects.update(first_seen_at=ago(hours=12))
    item = read()
    assert (item.page_retry_at, item.page_due) == (None, False)


HEADLINE, TEASER = "Harbour approves second ferry terminal", STORY.partition(" Work")[0]
OFFER = "<p>Unlimited digital access costs $4 a week for your first year, and renews at the standard rate after it.</p>"


@pytest.mark.parametrize("teaser", [TEASER, "Read on."])
@pytest.mark.parametrize(
    "body",
    [
        OFFER * 2 + "<p>The evening briefing and the whole archive are included on any device.</p>",
        f"<h1>{HEADLINE}</h1><p>To read “{HEADLINE}”, choose a plan.</p>{OFFER}",
        "<p>Our publisher has chosen not to serve visitors from Europe while it reviews recent law. We are sorry.</p>",
        "<p>本文为付费内容，开通会员即可畅读全站深度报道。首月仅需九元，到期自动续费，可随时取消。</p>" * 4,
    ],
    ids=range(4),
)
def test_a_page_about_something_else_leaves_the_teaser(source, web, teaser, body):
    offer(source, web, html(f"<main>{body}</main>", f"<title>{HEADLINE}</title>"), title=HEADLINE, description=teaser)
    assert read().body.text == teaser


def test_the_offer_after_a_paywalled_opening_is_dropped(source, web):
    offer(source, web, html(f"<article><p>{STORY}</p>{OFFER}</article>"), title=HEADLINE, description=TEASER)
    assert read().body.text == STORY


def test_a_playful_headline_is_matched_by_its_teaser(source, web):
    offer(source, web, html(f"<article><p>{STORY}</p></article>"), title="All aboard, at last", description=TEASER)
    assert read().body.text == STORY


def test_a_standfirst_and_later_parts_belong_to_the_article():
    standfirst = "After two years of hearings, the harbour is to have a second ferry terminal by the following winter."
    lines = [f"In round {number}: {STORY}" for number in range(9)]
    parts = "<aside>Advertisement</aside>".join(
        f"<section><div class=article__body><p>{'</p><p>'.join(some)}</p></div></section>"
        for some in (lines[:7], lines[7:])
    )
    page = html(
        f"<header><h2>{standfirst}</h2></header>{parts}"
        "<h1>Next</h1><section><div class=article__body><p>Other news.</p>",
        f'<meta name=description content="{standfirst}">',
    )
    text = extract.extract_article(FetchedDocument(page.body.encode(), "http://outlet.example/a", NOW)).text
    assert text.split("\n") == [standfirst, *lines]


NEWS = {
    "Ferry terminal approved": "The harbour will have a second terminal.",
    "Library opens late": "Reading rooms stay open until midnight.",
    "新桥下月通车": "大桥全长三公里，历时四年建成。",
    "Council raises parking fees": "An hour will cost twice as much.",
}
PLUG = "The Courier has been the independent voice of the coast since 1921."


def texts_after(source, news):
    for title, text in news.items():
        ingest_entries(source, {"title": title, "link": f"http://outlet.example/{title}", "description": text})
    read()
    return [Item.objects.get(title=title).body.text for title in news]


def test_a_sentence_that_a_site_repeats_is_removed_and_remembered(source):
    Source.objects.update(full_text="never")
    *first, last = [(title, f"{PLUG} {text}") for title, text in NEWS.items()]
    assert texts_after(source, dict(first)) + texts_after(source, dict([last])) == list(NEWS.values())
    assert search("independent voice") == [] and Item.objects.latest("id").lead == NEWS[last[0]]


def test_a_page_that_is_all_boilerplate_leaves_the_teaser(source, web):
    notice = "Ferry times, library hours and parking rules are all in the Courier's app for the whole coast."
    teasers = {f"{word} {place} plan vote": f"Vote {word}." for word, place in [("Ferry", "pier"), ("Library", "roof")]}
    Source.objects.update(boilerplate=[hash_of("127.0.0.1", notice)])
    for title, teaser in teasers.items():
        page = html(
            f"<article><p>{notice}</p></article>", f'<title>{title}</title><meta name=description content="{notice}">'
        )
        offer(source, web, page, f"/{len(title)}", title=title, description=teaser)
    read()
    assert dict(Item.objects.values_list("title", "body__text")) == teasers


def test_updates_of_one_story_keep_the_text_that_they_share(source):
    Source.objects.update(full_text="never")
    titles = ["Ferry terminal approved", "UPDATE 1: Ferry terminal approved", "Ferry terminal wins its approval"]
    assert texts_after(source, dict.fromkeys(titles, STORY)) == [STORY] * 3


@pytest.mark.parametrize(
    ("text", "is_news"),
    [("Tickets go on sale today and cost nine euros.", True), (STORY.replace("Monday", "Friday"), False)],
)
def test_an_address_used_again_for_a_new_text_gets_the_new_date(source, text, is_news):
    old, new, fields = ago(days=70), ago(hours=1), {"title": "Notice", "link": "http://outlet.example/notice"}
    ingest_entries(source, fields | {"description": STORY, "pubDate": old})
    ingest_entries(source, fields | {"description": text, "pubDate": new})
    item, date = Item.objects.get(), new if is_news else old
    assert (item.published_at, item.news_at, item.back_catalogue, item.body.text) == (date, date, not is_news, text)


def test_real_shells_and_block_notices_give_no_text(shared):
    pages = [*(shared / "pages").glob("shell-*"), *(shared / "pages").glob("blocked-*")]
    texts = [
        extract.extract_article(FetchedDocument(page.read_bytes(), "http://outlet.example/a", NOW)).text
        for page in pages
    ]
    assert pages and not any(texts)
