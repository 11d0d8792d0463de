"""Changes to the public site that are not plain field changes: the logo and a topic's tags."""

import hashlib

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Logo, Publication, Tag, Topic

SET_LOGO = Action("set-logo", gettext_lazy("Changed the logo"), role=Role.ADMINISTRATOR)


@editorial_transaction()
def set_logo(actor: Actor, png: bytes) -> Decision:
    """Set the logo. Empty bytes remove it."""
    require_role(actor, SET_LOGO.role)
    publication = Publication.current()
    Logo.objects.all().delete()
    if png:
        Logo.objects.create(publication=publication, png=png)
    publication.logo_version = hashlib.sha256(png).hexdigest()[:12] if png else ""
    publication.save(update_fields=["logo_version"])
    return record_decision(actor, SET_LOGO, publication)


def _tags_of(topic: Topic) -> dict[str, list[int]]:
    return {"tags": sorted(topic.tags.values_list("pk", flat=True))}


def _undo_set_topic_tags(decision: Decision) -> None:
    topic = Topic.objects.filter(pk=decision.target_id).first()
    if topic is None or _tags_of(topic) != decision.after:
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    topic.tags.set(Tag.objects.filter(pk__in=decision.before["tags"]))


SET_TOPIC_TAGS = Action("set-topic-tags", gettext_lazy("Changed a topic's tags"), _undo_set_topic_tags)


@editorial_transaction()
def set_topic_tags(actor: Actor, topic: Topic, tag_ids: list[int]) -> Decision:
    require_role(actor, SET_TOPIC_TAGS.role)
    before = _tags_of(topic)
    topic.tags.set(tag_ids)
    return record_decision(actor, SET_TOPIC_TAGS, topic, before, _tags_of(topic))
