from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('aggregator', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='RefusedFields',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('service', models.CharField(max_length=255)),
                ('model', models.CharField(max_length=200)),
                ('names', models.JSONField(default=list)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('service', 'model'), name='one_row_of_refused_fields')],
            },
        ),
    ]
