from django.db import migrations, models
from django.db.models import F, Q


def mark_previews(apps, schema_editor):
    before_publishing = Q(digest__published_at=None) | Q(tried_at__lt=F("digest__published_at"))
    parts = apps.get_model("digest", "Delivery").objects.filter(channel__isnull=False)
    previews = parts.filter(before_publishing | Q(channel__takes="draft"))
    # All parts of one post are marked alike, even if the issue was published while they were going out.
    for channel, digest in set(previews.values_list("channel", "digest")):
        parts.filter(channel=channel, digest=digest).update(is_preview=True)


class Migration(migrations.Migration):
    dependencies = [("digest", "0003_encrypt_stored_secrets")]

    operations = [
        migrations.RemoveConstraint(model_name="delivery", name="one_copy_of_a_part"),
        migrations.AddField(
            model_name="delivery", name="is_preview", field=models.BooleanField(db_default=False, default=False)
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(
                condition=models.Q(("channel__isnull", False)),
                fields=("channel", "digest", "is_preview", "part"),
                name="one_copy_of_a_part",
            ),
        ),
        migrations.RunPython(mark_previews, migrations.RunPython.noop),
    ]
