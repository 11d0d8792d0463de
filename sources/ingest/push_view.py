"""The endpoint where external scripts push entries. Pushing the same entry again changes nothing."""

import hashlib
import json
import secrets
from datetime import timedelta
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, JsonResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.jobs.sweeps import wake
from aggregator.ratelimit import within_rate_limit
from aggregator.text.messages import render_message
from sources.adapters import push as push_adapter
from sources.adapters.base import FeedEntry, FetchedDocument, ParseError, refuse_too_many
from sources.adapters.json_path import text_at
from sources.ingest.parse import prepare_entries
from sources.models import FetchRun, Source
from sources.parsing.url_utils import clean_url
lazy from sources.adapters.json_rows import read_row
lazy from sources.fetch.fetcher import FetchResult
lazy from sources.fetch.results import CompletedFetch, save_results

PUSHES_PER_MINUTE = 120
MAPPING = {name: name for name in ("id", "title", "text", "html", "author", "image", "points", "comments")} | {
    "link": "url",
    "date": "published_at",
}


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def new_token(source: Source) -> str:
    """Create a token and set its hash on the source, without saving. The token itself is never stored."""
    token = secrets.token_urlsafe(32)
    source.token_digest = hash_token(token)
    return token


@csrf_exempt
@require_POST
def push(request: HttpRequest) -> JsonResponse:
    token = request.headers.get("Authorization", "").partition(" ")[2].strip()
    source = Source.objects.filter(kind=push_adapter.ADAPTER.kind, enabled=True, token_digest=hash_token(token)).first()
    if source is None:
        return _refuse(
            401,
            _("Send an enabled push source's token as Authorization: Bearer TOKEN."),
            {"WWW-Authenticate": "Bearer"},
        )
    if paused(Switch.COLLECTION):
        return _refuse(503, render_message(PAUSE_MESSAGES[Switch.COLLECTION]), {"Retry-After": "600"})
    if not within_rate_limit("push", str(source.pk), PUSHES_PER_MINUTE, timedelta(minutes=1)):
        return _refuse(429, _("Too many pushes. Send several articles in one."), {"Retry-After": "60"})
    try:
        rows = _rows(json.loads(request.body))
    except RequestDataTooBig:
        return _refuse(413, _("The request is larger than 5 MB. Send it in parts."))
    except ParseError as fault:
        return _refuse(413, render_message(fault.note))
    except ValueError, RecursionError:
        return _refuse(400, _("Send JSON: one article, or an object whose “items” is a list of articles."))
    outcome = FetchResult(timezone.now())
    entries, rejected = _entries(rows, FetchedDocument(b"", "", outcome.at, source.time_zone))
    if rejected and not entries:
        return JsonResponse({"new": 0, "updated": 0, "rejected": rejected}, status=400)
    outcome.records = prepare_entries(entries, source.pk, keep_html=source.permits_full_text)
    (run,) = save_results([CompletedFetch(source, FetchRun.Cause.PUSH, outcome)])
    if not run["ok"]:
        return _refuse(500, render_message(run["error"]))
    wake("read")
    return JsonResponse({"new": run["new"], "updated": run["updated"], "rejected": rejected})


def _refuse(status: int, error: str, headers: dict[str, str] | None = None) -> JsonResponse:
    return JsonResponse({"error": error}, status=status, headers=headers)


def _rows(data: Any) -> list[Any]:
    rows = data.get("items", [data]) if isinstance(data, dict) else data
    if not isinstance(rows, list):
        raise ValueError(rows)
    refuse_too_many(rows)
    return rows


def _entries(rows: list[Any], document: FetchedDocument) -> tuple[list[FeedEntry], list[dict[str, object]]]:
    entries, rejected = [], []
    for index, row in enumerate(rows):
        entry = read_row(row, MAPPING, document)
        if text_at(row, "url") and not clean_url(text_at(row, "url")):
            rejected.append({"index": index, "error": _("Its url is not a web address.")})
        elif not (entry.url or entry.title):
            rejected.append({"index": index, "error": _("An article needs a url or a title.")})
        elif text_at(row, "published_at") and not entry.published:
            rejected.append({"index": index, "error": _("Its published_at is not a date.")})
        else:
            entries.append(entry)
    return entries, rejected
