"""Fake publishing platforms. Each enforces the authentication, defaults and limits that the real API documents."""

import base64
import email
import json
import re
from urllib.parse import parse_qs, urlsplit

import jwt
import lxml.html

from digest.models import Channel, Edition
from tests.support.channels import answer
from tests.support.web import FakeResponse, FakeWebServer

SECRET = "a1b2c3:" + "0f" * 32


class FakePlatform(FakeWebServer):
    """`posts` maps an id to its "title", "preheader", "html", "slug" and "status", which is "draft" or "published".

    `intercept(request, handle)` may replace any response. It calls `handle()` to let the request take effect.
    """

    fields = {}
    # Pairs of a regular expression for "METHOD path" and a method's name.
    routes = ()

    def __init__(self):
        super().__init__()
        self.posts, self.uploads, self.created_count, self.published_count = {}, [], 0, 0
        self.intercept = lambda request, handle: handle()

    def create_channel(self, **fields):
        defaults = {"name": self.service, "url": self.url(), "secret": SECRET, "edition": Edition.main()}
        self.channel = Channel.objects.create(service=self.service, **defaults | self.fields | fields)
        return self.channel

    @property
    def service(self):
        return type(self).__name__.removeprefix("Fake").lower()

    @property
    def post(self):
        [post] = self.posts.values()
        return post

    def reply_to(self, visit):
        self.visits.append(visit)
        return self.intercept(visit, lambda: self.route_request(visit))

    def route_request(self, request):
        self.request, parts = request, urlsplit(request.path)
        self.query = {name: values[-1] for name, values in parse_qs(parts.query).items()}
        self.body = json.loads(request.body) if "json" in request.headers.get("Content-Type", "") else {}
        if refusal := self.authenticate(request.headers.get("Authorization", "")):
            return refusal
        for pattern, name in self.routes:
            if match := re.fullmatch(pattern, f"{request.method} {self.query.get('rest_route', parts.path)}"):
                if match.groups() and match[1] not in self.posts:
                    return self.build_not_found()
                result = getattr(self, name)(*match.groups())
                return result if isinstance(result, FakeResponse) else answer(result)
        return FakeResponse("<h1>Not found</h1>", 404, "text/html")

    def require_header(self, actual, expected):
        return None if actual == expected else answer({"message": f"Bad credentials: {actual}"}, 401)

    def require_basic_auth(self, header):
        return self.require_header(header, "Basic " + base64.b64encode(f"ada:{SECRET}".encode()).decode())

    def build_not_found(self):
        return answer({"code": "rest_post_invalid_id"}, 404)

    def store_upload(self, field_name):
        header = f"Content-Type: {self.request.headers['Content-Type']}\r\n\r\n".encode()
        [part] = email.message_from_bytes(header + self.request.body).get_payload()
        assert part.get_param("name", header="Content-Disposition") == field_name
        assert part.get_filename().endswith(".jpg") and part.get_payload(decode=True).startswith(b"\xff\xd8")
        self.uploads.append(part.get_payload(decode=True))
        return f"https://cdn.example/{len(self.uploads)}.jpg"

    def store_post(self, post_id=None, **fields):
        if post_id is None:
            self.created_count += 1
            post_id = str(self.created_count)
            self.posts[post_id] = {"id": post_id, "preheader": ""}
        self.posts[post_id] |= {name: value for name, value in fields.items() if value is not None}
        self.published_count += fields.get("status") == "published"
        return self.posts[post_id]

    def find_by_slug(self, slug):
        return [post for post in self.posts.values() if post["slug"] == slug]


