"""The admin screen that previews and then imports a list of subscribers."""

from dataclasses import asdict, dataclass, replace

from django import forms
from django.contrib import messages
from django.core import signing
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.csv_files import CsvError
from digest.admin.site import admin_site, render
from digest.admin.uploads import UploadField
from digest.delivery import actions, importing
from digest.delivery.list_columns import Meaning
from digest.delivery.list_reader import LARGEST_FILE, Listing, list_table, list_text, read_listing
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Role
from digest.models import Edition

# The file travels in the preview's form, so that no copy of it is left behind. This is what a form can carry.
MAX_PAYLOAD_BYTES = 4_500_000
PROBLEMS_SHOWN = 100


@dataclass(frozen=True)
class Upload:
    edition: int
    name: str
    text: str
    previewed: dict[str, str]  # The meaning of each column that the last preview was counted with, by number.


class SubscriberImportForm(forms.Form):
    file = UploadField(label=gettext_lazy("A CSV file"), required=False)
    typed = forms.CharField(
        label=gettext_lazy("Or addresses, one on each line"), required=False, widget=forms.Textarea({"rows": 4})
    )
    edition = forms.ModelChoiceField(
        Edition.objects.filter(is_sample=False), label=gettext_lazy("Subscribe them to"), empty_label=None
    )


@admin_site.page("digest/subscriber/import/", "subscribers_import", Role.PUBLISHER)
def import_subscribers(request: HttpRequest) -> HttpResponse:
    if "parcel" in request.POST:
        return _after_preview(request)
    form = SubscriberImportForm(request.POST, request.FILES) if request.method == "POST" else SubscriberImportForm()
    if form.is_valid():
        try:
            upload = _upload(form)
            return _preview(request, upload, read_listing(list_table(upload.text)), form.cleaned_data["edition"])
        except CsvError as fault:
            form.add_error("file", str(fault))
    return render(request, "desk/delivery/import.html", _("Import subscribers"), {"form": form})


def _upload(form: SubscriberImportForm) -> Upload:
    file, typed, edition = (form.cleaned_data[name] for name in ("file", "typed", "edition"))
    if not (file or typed):
        raise CsvError(_("Choose a file, or paste some addresses."))
    text = list_text(file.read(LARGEST_FILE + 1)) if file else typed
    return Upload(edition.pk, file.name if file else "", text, {})


def _meanings(listing: Listing) -> dict[str, str]:
    return {str(column.number): column.meaning or "" for column in listing.columns}


def _preview(request: HttpRequest, upload: Upload, listing: Listing, edition: Edition) -> HttpResponse:
    parcel = signing.dumps(asdict(replace(upload, previewed=_meanings(listing))), salt="import", compress=True)
    if len(parcel) > MAX_PAYLOAD_BYTES:
        raise CsvError(_("This list is too long for a form. Split it, or use the command `subscribers import`."))
    context = {
        "parcel": parcel,
        "edition": edition,
        "listing": listing,
        "meanings": Meaning.choices,
        "summary": importing.summary(importing.preview(listing, edition), listing),
        "problems": listing.problems[:PROBLEMS_SHOWN],
        "more_problems": max(len(listing.problems) - PROBLEMS_SHOWN, 0),
    }
    return render(request, "desk/delivery/import.html", _("Import subscribers"), context)


def _after_preview(request: HttpRequest) -> HttpResponse:
    try:
        upload = Upload(**signing.loads(request.POST["parcel"], salt="import", max_age=86_400))
        edition = Edition.objects.get(pk=upload.edition)
    except signing.BadSignature, TypeError, Edition.DoesNotExist:
        raise ActionRefused(_("That preview is out of date. Choose the file again.")) from None
    posted = {n: request.POST.get(f"column_{n}", meaning) for n, meaning in upload.previewed.items()}
    chosen = {int(number): Meaning(meaning) for number, meaning in posted.items() if meaning in Meaning.values}
    listing = read_listing(list_table(upload.text), chosen)
    # Only what the publisher has seen counted is imported, so a changed column always gives a new preview.
    if "update" in request.POST or listing.questions or _meanings(listing) != upload.previewed:
        try:
            return _preview(request, upload, listing, edition)
        except CsvError as fault:
            raise ActionRefused(str(fault)) from fault
    counts = actions.import_list(request.user, listing, edition, upload.name)
    messages.success(request, " · ".join(f"{label}: {count}" for label, count in importing.summary(counts, listing)))
    return HttpResponseRedirect(reverse("admin:digest_subscriber_changelist"))
