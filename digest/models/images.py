"""The Django model for the images that issues print."""

import secrets

from django.db import models
from django.utils import timezone

from aggregator.jobs.models import Leased
from sources.models import Source


def new_image_key() -> str:
    return secrets.token_hex(16)


class StoredImage(Leased):
    """A resized JPEG, from an article or an upload. It is in the database so that backups and every machine have it."""

    # Its name in its URL. Mail programs cannot log in, so only a random name protects a draft's or private image.
    key = models.CharField(max_length=32, unique=True, default=new_image_key)
    # Empty, with a width of 0, until it has been fetched.
    jpeg = models.BinaryField(default=b"")
    width = models.PositiveSmallIntegerField(default=0)
    height = models.PositiveSmallIntegerField(default=0)
    credit = models.CharField(max_length=200, blank=True)
    # The article that it illustrates. Both are empty for an upload.
    article_url = models.TextField(blank=True)
    source = models.ForeignKey(Source, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
