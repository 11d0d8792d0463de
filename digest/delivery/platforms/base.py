"""The base class for publishing platforms, with the HTTP handling that they share."""

import base64
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn
from urllib.parse import urlencode

from django.utils.translation import gettext_lazy as _
lazy import httpx2

from aggregator import http
from aggregator.text.messages import StoredMessage, stored_message
from digest.delivery.http_results import classify_http_error, classify_status, describe_response
from digest.delivery.mail.subject import default_preheader, default_subject
from digest.delivery.platforms.post_html import escape_template_tags, parse_html, render_post_html
from digest.delivery.results import SendResult, SendStatus
from digest.models import Channel
from digest.publication.images import ImageRecord, stored_jpeg
from digest.publication.issues import IssueRecord

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Json = dict[str, Any]
TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Post:
    title: str
    preheader: str
    html: str
    # WeChat's cover image and "read the original" link.
    cover_id: str = ""
    source_url: str = ""

    def compute_hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    def compute_fingerprint(self) -> str:
        """Hash the text, link targets and image count, which a platform's own reformatting leaves unchanged."""
        root = parse_html(self.html)
        urls = {url.partition("?")[0] for url in root.xpath("//a/@href")}
        parts = [self.title, self.preheader, self.cover_id, root.text_content(), *sorted(urls)]
        text = re.sub(r"\s", "", "".join(parts)) + str(len(root.findall(".//img")))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class RemotePost:
    """A post as the platform has it. `data` is the API's own object."""

    id: str
    content: Post
    is_published: bool
    data: Json
    is_editable: bool = True


@dataclass(frozen=True)
class Setting:
    """How a platform uses one field of Channel. A value must match `pattern`, which accepts "" if it is optional."""

    label: StrOrPromise
    help_text: StrOrPromise
    pattern: str = r"\S.*"


RELAY_URL = Setting(_("API address"), _("Leave empty, unless you reach the service through your own relay."), ".*")


class PlatformError(Exception):
    def __init__(self, result: SendResult, is_not_found: bool = False) -> None:
        super().__init__(result.detail)
        self.result, self.is_not_found = result, is_not_found


def raise_failure(detail: StoredMessage) -> NoReturn:
    raise PlatformError(SendResult(SendStatus.FAILED, detail))


def encode_basic_auth(username: str, password: str) -> dict[str, str]:
    return {"Authorization": f"Basic {base64.b64encode(f'{username}:{password}'.encode()).decode()}"}


class Platform(ABC):
    """A client for one channel. Its methods raise PlatformError."""

    # By the name of a Channel field.
    settings: ClassVar[dict[str, Setting]]
    # Empty for a self-hosted platform.
    default_url = ""
    can_publish = True

    def __init__(self, channel: Channel, uploads: dict[str, str] | None = None) -> None:
        """`uploads` caches the URL or id of each uploaded image by its key, and is updated in place."""
        self.channel, self.uploads = channel, {} if uploads is None else uploads
        self.base_url = (channel.url or self.default_url).rstrip("/")

    @abstractmethod
    def build_auth_headers(self) -> dict[str, str]: ...

    @abstractmethod
    def check_connection(self) -> None:
        """Verify the credentials and the audience, without writing anything."""

    @abstractmethod
    def find_post_id(self, slug: str) -> str:
        """Return the id of the post that was created with `slug`, or "" if there is none."""

    @abstractmethod
    def get_post(self, post_id: str) -> RemotePost | None: ...

    @abstractmethod
    def create_draft(self, slug: str, post: Post) -> str:
        """Return the new post's id."""

    @abstractmethod
    def update_post(self, remote: RemotePost, post: Post) -> None: ...

    @abstractmethod
    def build_editor_url(self, post_id: str) -> str: ...

    def publish_post(self, remote: RemotePost) -> None:
        """Required if `can_publish` is true."""
        raise NotImplementedError

    def upload_image(self, filename: str, jpeg: bytes) -> str:
        """Return the image's URL. Required unless `get_image_url` is overridden."""
        raise NotImplementedError

    def get_image_url(self, image: ImageRecord) -> str:
        return self.upload_once(image.key, lambda: self.upload_image(f"{image.key}.jpg", stored_jpeg(image.key)))

    def upload_once(self, key: str, upload: Callable[[], str]) -> str:
        if key not in self.uploads:
            self.uploads[key] = upload()
        return self.uploads[key]

    def render_post(self, issue: IssueRecord, slug: str) -> Post:
        """Render `issue` in the active language, uploading its images."""
        return Post(
            escape_template_tags(issue.subject or default_subject(issue)),
            escape_template_tags(issue.preheader or default_preheader(issue)),
            render_post_html(issue, self.get_image_url),
        )

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, object] | None = None,
        *,
        json: Json | None = None,
        files: Mapping[str, tuple[str, bytes, str]] | None = None,
    ) -> Any:
        """Send one request and return its JSON response."""
        url = self.base_url + path + (f"?{urlencode(query, doseq=True)}" if query else "")
        headers, body = self.build_auth_headers(), b""
        token = headers.get("Authorization", "").partition(" ")[2] or str((query or {}).get("access_token", ""))
        if files:
            # This request only encodes the body, and is never sent.
            multipart = httpx2.Request("POST", "/", files=files)
            headers, body = headers | {"Content-Type": multipart.headers["Content-Type"]}, multipart.read()
        try:
            if method == "GET":
                response = http.get(
                    url, secret_headers=headers, seconds=TIMEOUT_SECONDS, before_redirect=_stop_redirect
                )
            else:
                response = http.post(url, method=method, json=json, body=body, headers=headers, seconds=TIMEOUT_SECONDS)
        except http.HttpError as error:
            if method == "GET":
                error.may_have_arrived = False
            raise PlatformError(classify_http_error(error)) from error
        data = response.json()
        if result := self.classify_response(response, data):
            detail = describe_response(response, result.verdict, [self.channel.secret, token])
            raise PlatformError(replace(result, detail=detail), self.is_not_found(response, data))
        return data

    def classify_response(self, response: http.Response, data: Any) -> SendResult | None:
        """Return None if `response` is a success. `data` is its parsed body."""
        if response.ok and isinstance(data, dict | list):
            return None
        reply = classify_status(response)
        return SendResult(reply.verdict, wait=reply.throttled or 0)

    def is_not_found(self, response: http.Response, data: Any) -> bool:
        """Whether the API says that the object does not exist. A 404 in HTML comes from a wrong base URL."""
        return response.status == 404 and isinstance(data, dict)

    def request_or_none(self, method: str, path: str, query: Json | None = None, json: Json | None = None) -> Any:
        """Like `request`, but return None for an object that does not exist."""
        try:
            return self.request(method, path, query, json=json)
        except PlatformError as error:
            if error.is_not_found:
                return None
            raise


def _stop_redirect(url: str) -> NoReturn:
    """Writes never follow a redirect, so a read that did would pass the test and hide the wrong base URL."""
    target = "/".join(url.partition("?")[0].split("/")[:3])
    raise_failure(stored_message("The address redirects to %(url)s. Enter the site's final address.", url=target))
