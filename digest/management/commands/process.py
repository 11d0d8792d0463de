from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.spending.models import Receipt
from aggregator.text.messages import render_message
from digest.assess.category_updates import update_categories
from digest.assess.field_changes import apply_changed_field
from digest.assess.pipeline import assess_waiting, update_source_quality
from digest.assess.rule_changes import apply_changed_rules
from digest.calibration.tasks import train_and_apply_now
from digest.llm_tasks import run_llm_tasks
from digest.references.tasks import compare_and_teach
from digest.schedule import rebuild_drafts_awaiting_embeddings
from digest.stories import grouping
from digest.tasks import Progress, drain
from sources.discovery.follow import follow_links
from sources.item_queue import failed_items
from sources.models import Stage
from sources.newsletters.messages import process_messages
from sources.tasks import read_waiting, requeue_postponed_pages
lazy from digest.llm.prompt_preview import check_llm_connections


def _follow_links(progress: Progress) -> None:
    follow_links()
    drain(Stage.NEW, read_waiting, progress)


class Command(commands.Command):
    help = _("Takes every waiting article through rules, full text, assessment and grouping.")

    def handle(self, *args: Any, **options: Any) -> None:
        requeue_postponed_pages()
        steps: list[tuple[str, Callable[[Progress], object]]] = [
            (_("Getting the embedding model"), grouping.ensure_embedding_model),
            (_("Rules and full text"), partial(drain, Stage.NEW, read_waiting)),
            (_("Following links"), _follow_links),
            (_("Scoring"), partial(drain, Stage.READ, assess_waiting)),
        ]
        while process_messages():
            pass
        apply_changed_rules()
        apply_changed_field()
        for label, step in steps:
            with self.progress(label) as progress:
                step(progress)
        with self.progress(_("Grouping")) as progress:
            grouped = drain(Stage.ASSESSED, grouping.group_waiting, progress)
            grouping.regroup_recent()
            while update_categories():
                pass
            rebuild_drafts_awaiting_embeddings()
        with self.progress(_("Asking the language model")) as progress:
            run_llm_tasks(progress)
        self._test_unused_llm()
        compare_and_teach()
        train_and_apply_now()
        update_source_quality()
        self.stdout.write(_("Articles processed: %(n)s.") % {"n": grouped})
        if stuck := failed_items().count():
            self.stdout.write(_("Articles whose processing failed three times: %(n)s.") % {"n": stuck})

    def _test_unused_llm(self) -> None:
        """Only a draft needs the LLM, so a wrong key or address would otherwise first show at the draft time."""
        services = [provider.service for provider in settings.LLM_PROVIDERS]
        if not services or Receipt.objects.filter(service__in=services, state=Receipt.State.ANSWERED).exists():
            return
        for result in check_llm_connections():
            if result.fault:
                values = {"model": result.model, "service": result.service, "why": render_message(result.fault)}
                self.stderr.write(_("%(model)s at %(service)s: %(why)s") % values)
