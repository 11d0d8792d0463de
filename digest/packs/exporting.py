"""Exports the installation's current settings, including editors' changes, as a pack."""

from urllib.parse import urlsplit

lazy import tomli_w

from digest.packs.components import PARTS, StarterListsPart
from digest.packs.files import PackFiles
from digest.packs.merging import Record
from sources.adapters import polled_kinds
from sources.address_secrets import masked
from sources.models import Source


def export_pack(with_sources: bool = False) -> PackFiles:
    contents = {name: part.current() for name, part in PARTS.items()}
    if with_sources:
        contents["starters"] = {"own": _own_sources()}
    documents = {f"{name}.toml": PARTS[name].document(records) for name, records in contents.items()}
    return {file: tomli_w.dumps(document, multiline_strings=True, indent=2) for file, document in documents.items()}


def _own_sources() -> Record:
    """List the sources that a URL alone describes, leaving out any whose URL could hold a secret."""
    plain = Source.objects.filter(enabled=True, is_sample=False, secret="", options={}, kind__in=polled_kinds())
    plain = plain.exclude(is_reference=True)
    listed = [
        PARTS["starters"].without_empty_fields(source)
        for source in plain.order_by("pk").values(*StarterListsPart.SOURCE)
        if not urlsplit(source["url"]).query and masked(source["url"]) == source["url"]
    ]
    return {"name": "Sources", "name_zh": "信源", "time_zone": "UTC", "sources": listed}
