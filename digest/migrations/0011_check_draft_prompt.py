from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("digest", "0010_references"),
    ]

    operations = [
        migrations.AlterField(
            model_name="prompt",
            name="purpose",
            field=models.CharField(
                choices=[
                    ("screen", "Screen and score"),
                    ("read", "Read in full"),
                    ("pair", "Decide whether two articles are one story"),
                    ("confirm", "Confirm a merge"),
                    ("write", "Write an entry"),
                    ("brief", "Translate a minor story"),
                    ("check", "Check the draft"),
                    ("introduce", "Write the introduction"),
                    ("review", "Review the text"),
                ],
                max_length=20,
                verbose_name="purpose",
            ),
        ),
    ]
