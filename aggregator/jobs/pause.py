"""The switches that pause collection, LLM calls or sending. They apply to sweeps, commands and the admin."""

from django.db import models
from django.utils.translation import pgettext_lazy

from aggregator.jobs.models import Pause
from aggregator.text.messages import stored_message


class Switch(models.TextChoices):
    COLLECTION = "collection", pgettext_lazy("switch", "Collection")
    MODEL = "model", pgettext_lazy("switch", "Model calls")
    SENDING = "sending", pgettext_lazy("switch", "Sending")


PAUSE_MESSAGES = {
    Switch.COLLECTION: stored_message("Collection is paused. Resume it on the desk, under Status."),
    Switch.MODEL: stored_message("Model calls are paused. Resume them on the desk, under Status."),
    Switch.SENDING: stored_message("Sending is paused. Resume it on the desk, under Status."),
}


def paused(switch: Switch) -> bool:
    return Pause.objects.filter(switch=switch).exists()
