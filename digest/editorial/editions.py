"""Deletes an edition, or says why it has to stay."""

from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from digest.editorial import crud
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Actor, Role
from digest.models import MAIN_EDITION, Digest, Edition


def why_not_deletable(edition: Edition) -> str:
    """Empty if it can be deleted."""
    if edition.slug == MAIN_EDITION:
        text = _("%(name)s is the main edition, so it cannot be deleted. To stop it, untick “Enabled”.")
    elif edition.issues.filter(state=Digest.State.PUBLISHED).exists():
        text = _(
            "%(name)s has published issues that readers link to, so it cannot be deleted. "
            "To stop it and keep its archive, untick “Enabled”."
        )
    elif users := [*edition.channels.all(), *Edition.objects.filter(review_of=edition.slug)]:
        text = _("%(name)s is used by %(users)s. Choose another edition there, and then delete this one.")
        return text % {"name": edition, "users": ", ".join(map(str, users))}
    else:
        return ""
    return text % {"name": edition}


@editorial_transaction()
def delete_edition(actor: Actor, edition: Edition) -> None:
    """Its unpublished issues go with it. Its subscribers stay on the list."""
    if why := why_not_deletable(edition):
        raise ActionRefused(why)
    edition.issues.all().delete()
    crud.delete(actor, edition, Role.PUBLISHER)
