"""Ghost's Admin API."""

import time

from django.utils.translation import gettext_lazy as _
lazy import jwt

from aggregator.text.messages import stored_message
from digest.delivery.formatting import truncate
from digest.delivery.platforms.base import Json, Platform, Post, RemotePost, Setting, raise_failure

API = "/ghost/api/admin"
MAX_TITLE_LENGTH, MAX_EXCERPT_LENGTH = 255, 300
TOKEN_SECONDS = 300


class Ghost(Platform):
    settings = {
        "url": Setting(_("Site address"), _("In Ghost, add a custom integration in Settings. This is its API URL.")),
        "secret": Setting(
            _("API key"), _("The integration's Admin API key, which has a colon in it."), r"[0-9a-f]+:[0-9a-f]{64}"
        ),
        "audience": Setting(
            _("Newsletter"),
            _("Its slug, such as default-newsletter. Leave empty to publish on the site without sending e-mail."),
            r"[\w-]*",
        ),
    }

    def build_auth_headers(self) -> dict[str, str]:
        key_id, _colon, secret = self.channel.secret.partition(":")
        now = int(time.time())
        claims = {"iat": now, "exp": now + TOKEN_SECONDS, "aud": "/admin/"}
        token = jwt.encode(claims, jwt.Key.load(bytes.fromhex(secret), "HS256"), headers={"kid": key_id})
        return {"Authorization": f"Ghost {token}"}

    def check_connection(self) -> None:
        self.request("GET", f"{API}/posts/", {"limit": 1, "fields": "id"})["posts"]
        if self.channel.audience:
            query = {"filter": f"status:active+slug:'{self.channel.audience}'"}
            if not self.request("GET", f"{API}/newsletters/", query)["newsletters"]:
                raise_failure(stored_message("Ghost has no active newsletter “%(slug)s”.", slug=self.channel.audience))

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        data = self.request("POST", f"{API}/images/upload/", files={"file": (filename, jpeg, "image/jpeg")})
        return str(data["images"][0]["url"])

    def find_post_id(self, slug: str) -> str:
        data = self.request_or_none("GET", f"{API}/posts/slug/{slug}/")
        return data["posts"][0]["id"] if data else ""

    def get_post(self, post_id: str) -> RemotePost | None:
        if not (data := self.request_or_none("GET", f"{API}/posts/{post_id}/", {"formats": "html"})):
            return None
        post = data["posts"][0]
        content = Post(post["title"], post["custom_excerpt"] or "", post["html"] or "")
        return RemotePost(post_id, content, post["status"] != "draft", post)

    def create_draft(self, slug: str, post: Post) -> str:
        body = {"posts": [_build_fields(post) | {"slug": slug, "status": "draft"}]}
        return str(self.request("POST", f"{API}/posts/", {"source": "html"}, json=body)["posts"][0]["id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        self._edit_post(remote, _build_fields(post), {"source": "html", "save_revision": "true"})

    def publish_post(self, remote: RemotePost) -> None:
        query = {"newsletter": self.channel.audience} if self.channel.audience else {}
        self._edit_post(remote, {"status": "published"}, query)

    def _edit_post(self, remote: RemotePost, fields: Json, query: Json) -> None:
        # Ghost rejects the edit if the post has changed since `updated_at`.
        body = {"posts": [fields | {"updated_at": remote.data["updated_at"]}]}
        self.request("PUT", f"{API}/posts/{remote.id}/", query, json=body)

    def build_editor_url(self, post_id: str) -> str:
        return f"{self.base_url}/ghost/#/editor/post/{post_id}"


def _build_fields(post: Post) -> Json:
    return {
        "title": truncate(post.title, MAX_TITLE_LENGTH),
        "custom_excerpt": truncate(post.preheader, MAX_EXCERPT_LENGTH),
        "html": post.html,
    }
