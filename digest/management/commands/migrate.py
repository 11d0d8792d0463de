from typing import Any

from django.conf import settings
from django.core.checks import Tags
from django.core.management import CommandError, CommandParser
from django.core.management.commands import migrate
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.db.schema import create_schema
from aggregator.signing_keys import Key
from aggregator.text.messages import render_message
from digest.editorial.audit import ActionRefused
from digest.operations.backups import storage
from digest.operations.backups.schema import RESTORE_PENDING_KEY, MigrationSchema
from digest.operations.locks import migrating
from digest.operations.stored_secrets import encrypt_with_current_key, undecryptable_secrets
lazy from digest.operations.backups.post_restore import finish_restore


class Command(migrate.Command, commands.Command):
    help = _("Brings the database up to date, after making a backup of it.")
    # The other checks import every URL and so the whole admin. `serve` runs them.
    requires_system_checks = [Tags.database, Tags.models]

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--no-backup", action="store_true", help=_("Go ahead without a backup."))

    def handle(self, *args: Any, **options: Any) -> None:
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
            return
        with migrating():
            schema = MigrationSchema()
            if schema.foreign:
                raise CommandError(_("This database was used by a newer Copydesk. Install that release again."))
            changing = options["app_label"] or schema.applied != schema.known
            # There is nothing to back up until the digest app has its tables.
            if changing and not options["no_backup"] and any(app == "digest" for app, _name in schema.applied):
                self.back_up(schema)
            if not (schema.applied or options["app_label"] or options["fake"] or options["fake_initial"]):
                create_schema(schema.loader, schema.known)
            super().handle(*args, **options)
            if not options["app_label"]:
                self.finish_a_restore()
                self.check_secrets()

    def back_up(self, schema: MigrationSchema) -> None:
        try:
            with self.progress(_("Backing up")) as progress:
                # Named by the number of applied migrations, so that a migration which fails at every start does not
                # rotate out the backup from before it.
                path = storage.create_and_rotate("before-upgrade", str(len(schema.applied)), progress=progress)
        except ActionRefused as refusal:
            text = _("Nothing was migrated. %(why)s To go ahead without a backup, run `copydesk migrate --no-backup`.")
            raise CommandError(text % {"why": refusal}) from refusal
        self.stdout.write(_("Backed up to %(file)s before migrating.") % {"file": path})

    def check_secrets(self) -> None:
        if settings.PREVIOUS_SECRET_KEY:
            encrypt_with_current_key()
        for _kind, message, _link in undecryptable_secrets():
            self.stdout.write(render_message(message))

    def finish_a_restore(self) -> None:
        if Key.objects.filter(name=RESTORE_PENDING_KEY).exists():
            with self.progress(_("Making the search index")) as progress:
                notes = finish_restore(progress)
            for each in notes:
                self.stdout.write(render_message(each))
