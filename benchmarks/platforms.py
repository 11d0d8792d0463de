"""Sends an issue with every kind of block to a real WordPress and a real Ghost, and counts the resulting posts.

`issue send` is killed during each write: the draft, its publication and a correction. Then Chromium opens each post.

It needs Debian's wordpress, wordpress-theme-twentytwentythree, mariadb-server, php-cli, php-mysql and php-gd, and npm's
ghost package with its dependencies. Ghost sends webmentions for a post's links, so run it without a network:

    unshare --net --map-root-user sh -c 'ip link set lo up && python benchmarks/platforms.py GHOST NODE OUTPUT'
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

import httpx2
import lxml.html
import rig
from django.core.management import call_command
from django.utils import timezone
from live_platforms.servers import Ghost, WordPress
from playwright.sync_api import sync_playwright

from aggregator.text.messages import render_message
from digest.delivery.send_test import check_platform
from digest.delivery.sending import send_issue
from digest.editorial.correct import correct, withdraw
from digest.models import Channel, Edition
from tests.support.images import stored_image
from tests.support.platforms import BLOCK_TEXTS, add_every_block
from tests.support.product import MANAGE, until
from tests.support.rows import make_assessed, make_issue, make_story
from tests.support.web import FakeResponse, FakeWebServer

HEADLINES = [
    "Norvale opens a chip plant & names its price",
    "北谷公司发布新模型并开源",
    "Why [gallery] and {{ first_name }} are <em>not</em> markup",
    "A report that turns out to be a hoax",
    "Five smaller things",
]
COUNT_INVALID_BLOCKS = """() => {
    const editor = wp.data.select('core/block-editor');
    const blocks = editor.getClientIdsWithDescendants().map(id => editor.getBlock(id));
    return `${blocks.filter(block => !block.isValid || block.name == 'core/freeform').length} of ${blocks.length}`;
}"""


class Relay(FakeWebServer):
    """Forwards requests to `server`. It kills `victim` after the next write to a post, before the response arrives."""

    def __init__(self, server):
        super().__init__()
        self.target, self.victim = server, None
        self.client = httpx2.Client(timeout=120, trust_env=False)

    def reply_to(self, visit):
        headers = {name: visit.headers[name] for name in ("Authorization", "Content-Type") if name in visit.headers}
        response = self.client.request(visit.method, self.target.url + visit.path, content=visit.body, headers=headers)
        if self.victim and visit.method != "GET" and "posts" in visit.path:
            self.victim.kill()
        return FakeResponse(response.content, response.status_code, response.headers["Content-Type"])


def send_and_crash(issue, relay):
    relay.victim = subprocess.Popen([*MANAGE, "issue", "send", "--date", str(issue.date)], stdout=subprocess.DEVNULL)
    assert relay.victim.wait() == -9, render_message(issue.deliveries.last().detail)
    relay.victim = None
    send_issue(issue)
    assert issue.deliveries.last().state == "unknown"
    # Skip the delay before the lookup.
    issue.deliveries.update(next_try_at=timezone.now())


def send_until_sent(issue):
    send_issue(issue)
    delivery = issue.deliveries.last()
    assert delivery.state == "sent", render_message(delivery.detail)
    return delivery


def run_trial(server, page, output_directory):
    name = server.settings["service"]
    Channel.objects.update(enabled=False)
    edition = Edition.main()
    edition.issues.all().delete()
    stories = [make_story(make_assessed(title, summary="What happened, in a sentence.")) for title in HEADLINES]
    issue = add_every_block(make_issue(stories), stored_image())
    issue.entries.filter(position=0).update(image=stored_image(credit="Norvale"), image_by_editor=True)
    with Relay(server) as relay:
        channel = Channel.objects.create(name=name, url=relay.url(), edition=edition, publishes=True, **server.settings)
        assert not (detail := check_platform(channel).detail), render_message(detail)
        send_and_crash(issue, relay)
        assert [post["status"] for post in server.list_posts()] == ["draft"]
        send_and_crash(issue, relay)
        editor_url = send_until_sent(issue).post["url"].replace(relay.url(), server.url)
        correct(None, issue.entries.first(), None, "Norvale opens two chip plants", "Two.", "We had counted one.")
        send_and_crash(issue, relay)
        send_until_sent(issue)
        server.log_in(page)
        page.goto(editor_url)
        (paragraph := page.get_by_text("Thanks", exact=True).first).wait_for()
        page.keyboard.press("Escape")
        if name == "wordpress":
            print(f"{name}: invalid blocks in the editor: {page.evaluate(COUNT_INVALID_BLOCKS)}")
        page.screenshot(path=output_directory / f"{name}-editor.png")
        # Saving the same text from the platform's editor must not count as an edit.
        paragraph.click()
        for key in ("x", "Backspace"):
            page.keyboard.press(key)
            page.wait_for_timeout(2000)
            with page.expect_response(lambda response: response.request.method != "GET" and "posts" in response.url):
                page.keyboard.press("Control+s")
        withdraw(None, issue.entries.get(position=3), None, "It was a hoax.")
        send_until_sent(issue)
    posts = server.list_posts()
    expected = [*BLOCK_TEXTS, "two chip plants", "We had counted one.", "It was a hoax.", "北谷公司", "<em>not</em>"]
    expected.append("smaller things\xa0·\xa0Outlet")
    missing = [text for text in expected if text not in lxml.html.fromstring(posts[0]["html"]).text_content()]
    print(f"{name}: 3 crashes; posts: {[post['status'] for post in posts]}; missing text: {missing}")
    assert len(posts) == 1 and not missing and posts[0]["html"].count(f'src="{server.url}') == 2
    if name == "ghost":
        print(f"{name}: newsletters mailed: {until(server.count_newsletters)}")
        assert server.count_newsletters() == 1
    page.goto(posts[0]["url"])
    page.screenshot(path=output_directory / f"{name}-post.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ghost_directory", type=Path)
    parser.add_argument("node", help="the path of a Node.js release that Ghost supports")
    parser.add_argument("output_directory", type=Path, help="for screenshots")
    arguments = parser.parse_args()
    # Playwright's synchronous API runs an event loop in this thread.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    call_command("migrate", verbosity=0)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 3200})
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
        with WordPress(rig.FOLDER / "wordpress") as wordpress:
            wordpress.start()
            run_trial(wordpress, page, arguments.output_directory)
        with Ghost(rig.FOLDER / "ghost") as ghost:
            ghost.start(arguments.ghost_directory, arguments.node)
            run_trial(ghost, page, arguments.output_directory)


if __name__ == "__main__":
    main()
