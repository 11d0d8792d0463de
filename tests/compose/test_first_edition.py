"""From the one-time link to the inbox, with a real `serve`, its clusters, a browser and a mail server."""

import re
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.product import until
from tests.support.smtp import MailServer
from tests.support.web import FakeResponse, rss

NEWS = {
    "/one": [
        "Quillfeather releases an AI model for laptops",
        "Brindlecore raises $640 million for AI chips",
        "Larkspindle launches an AI assistant for phones",
    ],
    "/two": [
        "Hospital group launches an AI note-taker",
        "Pinwheel released as an open-source tool for AI agents",
        "Mossgate releases an AI code reviewer for developers",
    ],
}


def feed(web, path):
    published = datetime.now(UTC) - timedelta(hours=1)
    entries = [
        {"title": title, "link": web.url(f"{path}/{n}"), "pubDate": published} for n, title in enumerate(NEWS[path])
    ]
    return web.put(path, FakeResponse(rss(entries, f"Outlet {path[1:]}")))


@pytest.mark.slow
def test_from_the_one_time_link_to_the_inbox(product, web, page):
    with MailServer() as mail:
        product.env |= {"EMAIL_URL": mail.url, "EMAIL_FROM": "desk@news.example"}
        with product.serving() as site:
            page.goto(site)
            expect(page.get_by_text("This is a sample")).to_be_visible()
            link = until(lambda: re.search(r"http\S+/setup/\S+", product.log.read_text()))[0]
            page.goto(link)
            page.get_by_label("Username").fill("me")
            page.get_by_label("Your e-mail address").fill("me@news.example")
            for field in page.locator("[type=password]").all():
                field.fill("a long phrase of words")
            page.get_by_label("The publication's name").fill("Harbour Brief")
            page.get_by_label("Feeds of your own").fill("\n".join(feed(web, path) for path in NEWS))
            page.get_by_role("button", name="Fetch and draft now").click()
            (product.folder / "readers.csv").write_text("email\nreader@example.org\n")
            product.run("subscribers", "import", product.folder / "readers.csv", "--confirmed")

            entries = page.locator("#draft .issue-row")
            expect(entries.first).to_be_visible(timeout=120_000)
            headlines = [field.input_value() for field in entries.locator("[name=headline]").all()]
            assert sorted(headlines) == sorted(NEWS["/one"] + NEWS["/two"])
            for text in ("Quillfeather", "Mossgate"):
                entries.filter(has_text=text).press("m")
            expect(entries).to_have_count(5, timeout=30_000)
            page.locator("summary", has_text="Approve").click()
            page.get_by_role("button", name="Approve and send now").click()

            until(lambda: "reader@example.org" in mail.recipients)
            text = mail.messages[mail.recipients.index("reader@example.org")].get_body(("plain",)).get_content()
            assert "Brindlecore raises $640 million for AI chips" in text and web.url("/two/2") in text
            page.goto(site)
            expect(page.get_by_text("Hospital group launches")).to_be_visible()
            expect(page.get_by_text("This is a sample")).to_have_count(0)
            assert page.goto(link).status == 404
            processes = psutil.Process(product.server.pid).children(recursive=True)
        assert mail.recipients.count("reader@example.org") == 1
    assert product.server.returncode == 0 and psutil.wait_procs(processes, 10)[1] == []
    assert "Traceback" not in product.log.read_text()
