"""Random signing keys. They are kept in the database, so that signatures stay valid after a restore."""

import secrets

from django.db import models


class Key(models.Model):
    name = models.CharField(max_length=40, primary_key=True)
    value = models.CharField(max_length=100)


def stored_key(name: str) -> str:
    return Key.objects.get_or_create(name=name, defaults={"value": secrets.token_urlsafe(32)})[0].value
