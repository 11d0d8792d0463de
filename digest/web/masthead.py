"""The links at the top of every reader's page, which lead to the edition that the reader is in."""

from dataclasses import dataclass, field

from django.http import HttpRequest
from django.urls import reverse

from digest.models import MAIN_EDITION
from digest.publication.editions import EditionRecord
from digest.web.decorators import is_excluded_visitor, may_sign_up
from digest.web.locale import editions_for_request, get_reader_edition


@dataclass(frozen=True)
class Masthead:
    home: str = "/"
    archive: str = "/archive/"
    feed: str = "/feeds/issues.xml"
    # Empty if this visitor cannot subscribe.
    subscribe: str = ""
    edition: EditionRecord | None = None
    # The editions to switch between, each with its link. Empty unless there are several.
    editions: list[tuple[EditionRecord, str]] = field(default_factory=list)


def masthead_for(request: HttpRequest) -> Masthead:
    if is_excluded_visitor(request):
        return Masthead()
    editions, edition = editions_for_request(request).values(), get_reader_edition(request)
    subscribe = reverse("subscribe") if may_sign_up(request) else ""
    if not edition or len(editions) == 1:
        return Masthead(subscribe=subscribe, edition=edition)
    # "/" alone redirects a reader of an edition in another language to that edition.
    links = [
        (each, f"/?edition={each.slug}" if each.slug == MAIN_EDITION and each != edition else each.path)
        for each in editions
        if each.enabled or each.slug == MAIN_EDITION or each == edition
    ]
    subscribe = subscribe and f"{subscribe}?edition={edition.slug}"
    return Masthead(
        edition.path, edition.archive_path, edition.feed_path, subscribe, edition, links if len(links) > 1 else []
    )
