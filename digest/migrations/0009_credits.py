from django.db import migrations, models


def count_all_sources(apps, schema_editor):
    """Until now every article of a story was credited."""
    apps.get_model("digest", "Story").objects.update(all_voices=models.F("voices"))


class Migration(migrations.Migration):

    dependencies = [
        ("digest", "0008_images_and_themes"),
    ]

    operations = [
        migrations.AddField(
            model_name='digest',
            name='awaits_embeddings',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='membership',
            name='credit',
            field=models.CharField(blank=True, choices=[('confirmed', 'Confirmed'), ('removed', 'Removed'), ('removed-by-model', 'Removed By Model')], default='', max_length=20),
        ),
        migrations.AddField(
            model_name='membership',
            name='matches',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='story',
            name='all_voices',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name='story',
            name='credits',
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name='story',
            name='related_count',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunPython(count_all_sources, migrations.RunPython.noop),
    ]