class FakeGhost(FakePlatform):
    fields = {"audience": "weekly"}
    routes = (
        (r"POST /ghost/api/admin/images/upload/", "upload_image"),
        (r"GET /ghost/api/admin/newsletters/", "list_newsletters"),
        (r"GET /ghost/api/admin/posts/(?:slug/.+/)?", "list_posts"),
        (r"GET /ghost/api/admin/posts/(\d+)/", "get_post"),
        (r"POST /ghost/api/admin/posts/", "save_post"),
        (r"PUT /ghost/api/admin/posts/(\d+)/", "save_post"),
    )

    def authenticate(self, header):
        token, (key_id, key) = header.removeprefix("Ghost "), SECRET.split(":")
        try:
            claims = jwt.decode(token, jwt.Key.load(bytes.fromhex(key), "HS256"), ["HS256"], audience="/admin/")
        except jwt.InvalidTokenError:
            return answer({"errors": [{"message": "Invalid token"}]}, 401)
        assert jwt.get_unverified_header(token)["kid"] == key_id and claims["exp"] - claims["iat"] <= 300
        return None

    def upload_image(self):
        return {"images": [{"url": self.store_upload("file")}]}

    def list_newsletters(self):
        return {"newsletters": [{"slug": "weekly"}] * ("'weekly'" in self.query["filter"])}

    def list_posts(self):
        slug = re.search(r"slug/(.+)/", self.request.path)
        posts = self.find_by_slug(slug[1]) if slug else []
        return self.build_not_found() if slug and not posts else {"posts": posts}

    def get_post(self, post_id):
        post = self.posts[post_id]
        return {"posts": [post | {"custom_excerpt": post["preheader"] or None, "updated_at": "then"}]}

    def save_post(self, post_id=None):
        [post] = self.body["posts"]
        assert (not post_id or post["updated_at"] == "then") and ("html" not in post or self.query["source"] == "html")
        assert (post.get("status") == "published") == ("newsletter" in self.query)
        fields = {name: post.get(name) for name in ("title", "html", "slug", "status")}
        return {"posts": [self.store_post(post_id, preheader=post.get("custom_excerpt"), **fields)]}


class FakeWordPress(FakePlatform):
    fields = {"account": "ada"}
    routes = (
        (r"GET /wp/v2/users/me", "get_user"),
        (r"POST /wp/v2/media", "upload_image"),
        (r"GET /wp/v2/posts", "list_posts"),
        (r"GET /wp/v2/posts/(\d+)", "get_post"),
        (r"POST /wp/v2/posts", "save_post"),
        (r"POST /wp/v2/posts/(\d+)", "save_post"),
    )
    authenticate = FakePlatform.require_basic_auth

    def get_user(self):
        return {"capabilities": {"publish_posts": True, "upload_files": True}}

    def upload_image(self):
        return {"source_url": self.store_upload("file")}

    def list_posts(self):
        return self.find_by_slug(self.query["slug"]) if "draft" in self.query.get("status", "") else []

    def get_post(self, post_id):
        post, names = self.posts[post_id], {"title": "title", "excerpt": "preheader", "content": "html"}
        fields = {name: {"raw": post[source]} for name, source in names.items()}
        return fields | {"id": int(post_id), "status": post["status"].removesuffix("ed")}

    def save_post(self, post_id=None):
        names = {"title": "title", "preheader": "excerpt", "html": "content", "slug": "slug"}
        status = {"draft": "draft", "publish": "published", None: None}[self.body.get("status")]
        post = self.store_post(post_id, status=status, **{name: self.body.get(key) for name, key in names.items()})
        return self.get_post(post["id"])


class FakeListmonk(FakePlatform):
    fields = {"account": "ada", "audience": "3, 7"}
    routes = (
        (r"GET /api/lists/[37]", "list_posts"),
        (r"POST /api/media", "upload_image"),
        (r"GET /api/campaigns", "list_posts"),
        (r"GET /api/campaigns/(\d+)", "get_post"),
        (r"POST /api/campaigns", "save_post"),
        (r"PUT /api/campaigns/(\d+)", "save_post"),
        (r"PUT /api/campaigns/(\d+)/status", "start_campaign"),
    )
    authenticate = FakePlatform.require_basic_auth

    def build_not_found(self):
        return answer({"message": "Campaign not found"}, 400)

    def upload_image(self):
        return {"data": {"url": self.store_upload("file")}}

    def list_posts(self):
        return {"data": {"results": [{"id": int(key), "name": post["slug"]} for key, post in self.posts.items()]}}

    def get_post(self, post_id):
        post = self.posts[post_id]
        fields = {"subject": post["title"], "body": post["html"], "lists": [{"id": 3}, {"id": 7}], "media": []}
        return {"data": fields | {"id": int(post_id), "status": "draft" if post["status"] == "draft" else "finished"}}

    def save_post(self, post_id=None):
        if post_id and self.posts[post_id]["status"] != "draft":
            return answer({"message": "Cannot update a running or a finished campaign."}, 400)
        assert self.body["lists"] == [3, 7] and (post_id or self.body["type"] == "regular")
        fields = {"title": self.body["subject"], "html": self.body["body"], "slug": self.body.get("name")}
        return self.get_post(self.store_post(post_id, status="draft", **fields)["id"])

    def start_campaign(self, post_id):
        assert self.body == {"status": "running"}
        return self.get_post(self.store_post(post_id, status="published")["id"])


