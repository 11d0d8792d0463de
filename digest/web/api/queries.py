"""Queries shared by the API and the MCP server."""

from datetime import date

from django.utils.translation import gettext as _

from digest.models import MAIN_EDITION
from digest.publication.issues import IssueRecord, latest_issue, published_issue
from digest.publication.paging import NotFound
from digest.publication.story_detail import StoryDetail, load_story_detail, merged_into, withdrawals
from digest.publication.taxonomy import Taxonomy

MAX_ID = 2**53


def issue(day: date | None, edition: str) -> IssueRecord:
    """Return the issue for a day, or the latest if no day is given."""
    if found := published_issue(edition or MAIN_EDITION, day) if day else latest_issue(edition):
        return found
    raise NotFound(_("No such issue has been published."))


def story(pk: int) -> StoryDetail:
    """Return a story's details. For a merged story, return the one that it became part of."""
    if found := load_story_detail(merged_into(pk) or pk, Taxonomy()):
        return found
    raise NotFound(_("There is no such story.") if withdrawals(pk) is None else _("This story has been withdrawn."))
