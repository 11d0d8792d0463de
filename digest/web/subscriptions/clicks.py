"""The /go/ addresses in mail, which count a click and redirect. They never wait for the database."""

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from aggregator.ratelimit import client_ip
from digest.delivery import clicks
from digest.delivery.mail.links import CountedLink
from digest.delivery.signed_links import LinkSigner


@require_safe
@never_cache
def follow_link(request: HttpRequest, token: str) -> HttpResponse:
    signer = LinkSigner(cache.get_or_set("link-key", lambda: LinkSigner().key, None) or "")
    if not (link := CountedLink.from_token(token, signer)):
        return HttpResponseNotFound(_("This link does not work"), "text/plain; charset=utf-8")
    client = f"{client_ip(request)} {request.headers.get('User-Agent')}"
    clicks.COUNTER.count(link, client, clicks.looks_automatic(request.method or "", request.headers))
    return HttpResponseRedirect(link.destination, headers={"X-Robots-Tag": "noindex"})
