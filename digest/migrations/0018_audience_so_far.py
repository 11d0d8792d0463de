"""Counts who has joined and left so far, and sends no welcome mail from editions whose publisher has not asked for one."""

from collections import Counter

from django.db import migrations

JOINED = {"confirmed": "signed_up", "imported": "imported"}
LEFT = {"left": "left", "removed": "left", "complained": "left", "bounced": "bounced"}


def fill(apps, schema_editor):
    apps.get_model("digest", "Edition").objects.update(send_welcome=False)
    totals, active = Counter(), set()
    events = apps.get_model("digest", "Consent").objects.order_by("id").values_list("subscriber", "event", "at")
    for subscriber, event, at in events.iterator():
        if event in JOINED and subscriber not in active:
            active.add(subscriber)
            totals[at.date(), JOINED[event]] += 1
        elif event in LEFT and subscriber in active:
            active.remove(subscriber)
            totals[at.date(), LEFT[event]] -= 1
    model = apps.get_model("digest", "ListChange")
    model.objects.bulk_create(model(date=day, cause=cause, count=count) for (day, cause), count in totals.items())


class Migration(migrations.Migration):
    dependencies = [("digest", "0017_audience")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
