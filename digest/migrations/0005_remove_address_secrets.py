"""Removes the passwords and keys of sources' addresses from the links, credits and errors that were stored."""

from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from django.db import migrations
from django.db.models import Q

from sources.address_secrets import AddressSecrets

# Columns that copy an article's link or headline, or the credit of its source.
COPIES = {
    "Entry": ("title", "summary", "links"),
    "Story": ("title",),
    "Example": ("title", "url", "outlet"),
    "Decision": ("target_name", "before", "after"),
}


def _update(rows: Any, cleaners: dict[str, Callable[[Any], Any]], replaced: dict[str, str] | None = None) -> None:
    """Adds each text that it changes to `replaced`."""
    changes = []
    for row in rows.values("pk", *cleaners).iterator():
        if new := {name: value for name, clean in cleaners.items() if (value := clean(row[name])) != row[name]}:
            changes.append((row["pk"], new))
            if replaced is not None:
                replaced.update({row[name]: value for name, value in new.items()})
    for pk, new in changes:
        rows.model.objects.filter(pk=pk).update(**new)


def _addresses(apps: Any, source: Any) -> set[str]:
    """Those, past and present, that have room for a secret."""
    history = apps.get_model("digest", "Decision").objects.filter(target_type="sources.source", target_id=source.pk)
    earlier = (before.get("url", "") for before in history.values_list("before", flat=True))
    return {url for url in (source.url, source.moved_from, *earlier) if "?" in url or "@" in url}


def _clean_source(apps: Any, source: Any, secrets: AddressSecrets, replaced: dict[str, str]) -> None:
    model = partial(apps.get_model, "sources")
    items = model("Item").objects.filter(sightings__source=source)
    links = dict.fromkeys(("url", "image_url", "original_url"), secrets.link)
    _update(items.filter(Q(*((f"{name}__contains", "?") for name in links), _connector=Q.OR)), {**links}, replaced)
    error = partial(secrets.error, header=source.secret)
    own = {"name": secrets.text, "site_url": secrets.link, "last_error": error}
    _update(model("Source").objects.filter(pk=source.pk), {**own})
    _update(source.runs.filter(ok=False), {"error": error})
    if secrets.pattern:
        _update(items, {"title": secrets.text, "lead": secrets.text})
        _update(model("Body").objects.filter(item__in=items), {"text": secrets.text, "html": secrets.text})


def remove_secrets(apps: Any, _editor: Any) -> None:
    replaced: dict[str, str] = {}
    every_address: set[str] = set()
    for source in apps.get_model("sources", "Source").objects.all():
        if addresses := _addresses(apps, source):
            _clean_source(apps, source, AddressSecrets(*addresses, is_feed=source.kind != "list"), replaced)
            every_address |= addresses
    for url in every_address:
        # This was the credit of a source that has no name.
        if "@" in (credit := url.partition("//")[2].partition("/")[0]) or "?" in credit:
            replaced[credit] = urlsplit(url).hostname or ""
    secrets = AddressSecrets(*every_address)

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key == "source_url" else clean(each) for key, each in value.items()}
        if isinstance(value, list):
            return [clean(each) for each in value]
        return secrets.text(replaced.get(value, value)) if isinstance(value, str) else value

    for name, columns in COPIES.items() if replaced or secrets.pattern else ():
        rows = apps.get_model("digest", name).objects.all()
        # Undoing a change of address needs the whole address. The history masks it.
        rows = rows.exclude(target_type="sources.source") if name == "Decision" else rows
        _update(rows, dict.fromkeys(columns, clean))


class Migration(migrations.Migration):
    dependencies = [("digest", "0004_draft_previews")]
    operations = [migrations.RunPython(remove_secrets)]
