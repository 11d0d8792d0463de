"""The search index on PostgreSQL. A GIN index finds the items with every token, and phrases are checked in their text.

A tsvector's own positions cannot be used for phrases: it keeps 255 for a token and none past the 16,383rd, while
Chinese text has a token for each character.
"""

from collections.abc import Mapping, Sequence

from django.db import connection

from sources.search.index import Column
from sources.search.tokenize import Term

_COLUMNS: tuple[Column, ...] = ("title", "extra", "body")
# A lexeme may have 2,046 bytes, and no query has more than 300 characters.
_LONGEST_TOKEN = 500
_SCHEMA = """
CREATE TABLE sources_search (
    id bigint PRIMARY KEY,
    title text NOT NULL DEFAULT '',
    extra text NOT NULL DEFAULT '',
    body text NOT NULL DEFAULT '',
    words tsvector GENERATED ALWAYS AS (
        array_to_tsvector(array_remove(string_to_array(title || ' ' || extra || ' ' || body, ' '), ''))
    ) STORED
);
CREATE INDEX sources_search_words ON sources_search USING gin (words);
CREATE OR REPLACE FUNCTION sources_search_forget() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    IF TG_OP = 'TRUNCATE' THEN DELETE FROM sources_search; ELSE DELETE FROM sources_search WHERE id = OLD.id; END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER sources_search_forget AFTER DELETE ON sources_item
    FOR EACH ROW EXECUTE FUNCTION sources_search_forget();
CREATE OR REPLACE TRIGGER sources_search_forget_all AFTER TRUNCATE ON sources_item
    EXECUTE FUNCTION sources_search_forget();
"""


def _truncate_tokens(text: str) -> str:
    return " ".join(token[:_LONGEST_TOKEN] for token in text.split(" "))


class PostgresIndex:
    def prepare(self) -> None:
        if "sources_search" not in connection.introspection.table_names():
            with connection.cursor() as cursor:
                cursor.execute(_SCHEMA)

    def add(self, documents: Sequence[tuple[int, str, str]]) -> None:
        with connection.cursor() as cursor:
            cursor.executemany(
                "INSERT INTO sources_search (id, title, body) VALUES (%s, %s, %s)",
                [(item_id, _truncate_tokens(title), _truncate_tokens(body)) for item_id, title, body in documents],
            )

    def put(self, column: Column, texts: Mapping[int, str]) -> None:
        with connection.cursor() as cursor:
            cursor.executemany(
                f"INSERT INTO sources_search (id, {column}) VALUES (%s, %s) ON CONFLICT (id) "
                f"DO UPDATE SET {column} = excluded.{column} WHERE sources_search.{column} <> excluded.{column}",
                [(item_id, _truncate_tokens(text)) for item_id, text in texts.items()],
            )

    def newest(self, terms: Sequence[Term], columns: Sequence[Column], since: int, limit: int) -> list[int]:
        needed = (token for term in terms for token in term[0] if all(token in phrase for phrase in term))
        every_token = " & ".join(f"'{token}'" for token in needed)
        unsettled = [term for term in terms if columns or len(term[0]) > 1]
        text = " || ' | ' || ".join(columns or _COLUMNS)
        has_phrase = f"strpos(' ' || {text} || ' ', %s) > 0"
        in_text = "".join(f" AND ({' OR '.join([has_phrase] * len(term))})" for term in unsettled)
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT id FROM sources_search WHERE words @@ %s::tsquery AND id >= %s{in_text} "
                "ORDER BY id DESC LIMIT %s",
                [every_token, since, *(f" {' '.join(phrase)} " for term in unsettled for phrase in term), limit],
            )
            return [row[0] for row in cursor.fetchall()]
