from importlib import import_module

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

PARTS_WITH_SWEEPS = (
    "digest",
    "digest.llm",
    "digest.stories",
    "digest.images",
    "digest.calibration",
    "digest.references",
    "digest.delivery",
    "digest.web",
    "digest.operations",
)


class DigestConfig(AppConfig):
    name = "digest"
    verbose_name = _("The desk")

    def ready(self) -> None:
        from digest.packs.install import after_migrate

        post_migrate.connect(after_migrate, sender=self)
        for part in PARTS_WITH_SWEEPS:
            import_module(f"{part}.sweeps")
