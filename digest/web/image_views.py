"""Views for the logo, for the images in issues, and for the share images of issues and stories."""

from datetime import date

from django.http import Http404, HttpRequest, HttpResponse
from django.utils import translation
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from aggregator.text.language import locale_of
from digest.images.logo import logo_for
from digest.publication import site
from digest.publication.images import stored_jpeg
from digest.publication.stories import stories_by_id
from digest.publication.taxonomy import Taxonomy
from digest.templatetags.reader import independent_sources
from digest.web.dates import long_date, short_date
from digest.web.issues import get_issue_or_404
from digest.web.locale import site_for_request
from digest.web.theme import CACHE_FOREVER
lazy from digest.web.og_images import ShareImage, render_share_image


def logo(request: HttpRequest, place: str = "") -> HttpResponse:
    """Serve the logo, as it was uploaded or made readable for a `place`.

    It needs no login on a private site, because the login page and e-mails show it.
    """
    if not (png := site.logo()):
        raise Http404
    png = logo_for(png, place).png if place else png
    current = request.GET.get("v") == site_for_request(request).logo_version
    return HttpResponse(png, "image/png", headers={"Cache-Control": CACHE_FOREVER if current else "max-age=3600"})


def stored_image(request: HttpRequest, key: str) -> HttpResponse:
    if not (jpeg := stored_jpeg(key)):
        raise Http404
    return HttpResponse(jpeg, "image/jpeg")


def _card(request: HttpRequest, dateline: str, headline: str, foot: str, is_sample: bool) -> HttpResponse:
    ours = site_for_request(request)
    card = ShareImage(ours.name, ours.accent, dateline, headline, _("Invented sample") if is_sample else foot)
    return HttpResponse(render_share_image(card), "image/png")


def issue_image(request: HttpRequest, day: date, edition: str | None = None, key: str = "") -> HttpResponse:
    issue = get_issue_or_404(day, edition, key)
    headline, rest = issue.entries[0].title if issue.entries else issue.name, len(issue.entries[1:])
    with translation.override(locale_of(issue.language)):
        foot = (
            ngettext("and %(count)s more story", "and %(count)s more stories", rest) % {"count": rest} if rest else ""
        )
        return _card(request, long_date(issue.date), headline, foot, issue.is_sample)


def story_image(request: HttpRequest, pk: int) -> HttpResponse:
    for story in stories_by_id([pk], Taxonomy()):
        with translation.override(locale_of(story.language)):
            foot = story.lead.source + (f" · {independent_sources(story.voices)}" if story.voices > 1 else "")
            return _card(request, short_date(story.news_at), story.title, foot, story.is_sample)
    raise Http404
