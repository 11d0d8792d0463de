from datetime import date

import feedparser
import lxml.html
from django.core.management import call_command

from digest.editorial.first_editor import setup_path
from digest.models import Digest, Edition
from digest.sample.build import create_sample_once
from tests.support.rows import make_issue


def links(response, where):
    return lxml.html.fromstring(response.text).xpath(f"//{where}//a/@href")


def test_the_front_page_stays_with_the_main_edition(client, chinese):
    other = make_issue(edition=chinese, date=date(2026, 3, 5)).entries.first().title
    assert "on its way" in client.get("/").text
    main = make_issue(date=date(2026, 3, 4)).entries.first().title
    page = client.get("/").text
    assert f">{main}<" in page and f">{other}<" not in page
    assert client.get("/api/v1/issues/latest").json()["date"] == "2026-03-04"
    assert client.get("/issues/daily/").url == "/"


def test_a_main_edition_that_was_never_used_gives_way(client, chinese):
    Edition.objects.filter(slug="daily").update(enabled=False)
    assert make_issue(edition=chinese).entries.first().title in client.get("/").text


def test_an_edition_has_its_own_page_archive_and_sign_up(client, chinese):
    make_issue(date=date(2026, 2, 4))
    make_issue(edition=chinese, date=date(2026, 3, 4))
    latest = make_issue(edition=chinese, date=date(2026, 3, 5))
    page = client.get("/issues/zaobao/")
    assert (
        latest.entries.first().title in page.text and "每天五分钟" in page.text and '<html lang="zh-Hans"' in page.text
    )
    assert links(page, "nav[@class='editions']") == ["/?edition=daily", "/issues/zaobao/"]
    own = {"/issues/zaobao/", "/issues/zaobao/archive/", "/subscribe/?edition=zaobao", "/search/"}
    assert own <= set(links(page, "nav[@class='tabs']"))
    archive = client.get("/issues/zaobao/archive/")
    assert links(archive, "article") == ["/issues/zaobao/2026-03-05/", "/issues/zaobao/2026-03-04/"]
    assert client.get("/issues/zaobao/archive/2026-02/").status_code == 404


def test_page_and_feed_exist_before_the_first_issue_unless_switched_off(client, chinese):
    feed = feedparser.parse(client.get("/feeds/editions/zaobao.xml").content).feed
    assert (feed.language[:2], feed.subtitle, feed.link) == ("zh", "每天五分钟", "http://news.example/issues/zaobao/")
    assert "每天五分钟" in client.get("/issues/zaobao/").text
    Edition.objects.filter(pk=chinese.pk).update(enabled=False)
    for path in ("/issues/zaobao/", "/issues/zaobao/archive/", "/feeds/editions/zaobao.xml", "/issues/nope/"):
        assert client.get(path).status_code == 404


def test_the_static_site_has_each_edition(chinese, tmp_path):
    make_issue(edition=chinese, date=date(2026, 3, 4))
    call_command("export", "site", str(tmp_path / "site"))
    assert (tmp_path / "site/issues/zaobao/archive/2026-03/index.html").exists()
    assert 'href="issues/zaobao/index.html"' in (tmp_path / "site/index.html").read_text()


def test_the_sample_follows_the_publication_into_chinese(client, db):
    create_sample_once()
    account = {"username": "me", "email": "me@news.example"} | dict.fromkeys(
        ("password1", "password2"), "a long phrase"
    )
    publication = {"name": "早报", "language": "zh", "time_zone": "Asia/Shanghai", "send_time": "08:00"}
    assert client.post(setup_path(), account | publication).status_code == 302
    entries = Digest.objects.get(state="published").entries.all()
    native = [entry for entry in entries if entry.section != "other"]
    assert len(native) >= 18 and all(entry.language == "zh" and entry.summary for entry in native)
    assert "白鹭 3" in entries[0].title and len(entries[0].links) >= 3
    assert not any(word in entry.title for entry in entries for word in ("早鸟票", "面包房"))
    assert "白鹭 3" in client.get("/").text