class FakeButtondown(FakePlatform):
    routes = (
        (r"POST /v1/images", "upload_image"),
        (r"GET /v1/emails", "list_posts"),
        (r"GET /v1/emails/(\d+)", "get_post"),
        (r"POST /v1/emails", "save_post"),
        (r"PATCH /v1/emails/(\d+)", "save_post"),
    )

    def authenticate(self, header):
        return self.require_header(header, f"Token {SECRET}")

    def upload_image(self):
        return {"image": self.store_upload("image")}

    def list_posts(self):
        return {"results": list(map(self.get_post, self.posts))}

    def get_post(self, post_id):
        post = self.posts[post_id]
        fields = {"subject": post["title"], "description": post["preheader"], "body": post["html"]}
        return post | fields | {"status": "draft" if post["status"] == "draft" else "sent"}

    def save_post(self, post_id=None):
        status = self.body.get("status", None if post_id else "about_to_send")
        if status == "about_to_send" and not self.request.headers["X-Buttondown-Live-Dangerously"]:
            return answer({"code": "sending_requires_confirmation"}, 400)
        names = {"title": "subject", "preheader": "description", "html": "body", "slug": "slug", "metadata": "metadata"}
        fields = {name: self.body.get(key) for name, key in names.items()}
        status = {"draft": "draft", "about_to_send": "published", None: None}[status]
        return self.get_post(self.store_post(post_id, status=status, **fields)["id"])


class FakeBeehiiv(FakePlatform):
    fields = {"account": "pub_1"}
    routes = (
        (r"GET /v2/publications/pub_1/posts", "list_posts"),
        (r"GET /v2/publications/pub_1/posts/(\d+)", "get_post"),
        (r"POST /v2/publications/pub_1/posts", "save_post"),
        (r"PATCH /v2/publications/pub_1/posts/(\d+)", "save_post"),
    )

    def authenticate(self, header):
        return self.require_header(header, f"Bearer {SECRET}")

    def list_posts(self):
        return {"data": self.find_by_slug(self.query["slugs[]"])}

    def get_post(self, post_id):
        post = self.posts[post_id]
        fields = {"subject_line": post["subject_line"], "preview_text": post["preheader"]}
        if self.query.get("expand") == "free_rss_content":
            fields["content"] = {"free": {"rss": f"<div class='beehiiv'>{post['html']}</div>"}}
        return {"data": post | fields | {"status": "draft" if post["status"] == "draft" else "confirmed"}}

    def save_post(self, post_id=None):
        body, envelope = self.body, self.body.get("email_settings", {})
        assert "<style" not in body.get("body_content", "")
        post = self.store_post(
            post_id,
            title=body.get("title"),
            html=body.get("body_content"),
            subject_line=envelope.get("email_subject_line"),
            preheader=envelope.get("email_preview_text"),
            slug=body.get("web_settings", {}).get("slug"),
            status={"draft": "draft", "confirmed": "published", None: None if post_id else "published"}[
                body.get("status")
            ],
        )
        return {"data": {"id": post["id"]}}


