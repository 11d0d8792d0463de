from argparse import ArgumentParser
from pathlib import Path
from textwrap import indent
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from digest.editorial.packs import import_pack, plan_import
from digest.packs import catalog, files, preview
from digest.packs.exporting import export_pack
from digest.packs.loader import BUNDLED_PACKS, bundled_pack_files, read_pack


class Command(commands.Command):
    help = _("Lists, exports and imports packs: everything that is particular to a field.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)
        verbs.add_parser("list", help=_("The installed pack, and those that come with Copydesk."))
        export = verbs.add_parser("export", help=_("Writes the desk's pack, with your changes."))
        export.add_argument("path", type=Path, help=_("A new folder, or a new file whose name ends in .zip."))
        export.add_argument("--with-sources", action="store_true", help=_("Make our sources its starter list"))
        load = verbs.add_parser("import", help=_("Imports a pack, and keeps your changes."))
        load.add_argument(
            "pack", help=_("A folder, a zip file, or one of: %(names)s.") % {"names": ", ".join(BUNDLED_PACKS)}
        )
        load.add_argument("--preview", action="store_true", help=_("Show the differences and change nothing."))
        load.add_argument("--overwrite", action="store_true", help=_("Let the pack replace our own changes"))

    def handle(self, *args: Any, verb: str, **options: Any) -> None:
        if verb == "export":
            self._export(options["path"], options["with_sources"])
        elif verb == "import":
            self._import(options["pack"], options["preview"], options["overwrite"])
        else:
            shown = [
                (_("Installed"), catalog.installed_manifest()),
                *(("", x) for x in catalog.bundled_manifests().values()),
            ]
            for state, label in shown:
                self.stdout.write(
                    f"{label['id']:<10} {label['version']:>3}  {catalog.localized_field(label)}  {state}".rstrip()
                )

    def _export(self, path: Path, with_sources: bool) -> None:
        texts = export_pack(with_sources)
        try:
            if path.suffix.lower() == ".zip":
                with path.open("xb") as file:
                    file.write(files.as_zip(texts))
            else:
                path.mkdir(parents=True)
                for name, text in texts.items():
                    (path / name).write_text(text, "utf-8")
        except OSError as fault:
            raise CommandError(f"{fault.filename}: {fault.strerror}") from fault
        self.stdout.write(_("The pack is in %(path)s.") % {"path": path})

    def _import(self, source: str, only_preview: bool, overwrite: bool) -> None:
        try:
            pack = read_pack(bundled_pack_files(source) if source in BUNDLED_PACKS else files.from_path(Path(source)))
            plan = plan_import(pack, overwrite)
            if not only_preview:
                import_pack(None, pack, overwrite)
        except files.InvalidPack as fault:
            raise CommandError(f"{_('Nothing was changed.')}\n{fault}") from fault
        for section in preview.sections(plan):
            self.stdout.write(str(section.title))
            for line in (*section.changes, *section.kept):
                self.stdout.write(f"  {line.what}  {line.name}".rstrip())
                for detail in line.details:
                    self.stdout.write(indent(detail, "      "))
        done = _("Imported %(name)s, version %(version)s.") % (
            plan.label | {"name": catalog.localized_field(plan.label)}
        )
        self.stdout.write(_("Nothing was changed.") if only_preview else done)
