"""The links by subject that an issue's readers may be sent."""

from digest.models import Digest, PersonalLink
from digest.publication import querysets


def personal_links(digest: Digest) -> list[PersonalLink]:
    """Without those that an editor has struck out, rejected, withdrawn or put into the issue itself."""
    links = digest.personal_links.filter(item__in=querysets.items().filter(pk__in=digest.personal_links.values("item")))
    links = links.exclude(item__membership__story__members__item__in=digest.exclusions.values("item"))
    return list(links.exclude(item__membership__story__members__item__printed_in__digest=digest))
