"""URL path converters, each registered under its class name in lower case. An invalid value gives a 404."""

from datetime import date
from typing import Any

from django.urls import register_converter
from django.urls.converters import StringConverter


class Day:
    regex = "[0-9]{4}-[0-9]{2}-[0-9]{2}"

    def to_python(self, value: str) -> date:
        return date.fromisoformat(value)

    def to_url(self, value: date) -> str:
        return str(value)


class Month:
    regex = "[0-9]{4}-[0-9]{2}"

    def to_python(self, value: str) -> date:
        return date.fromisoformat(f"{value}-01")

    def to_url(self, value: date) -> str:
        return f"{value:%Y-%m}"


class Id:
    regex = "[1-9][0-9]{0,17}"

    def to_python(self, value: str) -> int:
        return int(value)

    def to_url(self, value: int) -> str:
        return str(value)


class Name(StringConverter):
    regex = r"[-\w]{1,80}"


class Colour(StringConverter):
    regex = "[0-9a-f]{6}"


class Key(StringConverter):
    regex = "[0-9a-f]{32}"


class Form(StringConverter):
    regex = "xml|json|md"


def register() -> None:
    converters: list[Any] = [Day, Month, Id, Name, Colour, Key, Form]
    for converter in converters:
        register_converter(converter, converter.__name__.lower())
