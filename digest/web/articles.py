"""The full-text page, for sources that permit it, and the image proxy that keeps readers' requests from third
parties.
"""

from io import BytesIO
from urllib.parse import urljoin

from django.core.signing import Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.crypto import constant_time_compare
from django.utils.html import format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
lazy import lxml.html
lazy import nh3
lazy from PIL import Image

from aggregator import http
from aggregator.signing_keys import stored_key
from digest.images.resize import FORMATS
from digest.publication.items import FullTextRecord, full_text
from digest.publication.querysets import safe_external_url
from digest.web.decorators import error_response
from digest.web.meta_tags import PageMeta

MAX_IMAGE_BYTES = 5_000_000
IMAGE_SECONDS = 8
_TAGS = (
    "a b blockquote br code em figcaption figure h2 hr i img li ol p pre strong sub sup table tbody td th thead tr ul"
)


def article(request: HttpRequest, pk: int) -> HttpResponse:
    if not (found := full_text(pk)):
        raise Http404
    item = found.item
    head = PageMeta(item.title, item.text_path, item.summary, indexed=False)
    context = {"head": head, "item": item, "body": _body(found), "is_sample": item.is_sample}
    return render(request, "site/article.html", context)


def _signer(pk: int) -> Signer:
    return Signer(key=stored_key("images"), salt=str(pk))


def _body(found: FullTextRecord) -> SafeString:
    if not found.html.strip():
        return format_html_join("\n", "<p>{}</p>", ([line] for line in found.text.splitlines() if line.strip()))

    item, signer = found.item, _signer(found.item.id)
    tags, attributes = {*_TAGS.split(), "h1", "h3", "h4"}, {"a": {"href"}, "img": {"src", "alt"}}
    root = lxml.html.fromstring(f"<div>{nh3.clean(found.html, tags=tags, attributes=attributes)}</div>")
    for element in list(root.iter("a", "img", "h1", "h3", "h4")):
        if element.tag.startswith("h"):
            element.tag = "h2"
        elif not (url := _external_url(element.get("href") or element.get("src"), item.url, item.is_sample)):
            element.drop_tag()
        elif element.tag == "a":
            element.set("href", url)
        else:
            proxied = f"{item.text_path}image?{urlencode({'url': url, 'signature': signer.signature(url)})}"
            element.attrib.update({"src": proxied, "alt": element.get("alt", ""), "loading": "lazy"})
    return mark_safe(str(lxml.html.tostring(root, encoding="unicode")))


def _external_url(reference: str | None, base: str, is_sample: bool) -> str:
    try:
        return safe_external_url(urljoin(base, reference), is_sample) if reference else ""
    except ValueError:
        return ""


def image(request: HttpRequest, pk: int) -> HttpResponse:
    """Proxy an image. The URL must be one that we signed for an item whose text is still public, and must return an
    image.
    """

    url = request.GET.get("url", "")
    if not (constant_time_compare(_signer(pk).signature(url), request.GET.get("signature", "")) and full_text(pk)):
        raise Http404
    try:
        reply = http.get(url, headers={"Accept": "image/*"}, max_bytes=MAX_IMAGE_BYTES, seconds=IMAGE_SECONDS)
        kind = Image.open(BytesIO(reply.body if reply.ok else b""), formats=FORMATS).get_format_mimetype()
    except http.HttpError, OSError, ValueError, Image.DecompressionBombError:
        return error_response(request, 404, _("The source did not give an image that we can show."))
    return HttpResponse(reply.body, kind, headers={"Cache-Control": "private, max-age=86400"})
