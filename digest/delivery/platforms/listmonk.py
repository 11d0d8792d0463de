"""listmonk's API. A post is a campaign."""

import re
from html import escape
from typing import Any

from django.utils.translation import gettext_lazy as _

from aggregator import http
from digest.delivery.platforms.base import Platform, Post, RemotePost, Setting, encode_basic_auth
from digest.publication.issues import IssueRecord

EDITABLE_STATUSES = ("draft", "scheduled", "paused")


class Listmonk(Platform):
    settings = {
        "url": Setting(_("Site address"), _("Such as https://lists.example.org")),
        "account": Setting(_("Username"), _("An API user that may manage campaigns and media, and read the lists.")),
        "secret": Setting(_("API key"), _("The token that listmonk shows when you create the API user.")),
        "audience": Setting(
            _("Lists"), _("The numeric ID of each list to send to, such as 3, 7."), r"[0-9]+(?:[\s,，、]+[0-9]+)*"
        ),
    }

    @property
    def list_ids(self) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", self.channel.audience)]

    def build_auth_headers(self) -> dict[str, str]:
        return encode_basic_auth(self.channel.account, self.channel.secret)

    def check_connection(self) -> None:
        self.find_post_id("test")
        for list_id in self.list_ids:
            self.request("GET", f"/api/lists/{list_id}")

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        return str(self.request("POST", "/api/media", files={"file": (filename, jpeg, "image/jpeg")})["data"]["url"])

    def render_post(self, issue: IssueRecord, slug: str) -> Post:
        """A campaign has no field for the preheader, so it opens the body as hidden text."""
        post = super().render_post(issue, slug)
        return Post(post.title, "", f'<div style="display:none">{escape(post.preheader)}</div>{post.html}')

    def find_post_id(self, slug: str) -> str:
        query = {"query": slug, "no_body": "true", "per_page": "all"}
        campaigns = self.request("GET", "/api/campaigns", query)["data"]["results"]
        return next((str(campaign["id"]) for campaign in campaigns if campaign["name"] == slug), "")

    def get_post(self, post_id: str) -> RemotePost | None:
        if not (data := self.request_or_none("GET", f"/api/campaigns/{post_id}")):
            return None
        campaign = data["data"]
        content, status = Post(campaign["subject"], "", campaign["body"]), campaign["status"]
        return RemotePost(post_id, content, status != "draft", campaign, status in EDITABLE_STATUSES)

    def is_not_found(self, response: http.Response, data: Any) -> bool:
        """listmonk answers 400 for a campaign that does not exist."""
        return response.status in (400, 404) and isinstance(data, dict)

    def create_draft(self, slug: str, post: Post) -> str:
        body = {"name": slug, "subject": post.title, "body": post.html, "lists": self.list_ids}
        body |= {"type": "regular", "content_type": "richtext"}
        return str(self.request("POST", "/api/campaigns", json=body)["data"]["id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        # Omitted fields keep their values, except these two.
        ids = {name: [each["id"] for each in remote.data.get(name) or () if each["id"]] for name in ("lists", "media")}
        self.request("PUT", f"/api/campaigns/{remote.id}", json={"subject": post.title, "body": post.html, **ids})

    def publish_post(self, remote: RemotePost) -> None:
        self.request("PUT", f"/api/campaigns/{remote.id}/status", json={"status": "running"})

    def build_editor_url(self, post_id: str) -> str:
        return f"{self.base_url}/admin/campaigns/{post_id}"
