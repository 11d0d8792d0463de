from django.apps import AppConfig
from django.db import connection
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _


class AggregatorConfig(AppConfig):
    name = "aggregator"
    verbose_name = _("Logs and status")

    def ready(self) -> None:
        if connection.vendor == "postgresql":
            from aggregator.db import postgres

            connection_created.connect(postgres.replace_unstorable_characters)
            post_migrate.connect(postgres.widen_columns, sender=self)
