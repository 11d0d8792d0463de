from typing import Any

from django.db import migrations

from sources.models.fields import SourceUrlField


def enable_secure_delete(_apps: Any, editor: Any) -> None:
    """SQLite copies the table to alter it. Without this, the plain URLs would stay in the file's free pages."""
    if editor.connection.vendor == "sqlite":
        editor.execute("PRAGMA secure_delete = ON")


class Migration(migrations.Migration):
    dependencies = [("sources", "0007_page_retries_and_boilerplate")]
    operations = [
        migrations.RunPython(enable_secure_delete),
        migrations.AlterField("source", "url", SourceUrlField(max_length=2000, unique=True, verbose_name="address")),
        migrations.AlterField("source", "moved_from", SourceUrlField(default="", editable=False)),
        migrations.AlterField("source", "suggested_url", SourceUrlField(editable=False, null=True)),
    ]
