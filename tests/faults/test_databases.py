"""What the product counts on, on either database."""

import pytest
from django.core.exceptions import ImproperlyConfigured

from aggregator.config import database
from aggregator.jobs.models import Alert
from sources import search
from sources.models import Item, Source
from tests.support.databases import needs_postgres


def test_long_texts_and_large_numbers_are_stored(db):
    source = Source.objects.create(url="http://a.example/", name="n" * 5000)
    Item.objects.create(key="k", source=source, engagement=2**40, boost=-70_000)
    assert Item.objects.values_list("source__name", "engagement", "boost").get() == ("n" * 5000, 2**40, -70_000)


def test_texts_sort_by_code_point(db):
    for cause in ["é", "a-c", "B", "ab", "中"]:
        Alert.objects.create(cause=cause, message={})
    assert list(Alert.objects.order_by("cause").values_list("cause", flat=True)) == ["B", "a-c", "ab", "é", "中"]


@needs_postgres
def test_what_postgresql_cannot_hold_becomes_a_replacement_character(db):
    Alert.objects.create(cause="a\0b", message={"k\0": ["\ud800", "\\u0000", "\\\0", "😀"]})
    assert Alert.objects.get(cause="a\0b").message == {"k\ufffd": ["\ufffd", "\\u0000", "\\\ufffd", "😀"]}
    assert Alert.objects.get().cause == "a\ufffdb"


def test_a_phrase_is_found_at_the_end_of_a_long_chinese_text_and_never_across_columns(db):
    item = Item.objects.create(key="k", source=Source.objects.create(url="http://a.example/"))
    search.reindex({item.pk: ("开头 alpha", "beta " + "x" * 2100 + " " + "芯的片" * 5800 + "芯片")})
    assert search.search("芯片") == search.search("alpha beta") == [item.pk]
    assert search.search('"alpha beta"') == search.search("片片") == []


@pytest.mark.parametrize("url", ["mysql://host/name", "postgres://host", "postgres://u:p@host:port/name"])
def test_a_bad_database_address_names_the_forms(url, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", url)
    with pytest.raises(ImproperlyConfigured, match="postgres://user:password@host:5432/name"):
        database.database(tmp_path)
