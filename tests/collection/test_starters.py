import json

import pytest

from digest.packs.catalog import sources_of
from digest.packs.files import InvalidPack
from digest.packs.loader import BUNDLED_PACKS, bundled_pack_files, read_pack
from sources.catalog.importer import source_key
from tests.support.collection import error_of, titles
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db


def read_starters(source_table):
    files = bundled_pack_files("blank") | {"starters.toml": f"[own]\nsources = [{{ {source_table} }}]"}
    return sources_of(read_pack(files)["starters"]["own"])


@pytest.mark.parametrize("pack_name", BUNDLED_PACKS)
def test_bundled_list_has_at_most_100_distinct_sources(pack_name):
    for starter in read_pack(bundled_pack_files(pack_name))["starters"].values():
        keys = [source_key(source.url) for source in sources_of(starter)]
        assert len(set(keys)) == len(keys) <= 100


def test_starter_is_fetched_with_its_kind_and_options(web):
    url = web.put("/api", FakeResponse(json.dumps({"rows": [{"name": "Ferry returns"}]})))
    (source,) = read_starters(f'url = "{url}", kind = "json", options = {{ items = "rows", title = "name" }}')
    source.save()

    assert (error_of(source), titles()) == ("", ["Ferry returns"])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('kind = "mailbox"', "web address"),
        ('kind = "lists"', "web address"),
        ('kind = "json"', "headline"),
        ('kind = "list", options = { item = "li" }', "Did you mean “items”"),
        ('kind = "list", options = { items = "li[" }', "CSS selector"),
    ],
)
def test_invalid_kind_or_option_is_reported(fields, expected):
    with pytest.raises(InvalidPack, match=expected):
        read_starters(f'url = "https://port.example/news", {fields}')
