"""beehiiv's API, which can create posts only on some plans."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from aggregator import http
from digest.delivery.platforms.base import RELAY_URL, Json, Platform, Post, RemotePost, Setting
from digest.delivery.results import SendResult, SendStatus
from digest.publication.images import ImageRecord


class Beehiiv(Platform):
    default_url = "https://api.beehiiv.com"
    settings = {
        "account": Setting(_("Publication ID"), _("It begins with pub_."), r"pub_[0-9a-fA-F-]+"),
        "secret": Setting(
            _("API key"),
            _("beehiiv accepts posts only on its Max and Enterprise plans. On others, copy the issue and paste it."),
            r"[!-~]+",
        ),
        "url": RELAY_URL,
    }

    @property
    def posts_path(self) -> str:
        return f"/v2/publications/{self.channel.account}/posts"

    def build_auth_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.channel.secret}"}

    def classify_response(self, response: http.Response, data: Any) -> SendResult | None:
        """A 202 means that the post is still being created, and that the request had no effect."""
        return SendResult(SendStatus.DEFERRED) if response.status == 202 else super().classify_response(response, data)

    def check_connection(self) -> None:
        self.find_post_id("test")

    def get_image_url(self, image: ImageRecord) -> str:
        """The API has no upload, so images are served by this site."""
        return image.url

    def find_post_id(self, slug: str) -> str:
        posts = self.request("GET", self.posts_path, {"slugs[]": slug, "status": "all"})["data"]
        return next((post["id"] for post in posts if post["slug"] == slug), "")

    def get_post(self, post_id: str) -> RemotePost | None:
        data = self.request_or_none("GET", f"{self.posts_path}/{post_id}", {"expand": "free_rss_content"})
        if not data or (post := data["data"])["status"] == "archived":
            return None
        html = post.get("content", {}).get("free", {}).get("rss", "")
        # The subject line counts as part of the title once someone makes the two differ.
        title = " ".join(dict.fromkeys(filter(None, [post["title"], post["subject_line"]])))
        content = Post(title, post["preview_text"] or "", html)
        return RemotePost(post_id, content, post["status"] != "draft", post)

    def create_draft(self, slug: str, post: Post) -> str:
        # In older versions of the API, a post without a status is published at once.
        body = _build_fields(post) | {"status": "draft", "web_settings": {"slug": slug}}
        return str(self.request("POST", self.posts_path, json=body)["data"]["id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        self.request("PATCH", f"{self.posts_path}/{remote.id}", json=_build_fields(post))

    def publish_post(self, remote: RemotePost) -> None:
        self.request("PATCH", f"{self.posts_path}/{remote.id}", json={"status": "confirmed"})

    def build_editor_url(self, post_id: str) -> str:
        return f"https://app.beehiiv.com/posts/{post_id.removeprefix('post_')}/edit"


def _build_fields(post: Post) -> Json:
    envelope = {"email_subject_line": post.title, "email_preview_text": post.preheader}
    return {"title": post.title, "body_content": post.html, "email_settings": envelope}
