"""Removes the sample data."""

from aggregator.db.locks import editorial_transaction
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Digest, Edition, Saved, Story
from sources.models import Alias, Source


@editorial_transaction()
def remove_sample(actor: Actor) -> None:
    require_role(actor, Role.EDITOR)
    if not (Edition.objects.filter(is_sample=True).exists() or Source.objects.filter(is_sample=True).exists()):
        return
    Digest.objects.filter(edition__is_sample=True).delete()
    Edition.objects.filter(is_sample=True).delete()
    Saved.objects.filter(story__is_sample=True).delete()
    Story.objects.filter(is_sample=True).delete()
    Alias.objects.filter(item__source__is_sample=True).delete()
    Source.objects.filter(is_sample=True).delete()
