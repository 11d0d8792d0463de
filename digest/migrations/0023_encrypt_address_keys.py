"""Encrypts the keys in sources' addresses, and removes the copies that entries had in paths or percent-encoded."""

import re
from typing import Any

from django.db import migrations

from sources.address_secrets import AddressSecrets, encrypt_url_secrets
from sources.models.fields import SourceUrlField

URL_COLUMNS = ("url", "moved_from", "suggested_url")
# Columns that copy an article's link or text.
COPIES = {
    "digest.Assessment": ("summary",),
    "digest.Entry": ("title", "summary", "links"),
    "digest.Story": ("title",),
    "digest.Example": ("title", "url"),
    "digest.PersonalLink": ("title", "url"),
    "digest.StoredImage": ("article_url",),
    "digest.Memo": ("links",),
    "digest.Decision": ("target_name", "before", "after"),
    "sources.ReferenceIssue": ("url", "links"),
}


def _remove_keys(value: Any, secrets: AddressSecrets) -> Any:
    if isinstance(value, dict):
        return {name: _remove_keys(each, secrets) for name, each in value.items()}
    if isinstance(value, list):
        return [_remove_keys(each, secrets) for each in value]
    if not isinstance(value, str) or not secrets.key_pattern or not secrets.key_pattern.search(value):
        return value
    return secrets.link(value) if re.fullmatch(r"https?://\S+", value) else secrets.text(value)


def _update_rows(rows: Any, columns: tuple[str, ...], secrets: AddressSecrets) -> None:
    originals = rows.values("pk", *columns).iterator()
    for row in [cleaned for row in originals if (cleaned := _remove_keys(row, secrets)) != row]:
        rows.model.objects.filter(pk=row.pop("pk")).update(**row)


def _encrypt_source_urls(value: Any, name: str = "") -> Any:
    """The history's snapshots of entries hold `source_url` at several depths."""
    if isinstance(value, dict):
        return {key: _encrypt_source_urls(each, key) for key, each in value.items()}
    if isinstance(value, list):
        return [_encrypt_source_urls(each) for each in value]
    return encrypt_url_secrets(value) if name == "source_url" and value else value


def encrypt_addresses(apps: Any, _editor: Any) -> None:
    sources = apps.get_model("sources", "Source").objects
    for row in list(sources.values("pk", *URL_COLUMNS)):
        sources.filter(pk=row.pop("pk")).update(**row)
    for decision in apps.get_model("digest", "Decision").objects.filter(target_type="sources.source"):
        for values in (decision.before, decision.after):
            values.update({name: encrypt_url_secrets(values[name]) for name in URL_COLUMNS if values.get(name)})
        decision.save()
    entries = apps.get_model("digest", "Entry").objects
    for pk, url in list(entries.values_list("pk", "source_url")):
        if encrypt_url_secrets(url) != url:
            entries.filter(pk=pk).update(source_url=url)
    for decision in apps.get_model("digest", "Decision").objects.filter(target_type__startswith="digest.").iterator():
        before, after = _encrypt_source_urls(decision.before), _encrypt_source_urls(decision.after)
        if (before, after) != (decision.before, decision.after):
            type(decision).objects.filter(pk=decision.pk).update(before=before, after=after)


def remove_copied_keys(apps: Any, _editor: Any) -> None:
    sources, feed_urls = apps.get_model("sources", "Source").objects, list[str]()
    for source in sources.all():
        is_feed = source.kind != "list"
        if not (secrets := AddressSecrets(source.url, source.moved_from, is_feed=is_feed)).key_pattern:
            continue
        feed_urls += (source.url, source.moved_from)
        items = apps.get_model("sources", "Item").objects.filter(sightings__source=source)
        _update_rows(items, ("url", "image_url", "original_url", "title", "lead", "author"), secrets)
        _update_rows(apps.get_model("sources", "Body").objects.filter(item__in=items), ("text", "html"), secrets)
        _update_rows(sources.filter(pk=source.pk), ("name", "site_url", "last_error"), secrets)
        _update_rows(source.runs.filter(ok=False), ("error",), secrets)
    secrets = AddressSecrets(*feed_urls, is_feed=True)
    for label, columns in COPIES.items() if feed_urls else ():
        _update_rows(apps.get_model(label).objects.all(), columns, secrets)


class Migration(migrations.Migration):
    dependencies = [("digest", "0022_unsent_mail"), ("sources", "0008_source_url_field")]
    operations = [
        # The column is text already.
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.AlterField("entry", "source_url", SourceUrlField(blank=True))]
        ),
        migrations.RunPython(encrypt_addresses),
        migrations.RunPython(remove_copied_keys),
    ]
