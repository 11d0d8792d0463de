"""Lists the installed and bundled packs and their starter sources, for editors to choose from."""

from aggregator.text.language import active_language
from digest.packs.base import SINGLETON_KEY
from digest.packs.components import PARTS
from digest.packs.files import parse_toml
from digest.packs.loader import BUNDLED_PACKS, MANIFEST_FILE, bundled_pack_files
from digest.packs.merging import Record, Records
from sources.catalog.importer import new_source
from sources.models import Source


def localized_field(record: Record, name: str = "name") -> str:
    return str((active_language() == "zh" and record.get(f"{name}_zh")) or record.get(name, ""))


def installed_manifest() -> Record:
    return PARTS["pack"].installed().get(SINGLETON_KEY, {})


def bundled_manifests() -> Records:
    return {name: parse_toml(MANIFEST_FILE, bundled_pack_files(name)[MANIFEST_FILE]) for name in BUNDLED_PACKS}


def sources_of(starter: Record) -> list[Source]:
    return [new_source(**source, time_zone=starter["time_zone"]) for source in starter["sources"]]
