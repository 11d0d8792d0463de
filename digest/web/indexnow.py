"""Notifies search engines of new, corrected and withdrawn pages through IndexNow."""

import hashlib
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone

from aggregator import http
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.signing_keys import stored_key
from aggregator.text.messages import stored_message
from digest.models import Publication
from digest.publication.site import current_site
from digest.publication.sitemap import paths_changed_since
from digest.web.locale import site_for_request
from digest.web.meta_tags import absolute_url

ALERT = "indexnow"
MAX_URLS = 10_000


def _key() -> str:
    return hashlib.sha256(stored_key("indexnow").encode()).hexdigest()[:32]


def key_file(request: HttpRequest, key: str) -> HttpResponse:
    """Serve the key file, which search engines fetch to verify that a submission came from this site."""
    if not (site_for_request(request).index_now and key == _key()):
        raise Http404
    return HttpResponse(key, "text/plain; charset=utf-8")


def submit_changed_urls() -> None:
    """Submit the changed URLs. Those that were not accepted are sent again on the next run."""
    now, publication = timezone.now(), Publication.objects.filter(pk=1)
    if not current_site().index_now:
        publication.exclude(announced_at=None).update(announced_at=None)
        resolve_alert(ALERT)
        return
    paths = paths_changed_since(Publication.current().announced_at or now - timedelta(days=1))
    for start in range(0, len(paths), MAX_URLS):
        urls = [absolute_url(path) for path in paths[start : start + MAX_URLS]]
        notice = {"host": urlsplit(settings.SITE_URL).netloc, "key": _key(), "urlList": urls}
        try:
            reply = http.post(settings.INDEXNOW_URL, json=notice, seconds=20)
        except http.HttpError as fault:
            reason = fault.note
        else:
            if reply.ok:
                continue
            reason = stored_message(
                "IndexNow answered %(status)s. Can it reach this site's address?", status=reply.status
            )
        raise_alert(ALERT, stored_message("Search engines were not told of new pages. %(reason)s", reason=reason))
        return
    publication.update(announced_at=now)
    resolve_alert(ALERT)
