"""The API routes that add, look up and remove a subscriber. They need a token that may manage subscribers."""

import datetime as dt
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from ninja import Router, Schema
from ninja.security import HttpBearer
from pydantic import Field

from aggregator.ratelimit import client_ip
from aggregator.text.normalize import one_line
from digest.delivery import subscriber_api
from digest.delivery.addresses import clean_email_address
from digest.delivery.list_reader import Person
from digest.delivery.subscriber_fields import TAG, clean_tag
from digest.delivery.subscribers import subscriber_details
from digest.models import MAIN_EDITION, Edition, Subscriber
from digest.publication.paging import BadQuery, NotFound
from digest.publication.tokens import is_valid_token
from digest.web.api.schemas import Problem
from digest.web.decorators import error_response

Word = Annotated[str, Field(max_length=80, pattern=r"^[^\x00]*$")]
PROBLEMS = {frozenset({400, 401, 404, 409, 429}): Problem}


class SubscriberToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> bool:
        return is_valid_token(token, for_subscribers=True)


class NewSubscriber(Schema):
    email: str = Field(max_length=254)
    name: str = Field("", max_length=200)
    edition: Word = MAIN_EDITION
    ref: Word = ""
    tags: list[Word] = Field([], max_length=50)
    confirmed: bool = Field(False, description="The person has already agreed, so no confirmation is mailed.")


class SubscriberDetails(Schema):
    email: str
    name: str
    state: str
    editions: list[str]
    categories_left_out: list[str]
    paused_until: dt.datetime | None
    created_at: dt.datetime
    confirmed_at: dt.datetime | None
    ref: str
    tags: list[str]
    fields: dict[str, str]
    follows: list[str]


router = Router(auth=SubscriberToken(), tags=["subscribers"])


def _find(typed: str) -> Subscriber:
    if not (subscriber := Subscriber.objects.filter(email=clean_email_address(typed) or "").first()):
        raise NotFound(_("That address is not on the list."))
    return subscriber


@router.post("", response={frozenset({200, 202}): SubscriberDetails} | PROBLEMS, operation_id="add_subscriber")
def add(request: HttpRequest, asked: NewSubscriber) -> HttpResponse:
    """Mails a confirmation link (202). With `confirmed`, it follows an import's rules: whoever left stays out (409)."""
    if not (email := clean_email_address(asked.email)):
        raise BadQuery(_("That does not look like an e-mail address. Check it for a typing mistake."))
    if not (edition := Edition.objects.filter(slug=asked.edition, is_sample=False).first()):
        raise BadQuery(_("No edition has the short name “%(name)s”.") % {"name": asked.edition})
    tags = tuple((TAG, tag) for tag in map(clean_tag, asked.tags) if tag)
    person = Person(email, one_line(asked.name), Subscriber.State.ACTIVE, tags, one_line(asked.ref))
    if asked.confirmed and not subscriber_api.add_confirmed(person, edition):
        return error_response(request, 409, _("This person has left or bounced. Only they can subscribe again."))
    if not (asked.confirmed or subscriber_api.invite(person, edition, client_ip(request))):
        return error_response(request, 429, _("This address has had three confirmation mails today."))
    return JsonResponse(subscriber_details(_find(email)), status=200 if asked.confirmed else 202)


@router.get("/{path:email}", response={200: SubscriberDetails} | PROBLEMS, operation_id="get_subscriber")
def look_up(request: HttpRequest, email: str) -> Any:
    return JsonResponse(subscriber_details(_find(email)))


@router.delete("/{path:email}", response={204: None} | PROBLEMS, operation_id="remove_subscriber")
def remove(request: HttpRequest, email: str, erase: bool = False) -> HttpResponse:
    """Unsubscribes. With `erase`, also deletes all that is kept about the person."""
    subscriber_api.remove(_find(email), erase)
    return HttpResponse(status=204)
