"""The routes of the API. The `api` view in views.py resolves paths under /api/v1/ against them."""

import datetime as dt
from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, Literal

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import NinjaAPI, Path, Query, Schema
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, BeforeValidator, Field

from digest.publication import archive, stories
from digest.publication.changes import changes
from digest.publication.filters import all_items
from digest.publication.paging import CURSOR, PAGE_SIZE, BadQuery, CursorPage
from digest.publication.search import MAX_QUERY_LENGTH, search
from digest.publication.taxonomy import Taxonomy
from digest.web.api import queries, schemas, subscribers
from digest.web.decorators import error_response
from digest.web.locale import site_for_request

MAX_PAGE_SIZE = 100
_TEXT = r"^[^\x00]*$"
Name = Annotated[str, Field(max_length=80, pattern=_TEXT)]
# pydantic alone would also take a number for a time.
Day = Annotated[dt.date, BeforeValidator(lambda text: dt.date.fromisoformat(str(text)))]
Moment = Annotated[dt.datetime, BeforeValidator(lambda text: dt.datetime.fromisoformat(str(text).upper()))]
View = Callable[..., Any]

api = NinjaAPI(
    title="Copydesk",
    version="1",
    description="The news is read-only. A private site wants a reading token, as `Authorization: Bearer TOKEN`.",
    # The interactive pages load scripts from a third party.
    docs_url=None,
    openapi_url=None,
)
api.add_router("/subscribers", subscribers.router)


@api.exception_handler(BadQuery)
def _bad_query(request: HttpRequest, fault: BadQuery) -> HttpResponse:
    return error_response(request, fault.status, str(fault))


@api.exception_handler(AuthenticationError)
def _no_token(request: HttpRequest, fault: AuthenticationError) -> HttpResponse:
    refusal = error_response(request, 401, _("This needs an access token that may manage subscribers."))
    refusal["WWW-Authenticate"] = "Bearer"
    return refusal


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, fault: HttpError) -> HttpResponse:
    return error_response(request, fault.status_code, str(fault))


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, fault: ValidationError) -> HttpResponse:
    return error_response(request, 400, " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in fault.errors))


def get(route: str, shape: type[BaseModel]) -> Callable[[View], View]:
    """Register a GET route whose view returns a record, which is serialized with the schema `shape`."""

    def add(view: View) -> View:
        @wraps(view)
        def shaped(request: HttpRequest, **asked: Any) -> HttpResponse:
            return HttpResponse(shape.model_validate(view(request, **asked)).model_dump_json(), "application/json")

        answers = {200: shape, frozenset({400, 401, 404, 429}): schemas.Problem}
        api.get(route, response=answers, operation_id=view.__name__, by_alias=True)(shaped)
        return view

    return add


class Worded(Schema):
    lang: Literal["en", "zh"] = Field(None, description="The language to word the answer in, where there is a choice.")  # type: ignore[arg-type]


class Paged(Worded):
    cursor: str = Field("", pattern=f"^$|{CURSOR}", description="From the answer before.")
    limit: int = Field(PAGE_SIZE, ge=1, le=MAX_PAGE_SIZE)


class Filtered(Paged):
    q: str = Field("", max_length=MAX_QUERY_LENGTH, description="Words and quoted phrases, all of which must be found.")
    category: Name = Field("", description="A slug.")
    tag: Name = Field("", description="A slug.")
    source: Name = Field("", description="An id or a name.")
    language: str = Field("", max_length=8, pattern=_TEXT)
    date: Day = Field(None, description="A day in the publication's time zone.")  # type: ignore[assignment]
    hide_low: bool = False


class Since(Paged):
    since: Moment = Field(None, description="Where to start when there is no cursor.")  # type: ignore[assignment]


@get("/issues", schemas.Issues)
def list_issues(request: HttpRequest, asked: Query[Paged]) -> object:
    """Published issues of every edition, the latest first."""
    return archive.back_issues(asked.cursor, asked.limit)


@get("/issues/latest", schemas.Issue)
def latest_issue(request: HttpRequest, edition: Name = "") -> object:
    return queries.issue(None, edition)


@get("/issues/{date}", schemas.Issue)
def issue_by_date(request: HttpRequest, date: Path[Day], edition: Name = "") -> object:
    """The main edition's, unless another is named."""
    return queries.issue(date, edition)


@get("/items", schemas.Items)
def list_items(request: HttpRequest, asked: Query[Filtered]) -> object:
    """Reports, newest first. With `q`, the best match first and one report for each story.

    With several filters a page may be short or empty: go on until `next` is empty.
    """
    filters = asked.model_dump(include={"category", "tag", "source", "language", "date"})
    filters["hide_low"] = "1" if asked.hide_low else ""
    if asked.q.strip():
        return search(asked.q, filters, site_for_request(request), Taxonomy(), asked.cursor, asked.limit)
    return all_items(filters, site_for_request(request), Taxonomy(), asked.cursor, asked.limit)


@get("/selected", schemas.Stories)
def selected_stories(request: HttpRequest, asked: Query[Paged]) -> object:
    """Stories that meet the publication's standard, newest first."""
    return stories.selected(Taxonomy(), asked.cursor, asked.limit)


@get("/hot", schemas.Stories)
def hot_stories(request: HttpRequest, asked: Query[Worded]) -> object:
    """What the most independent sources are reporting now."""
    return CursorPage(stories.hot(Taxonomy()))


@get("/stories/{id}", schemas.Coverage)
def story(
    request: HttpRequest, id: Path[Annotated[int, Field(ge=1, le=queries.MAX_ID)]], asked: Query[Worded]
) -> object:
    """A story with all its coverage. For a merged story, the one that it became part of."""
    return queries.story(id)


@get("/changes", schemas.Changes)
def list_changes(request: HttpRequest, asked: Query[Since]) -> object:
    """Stories that changed, oldest change first, with withdrawals and merges. A change may be listed twice."""
    since = timezone.make_aware(asked.since, dt.UTC) if asked.since and timezone.is_naive(asked.since) else asked.since
    return changes(since, asked.cursor, asked.limit)


@cache
def _description() -> dict[str, Any]:
    return dict(api.get_openapi_schema(path_prefix="/api/v1/"))


def openapi(request: HttpRequest) -> HttpResponse:
    document: dict[str, Any] = _description() | {"servers": [{"url": settings.SITE_URL}]}
    if site_for_request(request).private:
        schemes = {
            "securitySchemes": document["components"]["securitySchemes"]
            | {"token": {"type": "http", "scheme": "bearer"}}
        }
        document = document | {"components": document["components"] | schemes, "security": [{"token": []}]}
    return JsonResponse(document)


urlpatterns = [path("openapi.json", openapi), path("", api.urls)]
