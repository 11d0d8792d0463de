"""The search index on SQLite: an FTS5 table whose rowid is the item's id."""

from collections.abc import Mapping, Sequence

from django.db import connection

from aggregator.db.bulk import insert_values
from sources.search.index import Column
from sources.search.tokenize import Term

# Text arrives already cut into tokens, so the tokeniser only has to split at spaces.
_TABLE = """CREATE VIRTUAL TABLE IF NOT EXISTS sources_search
    USING fts5(title, extra, body, tokenize="ascii tokenchars '+#.'", columnsize=0)"""
_TRIGGER = """CREATE TRIGGER IF NOT EXISTS sources_search_forget AFTER DELETE ON sources_item
    BEGIN DELETE FROM sources_search WHERE rowid = old.id; END"""


class SqliteIndex:
    def prepare(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(_TABLE)
            cursor.execute(_TRIGGER)
            # Merging 8 segments at a time, and not 4, rewrites each entry less often.
            cursor.execute("INSERT INTO sources_search (sources_search, rank) VALUES ('automerge', 8)")

    def add(self, documents: Sequence[tuple[int, str, str]]) -> None:
        insert_values("sources_search", ("rowid", "title", "body", "extra"), [(*each, "") for each in documents])

    def put(self, column: Column, texts: Mapping[int, str]) -> None:
        with connection.cursor() as cursor:
            for item_id, text in texts.items():
                cursor.execute(f"SELECT {column} FROM sources_search WHERE rowid = %s", [item_id])
                if (row := cursor.fetchone()) is None:
                    cursor.execute(f"INSERT INTO sources_search (rowid, {column}) VALUES (%s, %s)", [item_id, text])
                elif row[0] != text:
                    cursor.execute(f"UPDATE sources_search SET {column} = %s WHERE rowid = %s", [text, item_id])

    def newest(self, terms: Sequence[Term], columns: Sequence[Column], since: int, limit: int) -> list[int]:
        choices = (" OR ".join('"{}"'.format(" ".join(phrase)) for phrase in term) for term in terms)
        query = " AND ".join(f"({each})" for each in choices)
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT rowid FROM sources_search WHERE sources_search MATCH %s AND rowid >= %s "
                "ORDER BY rowid DESC LIMIT %s",
                [f"{{{' '.join(columns)}}}: ({query})" if columns else query, since, limit],
            )
            return [row[0] for row in cursor.fetchall()]
