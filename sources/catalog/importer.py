"""Imports lists of sources from OPML, CSV or one URL per line. It uses no network, and repeating it adds nothing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from aggregator.text import csv_files
from aggregator.text.normalize import fold
from sources.adapters import kinds_where
from sources.catalog import list_reader, opml
from sources.catalog.list_reader import ListedSource
from sources.catalog.url_patterns import recognise_url
from sources.models import Source, Tier
from sources.parsing.dates import zone_names
from sources.parsing.url_utils import MAX_URL_LENGTH, url_key

MAX_FILE_BYTES = 20_000_000
_TIERS = {"核心": Tier.CORE, "常规": Tier.REGULAR, "补充": Tier.EXTRA, **{tier.value: tier for tier in Tier}}


class InvalidSourceList(ValueError):
    """Nothing in the file can be imported; the message says why."""


@dataclass
class SourceImportResult:
    added: list[Source] = field(default_factory=list)
    known: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = {"added": len(self.added), "known": self.known, "skipped": len(self.problems)}
        return _("Sources added: %(added)s, already followed: %(known)s, lines skipped: %(skipped)s.") % counts


def normalize_source_url(typed: str) -> str:
    """Normalize a pasted URL, adding a missing scheme.

    Raises ValueError with a message for editors if it is not a URL.
    """
    url = re.sub(r"^(feed|rss|itpc):(//)?", "", typed.strip().strip("<>\"'"), flags=re.IGNORECASE)
    if re.match(r"[\w-]+(\.[\w-]+)*\.[a-z]{2,}(:\d+)?(/|$)", url, re.IGNORECASE):
        url = f"https://{url}"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in parts.netloc:
            url = parts.scheme + url[len(parts.scheme) :].replace(" ", "%20")
            if len(url) <= MAX_URL_LENGTH and url.isprintable():
                return url
    except ValueError:
        pass
    raise ValueError(_("“%(text)s” is not a web address.") % {"text": typed[:80]})


def parse_time_zone(typed: str) -> str:
    try:
        return zone_names()[typed.strip().lower().replace(" ", "_")]
    except KeyError:
        raise ValueError(
            _("“%(text)s” is not a time zone. Use a name such as Asia/Shanghai.") % {"text": typed}
        ) from None


def new_source(url: str, **fields: Any) -> Source:
    """Build an unsaved source, using a preset if the URL is a known service's. Raises ValueError with a message."""
    fields = {name: value for name, value in fields.items() if value not in ("", None)}
    fields["url"] = normalize_source_url(url)
    if "kind" not in fields and (recognised := recognise_url(fields["url"])):
        kind, preset = recognised
        fields = {"name": preset.name} | fields | {"url": preset.url, "kind": kind}
    if fields.get("kind") in kinds_where(lambda adapter: adapter.is_aggregator):
        fields.setdefault("standing", Source.Standing.AGGREGATOR)
    if "tier" in fields:
        if fold(fields["tier"]) not in _TIERS:
            raise ValueError(_("“%(text)s” is not a tier. Use core, regular or extra.") % {"text": fields["tier"]})
        fields["tier"] = _TIERS[fold(fields["tier"])]
    if "time_zone" in fields:
        fields["time_zone"] = parse_time_zone(fields["time_zone"])
    for name in fields.keys() & {"name", "folder", "owner"}:
        fields[name] = " ".join(fields[name].split())[:200]
    return Source(**fields)


def source_key(url: str) -> str:
    return url_key(url) if url.startswith("http") else url


def _existing_sources() -> dict[str, int]:
    rows = Source.objects.values_list("pk", "url", "moved_from")
    return {source_key(url): pk for pk, *addresses in rows for url in addresses if url}


def find_existing_source(url: str) -> Source | None:
    return Source.objects.filter(pk=_existing_sources().get(source_key(url), 0)).first()


@editorial_transaction()
def add_sources(sources: Iterable[Source]) -> SourceImportResult:
    """Save the sources whose URL is not already followed, in any spelling or as the URL from before a move.

    Two spellings in one list are both added. They may be two feeds, and if not, a redirect will disable one.
    """
    followed, listed = _existing_sources(), set()
    result = SourceImportResult()
    for source in sources:
        if source.url in listed or source_key(source.url) in followed:
            result.known += 1
        else:
            listed.add(source.url)
            result.added.append(source)
    Source.objects.bulk_create(result.added)
    return result


def import_list(data: bytes, **defaults: Any) -> SourceImportResult:
    """Import a list. `defaults` gives the fields that the list does not set itself. Raises InvalidSourceList."""
    if len(data) > MAX_FILE_BYTES:
        raise InvalidSourceList(_("The file is larger than 20 MB."))
    sources, problems = [], []
    for row in _rows(data):
        try:
            if row.problem:
                raise ValueError(row.problem)
            fields = {name: cell for name, cell in row.fields.items() if cell or name == "url"}
            sources.append(new_source(**defaults | fields))
        except ValueError as fault:
            problems.append(csv_files.at_line(row.line, fault))
    if not sources:
        raise InvalidSourceList(
            " ".join(
                [_("The file lists no source. Give OPML, CSV with a url column, or one address a line."), *problems[:3]]
            )
        )
    result = add_sources(sources)
    result.problems = problems
    return result


def _rows(data: bytes) -> list[ListedSource]:
    try:
        text = csv_files.decode(data)
        return list(opml.read(text) if opml.is_opml(text) else list_reader.read(text))
    except csv_files.CsvError as fault:
        raise InvalidSourceList(str(fault)) from fault