class FakeWeChat(FakePlatform):
    fields = {"account": "wx1"}
    routes = (
        (r"POST /cgi-bin/stable_token", "issue_token"),
        (r"POST /cgi-bin/(?:media/uploadimg|material/add_material)", "upload_image"),
        (r"POST /cgi-bin/draft/batchget", "list_posts"),
        (r"POST /cgi-bin/draft/get", "get_post"),
        (r"POST /cgi-bin/draft/(?:add|update)", "save_post"),
    )

    def authenticate(self, header):
        is_login = (self.body.get("appid"), self.body.get("secret")) == ("wx1", SECRET)
        if not (is_login or self.query.get("access_token") == "temporary-token"):
            return answer({"errcode": 40125, "errmsg": f"invalid appsecret {self.body.get('secret')}"})
        return None

    def issue_token(self):
        return {"access_token": "temporary-token", "expires_in": 7200}

    def upload_image(self):
        url = self.store_upload("media")
        return {"url": url} | ({"media_id": f"cover{len(self.uploads)}"} if self.query.get("type") == "image" else {})

    def build_article(self, post):
        fields = {"title": post["title"], "digest": post["preheader"], "content_source_url": post["slug"]}
        return {
            "news_item": [
                fields | {"content": post["html"].replace(" src=", " data-src="), "thumb_media_id": post["cover"]}
            ]
        }

    def list_posts(self):
        posts = list(self.posts.values())[self.body["offset"] :][: min(self.body["count"], 20)]
        items = [{"media_id": post["id"], "content": self.build_article(post)} for post in posts]
        return {"total_count": len(self.posts), "item": items}

    def get_post(self):
        post = self.posts.get(self.body["media_id"])
        return self.build_article(post) if post else {"errcode": 40007, "errmsg": "invalid media_id"}

    def save_post(self):
        post_id = self.body.get("media_id")
        article = self.body["articles"] if post_id else self.body["articles"][0]
        if len(article["title"]) > 32 or len(article["digest"]) > 120 or len(article["content"]) >= 20_000:
            return {"errcode": 45002, "errmsg": "size out of limit"}
        # WeChat would print JSON's \u escapes literally, and removes images from other hosts.
        assert article["thumb_media_id"].startswith("cover") and b"\\u" not in self.request.body
        assert all("cdn.example" in url for url in lxml.html.fromstring(article["content"]).xpath("//img/@src"))
        fields = {"preheader": article["digest"], "html": article["content"], "slug": article["content_source_url"]}
        post = self.store_post(
            post_id, title=article["title"], cover=article["thumb_media_id"], status="draft", **fields
        )
        return {"errcode": 0} if post_id else {"media_id": post["id"]}


FAKE_PLATFORMS = {
    "ghost": FakeGhost,
    "wordpress": FakeWordPress,
    "listmonk": FakeListmonk,
    "buttondown": FakeButtondown,
    "beehiiv": FakeBeehiiv,
    "wechat": FakeWeChat,
}


def add_every_block(issue, image):
    """Give `issue` one block of each kind, a subject and a preheader."""
    issue.subject, issue.preheader = "Chips & <dips>", "三件事 to know"
    issue.introduction, issue.introduction_markdown = "Good morning", "*Good* morning"
    issue.save()
    note = "**Why:** our [analysis](https://ours.example/a)\n\n- one\n  - nested\n- two\n\n3. three\n4. four"
    sponsor = {"credit": "Acme", "title": "Anvils", "url": "https://acme.example/"}
    for section, kind, fields in [
        ("start", "heading", {"title": "Deals"}),
        ("start", "note", {"title": "Our view", "text": note}),
        ("top", "quick_link", {"title": "Own link", "url": "https://else.example/"}),
        ("middle", "sponsor", sponsor | {"text": "They *drop*. [Buy](https://acme.example/b)\n\n- Heavy\n- Cheap"}),
        ("middle", "image", {"title": "A chart", "credit": "Our desk", "image": image}),
        ("end", "sign_off", {"text": "**Thanks** for reading"}),
    ]:
        issue.blocks.create(section=section, kind=kind, **fields)
    issue.entries.filter(pk=issue.entries.last().pk).update(section="quick")
    return issue


# Text from each block of `add_every_block`, in reading order.
BLOCK_TEXTS = ["Good morning", "Deals", "Our view", "nested", "Own link", "Sponsored by Acme", "Cheap", "A chart"]
BLOCK_TEXTS += ["Quick links", "Thanks"]
