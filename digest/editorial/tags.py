"""Finds or creates tags from what an editor types, and merges duplicate tags."""

import re
from collections.abc import Collection, Sequence

from django.forms import model_to_dict
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.text.normalize import fold
from digest.editorial import crud
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Tag, Tagging

MAX_TAGS, MAX_NAME_LENGTH = 20, 80


def tags_of(item_ids: Collection[int]) -> list[Tag]:
    return list(Tag.objects.filter(taggings__item__in=item_ids, taggings__removed=False).distinct())


def tags_named(actor: Actor, typed: str, create: bool = True) -> list[Tag]:
    """Return the tags for comma-separated names or aliases in either language.

    New ones are created if `create` is set.
    """
    names = [" ".join(name.split()) for name in re.split(r"[,，、;；\n]", typed) if name.strip()]
    if len(names) > MAX_TAGS or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise ActionRefused(_("Give at most 20 tags of at most 80 characters, with commas between them."))
    tags = list(Tag.objects.all())
    known = {fold(spelling): tag for tag in tags for spelling in tag.spellings} | {fold(tag.name): tag for tag in tags}
    for name in names:
        if fold(name) not in known and create:
            known[fold(name)] = Tag(name=name, slug=unique_slug(name))
            crud.add(actor, known[fold(name)])
    return list(dict.fromkeys(known[fold(name)] for name in names if fold(name) in known))


def unique_slug(name: str) -> str:
    stem = slugify(name, allow_unicode=True)[:70] or "tag"
    taken = set(Tag.objects.filter(slug__startswith=stem).values_list("slug", flat=True))
    return next(slug for n in range(1, len(taken) + 2) if (slug := stem if n == 1 else f"{stem}-{n}") not in taken)


def _undo_merge_tags(decision: Decision) -> None:
    kept = Tag.objects.filter(pk=decision.target_id).first()
    if kept is None or Tag.objects.filter(slug__in=[old["tag"]["slug"] for old in decision.before["others"]]).exists():
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    kept.aliases = decision.before["aliases"]
    kept.save(update_fields=["aliases"])
    for old in decision.before["others"]:
        tag = Tag.objects.create(**old["tag"])
        Tagging.objects.filter(tag=kept, item__in=old["moved"]).update(tag=tag)
        doubled = Tagging.objects.filter(tag=kept, item__in=old["doubled"])
        Tagging.objects.bulk_create(
            Tagging(tag=tag, **row) for row in doubled.values("item_id", "by", "central", "news_at")
        )
        for relation, owners in old["listed_in"].items():
            getattr(tag, relation).set(getattr(tag, relation).model.objects.filter(pk__in=owners))


MERGE_TAGS = Action("merge-tags", gettext_lazy("Merged tags"), _undo_merge_tags)


@editorial_transaction()
def merge_tags(actor: Actor, kept: Tag, others: Sequence[Tag]) -> Decision:
    """The others' items and topics go to `kept`, and their names become its aliases."""
    require_role(actor, Role.EDITOR)
    aliases, absorbed = kept.aliases, [_absorb(kept, tag) for tag in others if tag != kept]
    return record_decision(actor, MERGE_TAGS, kept, {"aliases": aliases, "others": absorbed}, {"aliases": kept.aliases})


def _absorb(kept: Tag, tag: Tag) -> dict[str, object]:
    moving = tag.taggings.exclude(item__in=kept.taggings.values("item"))
    was = {"tag": model_to_dict(tag), "moved": list(moving.values_list("item", flat=True))}
    moving.update(tag=kept)
    was["doubled"] = list(tag.taggings.filter(removed=False).values_list("item", flat=True))
    lists = [str(each.get_accessor_name()) for each in Tag._meta.related_objects if each.many_to_many]
    listed_in = {relation: list(getattr(tag, relation).values_list("pk", flat=True)) for relation in lists}
    for relation, owners in listed_in.items():
        getattr(kept, relation).add(*owners)
    names = dict.fromkeys([*kept.spellings, *tag.spellings])
    kept.aliases = "\n".join(name for name in names if name not in (kept.name, kept.name_zh))
    kept.save(update_fields=["aliases"])
    tag.delete()
    return was | {"listed_in": listed_in}
