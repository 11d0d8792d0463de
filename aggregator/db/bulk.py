"""Bulk reads and writes in raw SQL. The ORM compiles every value of every row, which took most of a fetch's time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from django.db import connections, models

MAX_PARAMETERS = 15_000
Row = Mapping[str, Any]
_NO_CONVERSION_FIELDS = (
    models.CharField,
    models.TextField,
    models.IntegerField,
    models.BooleanField,
    models.ForeignKey,
)


def chunks[Value](values: Sequence[Value], size: int = 5000) -> Iterator[Sequence[Value]]:
    return (values[start : start + size] for start in range(0, len(values), size))


def look_up(model: type[models.Model], column: str, values: Sequence[str], wanted: str) -> dict[str, Any]:
    """The `wanted` column of each row whose `column` is among `values`. Only for text and numbers."""
    connection, found = connections["default"], {}
    table, column, wanted = map(connection.ops.quote_name, (model._meta.db_table, column, wanted))
    with connection.cursor() as cursor:
        for some in chunks(values):
            slots = ", ".join(["%s"] * len(some))
            cursor.execute(f"SELECT {column}, {wanted} FROM {table} WHERE {column} IN ({slots})", some)
            found.update(cursor.fetchall())
    return found


def insert_rows(model: type[models.Model], rows: Sequence[Row]) -> None:
    """Insert rows that all have the same keys. Other columns get their defaults."""
    if not rows:
        return
    connection = connections["default"]
    meta = model._meta
    rest = [field for field in meta.concrete_fields if field.attname not in rows[0] and not field.primary_key]
    defaults = [field.get_db_prep_save(field.get_default(), connection) for field in rest]
    columns = [*rows[0], *(field.attname for field in rest)]
    insert_values(meta.db_table, columns, [values + defaults for values in _prepared(model, rows, list(rows[0]))])


def insert_instances(instances: Sequence[models.Model]) -> None:
    """Insert `instances`, which are all of one model and have their primary keys."""
    if instances:
        names = [field.attname for field in instances[0]._meta.concrete_fields]
        insert_rows(type(instances[0]), [{name: getattr(instance, name) for name in names} for instance in instances])


def insert_values(table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Many rows go in one statement, because after each statement this thread waits for the interpreter's lock."""
    connection = connections["default"]
    quote, slots = connection.ops.quote_name, f"({', '.join(['%s'] * len(columns))})"
    start = f"INSERT INTO {quote(table)} ({', '.join(map(quote, columns))}) VALUES "
    with connection.cursor() as cursor:
        for some in chunks(rows, MAX_PARAMETERS // len(columns)):
            cursor.execute(start + ", ".join([slots] * len(some)), [value for values in some for value in values])


def update_rows(model: type[models.Model], rows: Sequence[Row], *, where: Sequence[str] = ("id",)) -> None:
    """Update rows. Each holds its `where` columns and the columns to set, and all must have the same keys."""
    if not rows:
        return
    connection = connections["default"]
    quote, changed = connection.ops.quote_name, [name for name in rows[0] if name not in where]
    settings, tests = ([f"{quote(name)} = %s" for name in names] for names in (changed, where))
    sql = f"UPDATE {quote(model._meta.db_table)} SET {', '.join(settings)} WHERE {' AND '.join(tests)}"
    with connection.cursor() as cursor:
        cursor.executemany(sql, _prepared(model, rows, [*changed, *where]))


def update_instances(instances: Sequence[models.Model], field_names: Sequence[str]) -> None:
    """Save `field_names` of `instances`, which are all of one model."""
    if instances:
        meta = instances[0]._meta
        key, *names = (meta.pk.attname, *(f.attname for f in meta.concrete_fields if f.name in field_names))
        rows = [{name: getattr(instance, name) for name in (key, *names)} for instance in instances]
        update_rows(type(instances[0]), rows, where=[key])


def _prepared(model: type[models.Model], rows: Sequence[Row], names: list[str]) -> list[list[Any]]:
    connection = connections["default"]
    fields = {field.attname: field for field in model._meta.concrete_fields}
    converters: list[tuple[int, Callable[..., Any]]] = [
        (place, fields[name].get_db_prep_save)
        for place, name in enumerate(names)
        if not isinstance(fields[name], _NO_CONVERSION_FIELDS) or hasattr(fields[name], "from_db_value")
    ]
    table = [[row[name] for name in names] for row in rows]
    # Most rows and columns share an object, such as the time of the fetch, so each object is converted once.
    done: dict[tuple[type, int], Any] = {}
    for place, convert in converters:
        kind = type(fields[names[place]])
        for values in table:
            if (key := (kind, id(values[place]))) not in done:
                done[key] = convert(values[place], connection)
            values[place] = done[key]
    return table
