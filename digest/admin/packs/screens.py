"""Seeing the installed pack, exporting it, and importing another after a preview."""

from base64 import b64decode, b64encode
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from digest.admin import navigation
from digest.admin.base import confirm_with_undo
from digest.admin.site import admin_site, redirect_back, render
from digest.admin.uploads import SeveralFilesInput
from digest.editorial.audit import ActionRefused
from digest.editorial.packs import follow_list, import_pack, plan_import
from digest.editorial.roles import Role
from digest.packs import catalog, files
from digest.packs.components import PARTS
from digest.packs.exporting import export_pack
from digest.packs.loader import BUNDLED_PACKS, bundled_pack_files, read_pack
from digest.packs.merging import differences
from digest.packs.preview import sections

navigation.add_sidebar_link("setup", 35, gettext_lazy("Starter packs"), "package_2", "admin:packs", Role.ADMINISTRATOR)
FILES_INPUT = SeveralFilesInput({"id": "pack-files", "accept": ".zip,.toml", "required": True})


def _localized(record: dict[str, Any]) -> dict[str, Any]:
    return record | {name: catalog.localized_field(record, name) for name in ("name", "description")}


@admin_site.page("packs/", "packs", Role.ADMINISTRATOR)
def packs(request: HttpRequest, faults: tuple[str, ...] = ()) -> HttpResponse:
    own = {part.title: len(list(differences(part.installed(), part.current()))) for part in PARTS.values()}
    context = {
        "installed": _localized(catalog.installed_manifest()),
        "own": {title: count for title, count in own.items() if count},
        "shipped": [_localized(label) for label in catalog.bundled_manifests().values()],
        "starters": {key: _localized(starter) for key, starter in PARTS["starters"].installed().items()},
        "faults": faults,
        "files": FILES_INPUT.render("files", None),
    }
    return render(request, "desk/packs/packs.html", _("Starter packs"), context, status=400 if faults else 200)


def _submitted_files(request: HttpRequest) -> files.PackFiles:
    if (name := request.POST.get("shipped")) in BUNDLED_PACKS:
        return bundled_pack_files(str(name))
    if carried := request.POST.get("carried"):
        try:
            return files.from_zip(b64decode(carried))
        except ValueError as fault:
            raise ActionRefused(_("That cannot be done here.")) from fault
    uploads = request.FILES.getlist("files")
    if len(uploads) == 1 and not str(uploads[0].name).lower().endswith(".toml"):
        return files.from_zip(uploads[0].read(files.MAX_PACK_BYTES + 1))
    return files.decode_files((str(each.name), each.read(files.MAX_PACK_BYTES + 1)) for each in uploads)


@admin_site.page("packs/import/", "pack_import", Role.ADMINISTRATOR)
def pack_import(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return redirect("admin:packs")
    overwrite = bool(request.POST.get("overwrite"))
    try:
        pack = read_pack(texts := _submitted_files(request))
        plan = plan_import(pack, overwrite)
        if "mark" in request.POST:
            try:
                decision = import_pack(request.user, pack, overwrite, request.POST["mark"])
            except ActionRefused as refusal:
                messages.error(request, str(refusal))
            else:
                text = _("Imported %(name)s, version %(version)s.") % _localized(plan.label)
                confirm_with_undo(request, text, decision)
                return redirect("admin:packs")
    except files.InvalidPack as error:
        return packs(request, error.faults)
    context = {
        "label": _localized(plan.label),
        "sections": (shown := sections(plan)),
        "keeps": any(section.kept for section in shown),
        "mark": plan.mark,
        "overwrite": overwrite,
        "carried": b64encode(files.as_zip(texts)).decode(),
    }
    return render(request, "desk/packs/preview.html", _("Starter packs"), context)


@admin_site.page("packs/export/", "pack_export", Role.ADMINISTRATOR)
def pack_export(request: HttpRequest) -> HttpResponse:
    saved_as = {"Content-Disposition": f'attachment; filename="{catalog.installed_manifest()["id"]}-pack.zip"'}
    return HttpResponse(files.as_zip(export_pack("with_sources" in request.GET)), "application/zip", headers=saved_as)


@admin_site.page("packs/follow/", "pack_follow", Role.ADMINISTRATOR)
@require_POST
def pack_follow(request: HttpRequest) -> HttpResponse:
    result = follow_list(request.user, request.POST.get("list", ""))
    counts = {"added": len(result.added), "known": result.known}
    messages.success(request, _("Sources added: %(added)s, already followed: %(known)s.") % counts)
    return redirect_back(request)
