"""Deletes the stored refusals, because a content filter's refusal may have caused them. Real ones are found again."""

from typing import Any

from django.db import migrations, models


def delete_refused_fields(apps: Any, _editor: Any) -> None:
    apps.get_model("aggregator", "RefusedFields").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("aggregator", "0004_editorial_version")]
    operations = [
        migrations.AddField("refusedfields", "guess_count", models.PositiveIntegerField(default=0)),
        migrations.RunPython(delete_refused_fields),
    ]
