"""The pages about the publication itself."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from digest.publication.taxonomy import Taxonomy
from digest.web.locale import editions_for_request
from digest.web.meta_tags import PageMeta


def about(request: HttpRequest) -> HttpResponse:
    return render(request, "site/about.html", {"head": PageMeta(_("About"), request.path)})


def feeds_and_api(request: HttpRequest) -> HttpResponse:
    editions = editions_for_request(request).values()
    feeds = [
        (_("Every issue"), "issues"),
        *((each.name, f"editions/{each.slug}") for each in editions if len(editions) > 1),
        (pgettext("page", "Selected stories"), "selected"),
        (_("All articles"), "all"),
        *((top.name, f"categories/{top.slug}") for top, _parts in Taxonomy().tree()),
    ]
    context = {"head": PageMeta(_("Feeds and API"), request.path), "feeds": feeds, "address": settings.SITE_URL}
    return render(request, "site/outlets.html", context)
