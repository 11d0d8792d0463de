"""An account or a search on X, whose API charges for each post."""

import html
import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.utils import timezone

from aggregator import http
from aggregator.spending.errors import SpendingDenied
from aggregator.text.messages import stored_message
from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument, ParseError
from sources.adapters.json_path import load_json, text_at, value_at
from sources.adapters.json_rows import read_rows, rows_at
from sources.fetch import errors
from sources.fetch.clients import FetchPostponed, SourceClient
from sources.fetch.schedule import rate_limit_resets_at
from sources.parsing.url_utils import with_query
lazy from aggregator.spending import receipts
lazy from aggregator.spending.models import Receipt

# X's OpenAPI description has the "post" names, and its guides the "tweet" names.
MAPPING = {
    "id": "edit_history_post_ids.0|edit_history_tweet_ids.0|id",
    "link": "https://x.com/i/status/{id}",
    "text": "note_post.text|note_tweet.text|text",
    "date": "created_at",
    "points": "public_metrics.like_count",
    "comments": "public_metrics.reply_count",
}


_X_EPOCH_MS = 1_288_834_974_657


def x_post_seconds(post_id: str) -> int:
    """Return a post's creation time in Unix seconds, which is encoded in its id."""
    return ((int(post_id) >> 22) + _X_EPOCH_MS) // 1000


def read(document: FetchedDocument) -> FeedPage:
    data = load_json(document)
    rows = [] if value_at(data, "meta.result_count") == 0 else rows_at(data, "data")
    page = read_rows(rows, MAPPING, document, whole=True)
    for entry in page.entries:
        entry.text = html.unescape(entry.text)
        if entry.published is None and entry.guid.isdecimal():
            entry.published = document.date(x_post_seconds(entry.guid))
    if token := text_at(data, "meta.next_token"):
        page.next = with_query(
            document.url, **{"next_token" if "/search/" in document.url else "pagination_token": token}
        )
    return page


class XClient(SourceClient):
    """Requests only posts that have not been paid for yet. Each request has a receipt and counts against the budget."""

    uses_database = True
    PAGE = 25
    NEWS_AGE = timedelta(hours=48)
    SEARCHABLE = timedelta(days=6)  # Recent search refuses a since_id that is more than a week old.

    def first_url(self) -> str:
        if not self.source.secret:
            raise ParseError(stored_message("X needs the bearer token of your developer app as the secret header."))
        if unread := self.memo.get("unread_page"):
            return str(unread)
        url = with_query(
            self.source.url, max_results=self.PAGE, **{"tweet.fields": "created_at,public_metrics,note_tweet"}
        )
        newest, now = self.memo.get("newest"), timezone.now()
        if newest and x_post_seconds(newest) > (now - self.SEARCHABLE).timestamp():
            return with_query(url, since_id=newest)
        return with_query(url, start_time=f"{now - self.NEWS_AGE:%Y-%m-%dT%H:%M:%SZ}")

    def get(self, url: str, conditions: dict[str, str]) -> http.Response:
        receipt = self._reserve_budget(url)
        if receipt.state == receipt.State.ANSWERED:
            reply = http.Response(url, 200, {}, receipt.reply.encode())
        else:
            reply = self._send_paid_request(url, receipt)
        if reply.status == 400:  # The page's token has expired, so the next fetch starts from the cursor.
            self.memo.pop("unread_page", None)
        self._page_ids = [post_id for post in _posts(reply) if (post_id := text_at(post, "id")).isdecimal()]
        return reply

    def page_parsed(self, page: FeedPage) -> None:
        """Move the cursor only after the last page. Until then, remember the page with which to go on."""
        memo, too_old = self.memo, (timezone.now() - self.NEWS_AGE).timestamp()
        seen = [*self._page_ids, memo.pop("newest_read", ""), memo.get("newest", "")]
        newest = max(filter(None, seen), key=int, default="")
        memo.pop("unread_page", None)
        if page.next and all(x_post_seconds(post_id) > too_old for post_id in self._page_ids):
            memo.update(unread_page=page.next, newest_read=newest)
        else:
            memo["newest"] = newest

    def _reserve_budget(self, url: str) -> Receipt:
        source, now = self.source, timezone.now()
        # Unchanged until a fetch succeeds, so that after a crash the response that was paid for is reused.
        request = f"{with_query(url, start_time='')} {source.last_success_at} {now:%F}"
        subject, service = f"source {source.pk or 'preview'}", http.host_of(url)
        charge = receipts.Charge(
            "x", service, "posts", subject, receipts.X_POSTS, request, output_tokens=self.PAGE, credential=source.secret
        )
        try:
            return receipts.reserve(charge)
        except SpendingDenied as declined:
            raise FetchPostponed(declined.why, declined.until or now + timedelta(hours=1)) from None

    def _send_paid_request(self, url: str, receipt: Receipt) -> http.Response:
        try:
            reply = super().get(url, {})
        except http.HttpError as fault:
            (receipts.mark_unknown if fault.may_have_arrived else receipts.mark_failed)(receipt, fault.note)
            raise
        if reply.ok:
            receipts.mark_answered(receipt, reply.text, output_tokens=len(_posts(reply)))
        else:
            resets_at = rate_limit_resets_at(reply.headers, timezone.now())
            receipts.mark_failed(receipt, errors.describe_http_error(reply), reply.status in (401, 402), resets_at)
        return reply


def _posts(reply: http.Response) -> list[Any]:
    posts = value_at(reply.json(), "data")
    return posts if isinstance(posts, list) else []


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["search"] if "q" in query:
            words = name = query["q"]
        case [account] if re.fullmatch(r"\w{1,15}", account):
            words, name = f"from:{account} -is:retweet -is:reply", f"@{account}"
        case _:
            return None
    return SourcePreset("https://api.x.com/2/tweets/search/recent?" + urlencode({"query": words}), name)


ADAPTER = Adapter(
    kind="x",
    genre="post",
    parse=read,
    client=XClient,
    url_pattern=r"^https://api\.(x|twitter)\.com/2/",
    sites=("x.com",),
    from_site_url=from_site_url,
    needs_secret=True,
)
