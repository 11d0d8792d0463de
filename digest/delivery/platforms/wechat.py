"""The draft box of a WeChat official account (公众号)."""

from collections.abc import Mapping
from datetime import date
from functools import cached_property
from io import BytesIO
from itertools import count
from typing import Any

from django.utils.translation import gettext_lazy as _
lazy from PIL import Image, ImageDraw

from aggregator import http
from digest.delivery.formatting import truncate
from digest.delivery.mail.subject import default_preheader, default_subject
from digest.delivery.platforms.base import RELAY_URL, Json, Platform, Post, RemotePost, Setting
from digest.delivery.platforms.wechat_html import render_within_limit
from digest.delivery.results import SendResult, SendStatus
from digest.delivery.signed_links import site_url
from digest.models import Publication
from digest.publication.colours import LIGHT_BACKGROUND, readable_colour
from digest.publication.images import stored_jpeg
from digest.publication.issues import IssueRecord

MAX_TITLE_LENGTH, MAX_DIGEST_LENGTH, MAX_CONTENT_LENGTH = 32, 120, 19_999
MAX_IMAGE_BYTES = 1_000_000
PAGE_SIZE = 20
COVER_SIZE = (900, 383)
INVALID_MEDIA_ID = 40007
# Busy, an expired token, and the daily and per-minute quotas.
RETRYABLE_ERRORS = (-1, 42001, 45009, 45011)
# What the account's editor may have set, which an update would otherwise clear.
PRESERVED_FIELDS = ("author", "need_open_comment", "only_fans_can_comment")


class WeChat(Platform):
    default_url = "https://api.weixin.qq.com"
    can_publish = False
    settings = {
        "account": Setting("AppID", _("From the account's developer settings. It begins with wx."), r"wx\w+"),
        "secret": Setting("AppSecret", _("Add this server's public IP address to the account's IP allowlist too.")),
        "url": RELAY_URL,
    }

    def build_auth_headers(self) -> dict[str, str]:
        return {}

    @cached_property
    def access_token(self) -> str:
        """Unlike /cgi-bin/token, this endpoint does not invalidate the tokens of the account's other tools."""
        body = {"grant_type": "client_credential", "appid": self.channel.account, "secret": self.channel.secret}
        return str(self.request("POST", "/cgi-bin/stable_token", json=body)["access_token"])

    def _call_api(self, path: str, body: Json) -> Any:
        return self.request("POST", f"/cgi-bin/{path}", {"access_token": self.access_token}, json=body)

    def _upload_file(self, path: str, filename: str, jpeg: bytes, **query: str) -> Any:
        files = {"media": (filename, jpeg, "image/jpeg")}
        return self.request("POST", f"/cgi-bin/{path}", {"access_token": self.access_token, **query}, files=files)

    def classify_response(self, response: http.Response, data: Any) -> SendResult | None:
        """Errors come with status 200."""
        if isinstance(data, Mapping) and (code := data.get("errcode")):
            return SendResult(SendStatus.DEFERRED if code in RETRYABLE_ERRORS else SendStatus.FAILED)
        return super().classify_response(response, data)

    def is_not_found(self, response: http.Response, data: Any) -> bool:
        return isinstance(data, Mapping) and data.get("errcode") == INVALID_MEDIA_ID

    def check_connection(self) -> None:
        self._call_api("draft/batchget", {"offset": 0, "count": 1, "no_content": 1})

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        while len(jpeg) >= MAX_IMAGE_BYTES:
            jpeg = _encode_jpeg(Image.open(BytesIO(jpeg)).reduce(2))
        return str(self._upload_file("media/uploadimg", filename, jpeg)["url"])

    def render_post(self, issue: IssueRecord, slug: str) -> Post:
        """A draft must have a cover. It is the issue's first image, or else its date."""
        key = next((block.image.key for block in issue.blocks if block.image), "")

        def upload_cover() -> str:
            jpeg = stored_jpeg(key) if key else _render_cover(issue.date)
            return str(self._upload_file("material/add_material", f"{slug}.jpg", jpeg, type="image")["media_id"])

        return Post(
            truncate(issue.subject or default_subject(issue), MAX_TITLE_LENGTH),
            truncate(issue.preheader or default_preheader(issue), MAX_DIGEST_LENGTH),
            render_within_limit(issue, self.get_image_url, MAX_CONTENT_LENGTH),
            self.upload_once(f"cover {key}", upload_cover),
            # A draft has no slug, so this link identifies it.
            site_url(f"{issue.path}?post={slug}"),
        )

    def find_post_id(self, slug: str) -> str:
        for offset in count(0, PAGE_SIZE):
            page = self._call_api("draft/batchget", {"offset": offset, "count": PAGE_SIZE, "no_content": 1})
            for draft in page.get("item", ()):
                if any(slug in article.get("content_source_url", "") for article in draft["content"]["news_item"]):
                    return str(draft["media_id"])
            if offset + PAGE_SIZE >= page["total_count"]:
                break
        return ""

    def get_post(self, post_id: str) -> RemotePost | None:
        """Publishing a draft removes it from the draft box."""
        query = {"access_token": self.access_token}
        if not (draft := self.request_or_none("POST", "/cgi-bin/draft/get", query, {"media_id": post_id})):
            return None
        article = draft["news_item"][0]
        content = Post(article["title"], article["digest"], article["content"], article["thumb_media_id"])
        return RemotePost(post_id, content, False, article)

    def create_draft(self, slug: str, post: Post) -> str:
        return str(self._call_api("draft/add", {"articles": [_build_fields(post)]})["media_id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        article = {name: remote.data[name] for name in PRESERVED_FIELDS if name in remote.data} | _build_fields(post)
        self._call_api("draft/update", {"media_id": remote.id, "index": 0, "articles": article})

    def build_editor_url(self, post_id: str) -> str:
        """A draft's own URL needs a session token."""
        return "https://mp.weixin.qq.com/"


def _build_fields(post: Post) -> Json:
    return {
        "title": post.title,
        "digest": post.preheader,
        "content": post.html,
        "thumb_media_id": post.cover_id,
        "content_source_url": post.source_url,
    }


def _encode_jpeg(image: Image.Image) -> bytes:
    image.save(buffer := BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def _render_cover(day: date) -> bytes:
    """The date fits the central square, which WeChat crops for shared links."""
    image = Image.new("RGB", COVER_SIZE, readable_colour(Publication.current().accent, LIGHT_BACKGROUND))
    center = (image.width / 2, image.height / 2)
    ImageDraw.Draw(image).text(center, f"{day:%m.%d}", "white", anchor="mm", font_size=120)
    return _encode_jpeg(image)
