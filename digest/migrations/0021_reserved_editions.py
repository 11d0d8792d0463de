"""Removes from stories' public text what editors wrote in reserved issues only. The entries keep that text."""

from typing import Any

from django.db import migrations, models
from django.db.models import Exists, OuterRef


def delete_reserved_writeups(apps: Any, _editor: Any) -> None:
    entries = apps.get_model("digest", "Entry").objects.filter(
        origin="editor", title=OuterRef("headline"), summary=OuterRef("summary")
    )
    public, reserved = (select(digest__edition__reserved_for="") for select in (entries.filter, entries.exclude))
    apps.get_model("digest", "Writeup").objects.filter(Exists(reserved), ~Exists(public), origin="editor").delete()


class Migration(migrations.Migration):
    dependencies = [("digest", "0020_watch_searched_at")]
    operations = [
        migrations.AlterField(
            model_name="edition",
            name="reserved_for",
            field=models.CharField(
                blank=True,
                help_text="Others cannot sign up or find it on the site. Each issue opens only by the link in its mail.",
                max_length=80,
                verbose_name="only for subscribers with the tag",
            ),
        ),
        migrations.RunPython(delete_reserved_writeups),
    ]
