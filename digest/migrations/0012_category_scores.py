from django.db import migrations, models


def retire_categories_without_keywords(apps, schema_editor):
    """Until now, having no keywords was what kept new articles out of a category that a pack had dropped."""
    categories = apps.get_model("digest", "Category").objects
    if categories.exclude(keywords="").exists():
        categories.filter(keywords="", children=None).update(retired=True)
        in_use = categories.filter(retired=False, parent__isnull=False).values("parent")
        categories.filter(keywords="", parent=None).exclude(pk__in=in_use).update(retired=True)


class Migration(migrations.Migration):
    dependencies = [
        ("digest", "0011_check_draft_prompt"),
    ]

    operations = [
        migrations.AddField(
            model_name="assessment",
            name="keyword_scores",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="assessment",
            name="meaning_scores",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="category",
            name="retired",
            field=models.BooleanField(
                default=False,
                help_text="It keeps its articles, and gets a new one only if an editor says so.",
                verbose_name="retired",
            ),
        ),
        migrations.RunPython(retire_categories_without_keywords, migrations.RunPython.noop),
    ]
