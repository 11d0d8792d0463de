from django.db import migrations, models


def correct_states(apps, schema_editor):
    """A message that was written to a file was not sent, and an issue that a sent welcome mail carried was."""
    Delivery, Memo = apps.get_model("digest", "Delivery"), apps.get_model("digest", "Memo")
    for model in (Delivery, Memo):
        previews = model.objects.filter(state="sent", detail__text="Written to the data folder as mail/%(name)s.")
        previews.update(state="not_sent")
    for memo in Memo.objects.filter(state="sent", digest__isnull=False):
        copies = Delivery.objects.filter(digest=memo.digest_id, subscriber__email=memo.email, state="skipped")
        copies.update(state="sent", tried_at=memo.tried_at)


class Migration(migrations.Migration):
    dependencies = [
        ("digest", "0021_reserved_editions"),
    ]

    operations = [
        migrations.AddField(
            model_name="delivery",
            name="is_recipient_failure",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("sending", "Sending"),
                    ("sent", "Sent"),
                    ("failed", "Failed"),
                    ("bounced", "Bounced"),
                    ("unknown", "Unknown"),
                    ("skipped", "Skipped"),
                    ("not_sent", "Not sent"),
                ],
                default="waiting",
                max_length=10,
                verbose_name="outcome",
            ),
        ),
        migrations.AlterField(
            model_name="memo",
            name="state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("sending", "Sending"),
                    ("sent", "Sent"),
                    ("failed", "Failed"),
                    ("bounced", "Bounced"),
                    ("unknown", "Unknown"),
                    ("skipped", "Skipped"),
                    ("not_sent", "Not sent"),
                ],
                default="waiting",
                max_length=10,
                verbose_name="outcome",
            ),
        ),
        migrations.RunPython(correct_states, migrations.RunPython.noop),
    ]
