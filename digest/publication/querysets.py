"""The base querysets that define what is public. Every query in this package starts from them."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet

from digest.models import Digest, Edition, Membership, Story
from sources.models import Item

PUBLISHED = Digest.State.PUBLISHED


def items() -> QuerySet[Item]:
    """Items that are grouped, not rejected, and in a story that has not been withdrawn."""
    return Item.objects.filter(
        assessment__rejected=False, membership__isnull=False, membership__story__withdrawn_at=None
    )


def has_public_item(story: str = "pk") -> Exists:
    """A condition that matches stories with at least one item that is not rejected."""
    return Exists(Membership.objects.filter(story=OuterRef(story), item__assessment__rejected=False))


def stories() -> QuerySet[Story]:
    return Story.objects.filter(has_public_item(), withdrawn_at=None)


def is_public_issue(prefix: str = "") -> Q:
    """Match published issues of editions that are not reserved. `prefix` is the lookup path to the Digest."""
    return Q(**{f"{prefix}state": PUBLISHED, f"{prefix}edition__reserved_for": ""})


def issues(include_reserved: bool = False) -> QuerySet[Digest]:
    return Digest.objects.filter(Q(state=PUBLISHED) if include_reserved else is_public_issue())


def open_editions(tags: Iterable[str] = ()) -> QuerySet[Edition]:
    """Those that a reader with these tags can subscribe to."""
    allowed = Q(reserved_for="")
    for tag in tags:
        allowed |= Q(reserved_for__iexact=tag)
    return Edition.objects.filter(allowed, enabled=True, is_sample=False)


def safe_external_url(url: str, is_sample: bool = False) -> str:
    """Return an external URL if it is safe to link to, or "". The sample's URLs are invented, so they give ""."""
    return url if not is_sample and url[:8].lower().startswith(("http://", "https://")) else ""
