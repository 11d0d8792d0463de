"""Admin views to add a source by URL, preview its settings, import or export a list of sources, and add one link."""

import json
import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from aggregator.encryption import any_undecryptable, decrypt, encrypt
from aggregator.jobs.sweeps import wake
from digest.admin.site import admin_site, render
from digest.admin.sources.forms import SECRET_HELP, SourceForm, TimeZoneField, check_proxy
from digest.admin.uploads import UploadField
from digest.editorial import crud, sources
from digest.editorial.audit import ActionRefused
from digest.models import Publication
from sources.adapters import KIND_CHOICES, adapter_for, html_list
from sources.address_secrets import find_path_keys, masked, without_secrets
from sources.catalog import importer, opml
from sources.catalog.autodiscovery import DiscoveredSource, find_source, preview
from sources.models import Source, Tier
lazy from aggregator.http import HttpError
lazy from sources.adapters.base import ParseError
lazy from sources.fulltext.fetch import fetch_article


class SourceUrlForm(forms.Form):
    address = forms.CharField(
        label=gettext_lazy("Address"), widget=forms.TextInput({"autofocus": True, "inputmode": "url"})
    )
    secret = forms.CharField(
        label=gettext_lazy("Secret header"),
        help_text=SECRET_HELP,
        required=False,
        max_length=2000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    proxy = forms.CharField(label=gettext_lazy("Proxy"), required=False, max_length=500, validators=[check_proxy])


class ConfirmSourceForm(forms.Form):
    """Carries the preview's result in hidden fields, so that saving does not fetch the source again."""

    url = forms.CharField(widget=forms.HiddenInput)
    kind = forms.ChoiceField(
        choices=[pair for pair in KIND_CHOICES if adapter_for(pair[0]).has_web_address], widget=forms.HiddenInput
    )
    secret = forms.CharField(required=False, max_length=2000, widget=forms.HiddenInput)
    proxy = forms.CharField(required=False, max_length=500, validators=[check_proxy], widget=forms.HiddenInput)
    options = forms.JSONField(required=False, widget=forms.HiddenInput)
    name = forms.CharField(label=gettext_lazy("Name"), required=False, max_length=200)
    tier = forms.ChoiceField(label=gettext_lazy("Tier"), choices=Tier.choices)
    time_zone = TimeZoneField(label=gettext_lazy("Time zone"), required=False)

    def clean_options(self) -> dict[str, str]:
        """Keep only the options that the kind has."""
        given, kind = self.cleaned_data["options"], self.cleaned_data.get("kind")
        names = {option.name for option in adapter_for(kind).options} if kind and isinstance(given, dict) else set()
        return {name: str(given[name])[:500] for name in names if given.get(name)}


class SourceImportForm(forms.Form):
    file = UploadField(label=gettext_lazy("File"))
    tier = forms.ChoiceField(label=gettext_lazy("Tier"), choices=Tier.choices, initial=Tier.REGULAR)
    time_zone = TimeZoneField(
        label=gettext_lazy("Time zone"), help_text=gettext_lazy("For dates that have no time zone."), required=False
    )
    in_discovery = forms.BooleanField(
        label=gettext_lazy("Add as trial sources"),
        help_text=gettext_lazy(
            "Trial sources are fetched in turns, twenty at a time. Good for a long list that you have not judged yet."
        ),
        required=False,
    )


class AddLinkForm(forms.Form):
    url = forms.CharField(
        label=gettext_lazy("Address"), widget=forms.TextInput({"autofocus": True, "inputmode": "url"})
    )
    title = forms.CharField(
        label=gettext_lazy("Headline"),
        help_text=gettext_lazy("Leave empty to take the page's own."),
        required=False,
        max_length=500,
    )


def _to_sources() -> HttpResponse:
    return HttpResponseRedirect(reverse("admin:sources_source_changelist"))


def add_source_by_url(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {}
    if "follow" in request.POST:
        follow = context["follow"] = ConfirmSourceForm(request.POST, auto_id="follow_%s")
        if follow.is_valid():
            return _create_source(request, follow.cleaned_data)
        form = SourceUrlForm(initial={"address": request.POST.get("url")})
    elif (form := SourceUrlForm(request.POST or None)).is_valid():
        typed = form.cleaned_data
        try:
            address = request.POST.get("other") or typed["address"]
            kind = html_list.ADAPTER.kind if "as_list" in request.POST else ""
            source = importer.new_source(address, kind=kind, secret=typed["secret"], proxy=typed["proxy"])
        except ValueError as fault:
            form.add_error("address", str(fault))
        else:
            source.time_zone = Publication.current().time_zone
            context = _preview_context(request, find_source(source))
    return render(request, "desk/sources/paste.html", _("Add a source"), {"form": form, **context})


def _preview_context(request: HttpRequest, found: DiscoveredSource) -> dict[str, Any]:
    source = found.source
    context = {"found": found, "address": masked(source.url), "followed": importer.find_existing_source(source.url)}
    if source.adapter.options:
        fields = {f"{source.kind}_{name}": value for name, value in source.options.items()}
        # In the session and not in the link, which browsers and proxies record.
        private, name = {"url": source.url, "new_secret": source.secret, "proxy": source.proxy}, secrets.token_hex(8)
        request.session[f"pasted {name}"] = encrypt(json.dumps(private))
        query = urlencode(
            {"kind": source.kind, "pasted": name, "time_zone": source.time_zone, "name": source.name, **fields}
        )
        context["by_hand"] = f"{reverse('admin:sources_source_add')}?{query}"
        if found.error and source.adapter.needs_options:
            return context
    initial = {name: getattr(source, name) for name in ConfirmSourceForm.base_fields}
    return context | {"follow": ConfirmSourceForm(initial=initial, auto_id="follow_%s")}


def pasted_values(request: HttpRequest) -> dict[str, str]:
    """The address, secret and proxy that were typed before the editor went on to the whole form."""
    text = decrypt(request.session.get(f"pasted {request.GET.get('pasted')}", ""))
    return dict(json.loads(text)) if text else {}


def _create_source(request: HttpRequest, fields: dict[str, Any]) -> HttpResponse:
    try:
        source = importer.new_source(**fields)
    except ValueError as fault:
        raise ActionRefused(str(fault)) from fault
    if importer.find_existing_source(source.url):
        raise ActionRefused(_("You already follow that address."))
    crud.add(request.user, source)
    wake("fetch")
    messages.success(request, _("%(source)s is added, and will be fetched in a moment.") % {"source": source})
    return _to_sources()


@admin_site.page("sources/source/try/", "source_try")
@require_POST
def try_source(request: HttpRequest) -> HttpResponse:
    pk = request.GET.get("id", "")
    form = SourceForm(request.POST, instance=get_object_or_404(Source, pk=pk) if pk.isdecimal() else None)
    found = preview(form.instance) if form.is_valid() and form.instance.adapter.has_web_address else None
    context = {"form": form, "found": found, "page": found and _first_page(found)}
    return TemplateResponse(request, "desk/sources/source_tried.html", context)


def _first_page(found: DiscoveredSource) -> Any:
    """The result of the detail-page selectors on the first entry's page, or the error from fetching it."""
    if not (found.records and any(name.startswith("detail_") for name in found.source.options)):
        return None
    try:
        return fetch_article(found.source, found.records[0].entry.url)
    except (HttpError, ParseError) as fault:
        return {"error": fault.note}


@admin_site.page("sources/source/import/", "sources_import")
def import_sources_view(request: HttpRequest) -> HttpResponse:
    form = SourceImportForm(
        request.POST or None, request.FILES or None, initial={"time_zone": Publication.current().time_zone}
    )
    result = None
    if form.is_valid():
        data = form.cleaned_data.pop("file").read(importer.MAX_FILE_BYTES + 1)
        try:
            result = sources.import_sources(request.user, data, **form.cleaned_data)
        except ActionRefused as refusal:
            form.add_error("file", str(refusal))
    if result and not result.problems:
        messages.success(request, result.summary)
        return _to_sources()
    return render(request, "desk/sources/import.html", _("Import sources"), {"form": form, "result": result})


@admin_site.page("sources/source/export/", "sources_export")
def export_sources_view(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="sources.catalog.opml"'}
    # Without the key in its path, an address names no feed.
    sources = list(Source.objects.all())
    omitted = [each for each in sources if find_path_keys(each.url) or any_undecryptable(each.url)]
    if omitted:
        text = _("The OPML file leaves out these sources, whose address has a key in its path: %(names)s.")
        messages.warning(request, text % {"names": ", ".join(map(str, omitted))})
    sources = [each for each in sources if each not in omitted]
    for source in sources:
        source.url = without_secrets(source.url)
    return HttpResponse(opml.write(sources), "text/x-opml; charset=utf-8", headers=headers)


@admin_site.page("sources/source/link/", "add_link")
def add_link(request: HttpRequest) -> HttpResponse:
    form = AddLinkForm(request.POST or None, initial={"url": request.GET.get("url", "")})
    if form.is_valid():
        try:
            item = sources.add_link(request.user, **form.cleaned_data)
        except ActionRefused as refusal:
            form.add_error("url", str(refusal))
        else:
            messages.success(request, _("“%(title)s” was added to the articles.") % {"title": item})
            return HttpResponseRedirect(f"{reverse('admin:index')}sources/item/{item.pk}/change/")
    return render(request, "desk/sources/link.html", _("Add a link"), {"form": form})
