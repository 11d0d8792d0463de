"""Buttondown's API. A post is an email."""

from django.utils.translation import gettext_lazy as _

from digest.delivery.platforms.base import RELAY_URL, Json, Platform, Post, RemotePost, Setting

# Without it, Buttondown may read the body as Markdown.
HTML_MODE = "<!-- buttondown-editor-mode: fancy -->"
STATUSES = ("draft", "scheduled", "about_to_send", "in_flight", "throttled", "paused", "errored", "sent")


class Buttondown(Platform):
    default_url = "https://api.buttondown.com"
    settings = {
        "secret": Setting(_("API key"), _("From API, Keys in Buttondown. It needs write access to emails."), r"[!-~]+"),
        "url": RELAY_URL,
    }

    def build_auth_headers(self) -> dict[str, str]:
        # Buttondown refuses a key's first send without the second header.
        confirmation = {"X-Buttondown-Live-Dangerously": "true"} if self.channel.publishes else {}
        return {"Authorization": f"Token {self.channel.secret}", **confirmation}

    def check_connection(self) -> None:
        self.find_post_id("test")

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        return str(self.request("POST", "/v1/images", files={"image": (filename, jpeg, "image/jpeg")})["image"])

    def find_post_id(self, slug: str) -> str:
        """The API has no filter by slug, so search the first page of the newest emails."""
        query = {"ordering": "-creation_date", "excluded_fields": "body", "status": STATUSES}
        emails = self.request("GET", "/v1/emails", query)["results"]
        return next((email["id"] for email in emails if (email["metadata"] or {}).get("copydesk") == slug), "")

    def get_post(self, post_id: str) -> RemotePost | None:
        email = self.request_or_none("GET", f"/v1/emails/{post_id}")
        if not email or email["status"] == "deleted":
            return None
        content = Post(email["subject"], email["description"], email["body"])
        return RemotePost(post_id, content, email["status"] != "draft", email)

    def create_draft(self, slug: str, post: Post) -> str:
        # In older versions of the API, an email without a status is sent at once.
        body = _build_fields(post) | {"status": "draft", "slug": slug, "metadata": {"copydesk": slug}}
        return str(self.request("POST", "/v1/emails", json=body)["id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        self.request("PATCH", f"/v1/emails/{remote.id}", json=_build_fields(post))

    def publish_post(self, remote: RemotePost) -> None:
        self.request("PATCH", f"/v1/emails/{remote.id}", json={"status": "about_to_send"})

    def build_editor_url(self, post_id: str) -> str:
        return f"https://buttondown.com/emails/{post_id}"


def _build_fields(post: Post) -> Json:
    return {"subject": post.title, "description": post.preheader, "body": HTML_MODE + post.html}
