"""WordPress's REST API, with an application password. Content is sent as blocks of its editor."""

import json
import re
from dataclasses import replace
from html import escape
from typing import Any

from django.utils.translation import gettext_lazy as _

from aggregator import http
from aggregator.text.messages import stored_message
from digest.delivery.platforms.base import Json, Platform, Post, RemotePost, Setting, encode_basic_auth, raise_failure
from digest.delivery.platforms.post_html import WORD_JOINER, parse_html, serialize_html
from digest.publication.issues import IssueRecord

# The positions that start a shortcode, and a paragraph that WordPress would replace with an embed.
_EXPANDED_TEXT = re.compile(r"(?<=\[)(?=[^\s\d\]])|(?<=<p>)(?=\s*https?://)", re.IGNORECASE)


class WordPress(Platform):
    settings = {
        "url": Setting(_("Site address"), _("Such as https://blog.example.org")),
        "account": Setting(_("Username"), _("A user with the Author role or a higher one.")),
        "secret": Setting(_("Application password"), _("Create one at the foot of that user's profile in WordPress.")),
    }

    def build_auth_headers(self) -> dict[str, str]:
        return encode_basic_auth(self.channel.account, self.channel.secret)

    def check_connection(self) -> None:
        capabilities = self.request("GET", "/", _build_query("users/me"))["capabilities"]
        if not (capabilities.get("publish_posts") and capabilities.get("upload_files")):
            raise_failure(stored_message("This user may not publish posts or upload images. Give it the Author role."))

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        files = {"file": (filename, jpeg, "image/jpeg")}
        return str(self.request("POST", "/", _build_query("media"), files=files)["source_url"])

    def render_post(self, issue: IssueRecord, slug: str) -> Post:
        post = super().render_post(issue, slug)
        root = parse_html(post.html)
        # `_escape_shortcodes` would otherwise insert its character into the URL.
        root.rewrite_links(lambda url: url.replace("[", "%5B").replace("]", "%5D"))
        html = "\n\n".join(map(_convert_to_block, root))
        # The title and the excerpt are HTML too.
        title, preheader = (_escape_shortcodes(escape(text, quote=False)) for text in (post.title, post.preheader))
        return replace(post, title=title, preheader=preheader, html=_escape_shortcodes(html))

    def find_post_id(self, slug: str) -> str:
        query = _build_query("posts") | {"slug": slug, "status": "draft,pending,future,private,publish"}
        return next((str(post["id"]) for post in self.request("GET", "/", query)), "")

    def get_post(self, post_id: str) -> RemotePost | None:
        post = self.request_or_none("GET", "/", _build_query(f"posts/{post_id}"))
        if not post or post["status"] == "trash":
            return None
        content = Post(post["title"]["raw"], post["excerpt"]["raw"], post["content"]["raw"])
        return RemotePost(post_id, content, post["status"] != "draft", post)

    def is_not_found(self, response: http.Response, data: Any) -> bool:
        return super().is_not_found(response, data) and data.get("code") == "rest_post_invalid_id"

    def create_draft(self, slug: str, post: Post) -> str:
        body = _build_fields(post) | {"slug": slug, "status": "draft"}
        return str(self.request("POST", "/", _build_query("posts"), json=body)["id"])

    def update_post(self, remote: RemotePost, post: Post) -> None:
        self.request("POST", "/", _build_query(f"posts/{remote.id}"), json=_build_fields(post))

    def publish_post(self, remote: RemotePost) -> None:
        self.request("POST", "/", _build_query(f"posts/{remote.id}"), json={"status": "publish"})

    def build_editor_url(self, post_id: str) -> str:
        return f"{self.base_url}/wp-admin/post.php?post={post_id}&action=edit"


def _build_query(route: str) -> Json:
    """`rest_route` works with every permalink setting, unlike /wp-json/."""
    return {"rest_route": f"/wp/v2/{route}", "context": "edit"}


def _build_fields(post: Post) -> Json:
    return {"title": post.title, "excerpt": post.preheader, "content": post.html}


def _escape_shortcodes(html: str) -> str:
    return _EXPANDED_TEXT.sub(WORD_JOINER, html)


def _wrap_block(name: str, html: str, **attributes: object) -> str:
    opening = f"{name} {json.dumps(attributes, separators=(',', ':'))}" if attributes else name
    return f"<!-- wp:{opening} -->{html}<!-- /wp:{name} -->"


def _convert_to_block(element: Any) -> str:
    """Return `element` in the markup that the block editor saves. It reports any other markup as invalid."""
    match element.tag:
        case "h2" | "h3":
            return _wrap_block("heading", serialize_html(element), level=int(element.tag[1]))
        case "hr":
            return _wrap_block("separator", '<hr class="wp-block-separator has-alpha-channel-opacity"/>')
        case "ul" | "ol":
            start = {"start": int(element.get("start"))} if element.get("start") else {}
            opening = f'{element.tag} start="{start["start"]}"' if start else element.tag
            html = f"<{opening}>{''.join(map(_convert_to_block, element))}</{element.tag}>"
            return _wrap_block("list", html, ordered=element.tag == "ol", **start)
        case "li":
            sublists = element.xpath("ul | ol")
            for paragraph in element.findall("p"):
                paragraph.text = f" {paragraph.text or ''}"
                paragraph.drop_tag()
            for sublist in sublists:
                sublist.drop_tree()
            html = serialize_html(element).removesuffix("</li>") + "".join(map(_convert_to_block, sublists))
            return _wrap_block("list-item", f"{html}</li>")
        case "figure":
            for child in element.iter():
                child.attrib.pop("style", None)
            element.set("class", "wp-block-image")
            for caption in element.findall("figcaption"):
                caption.set("class", "wp-element-caption")
            return _wrap_block("image", serialize_html(element))
    return _wrap_block("paragraph", serialize_html(element))
