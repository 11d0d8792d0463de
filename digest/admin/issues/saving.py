"""The screen that a bookmarklet or a phone's share sheet opens to save a page for the next issue."""

import re

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, parse_int, render
from digest.editorial import crud
from digest.editorial.add_link import MAX_NOTE_LENGTH, save_for_next_issue
from digest.editorial.audit import ActionRefused
from digest.models import Edition, SavedLink

add_sidebar_link("desk", 65, gettext_lazy("Save a page"), "bookmark_add", "admin:save_page")


class SavePageForm(forms.Form):
    url = forms.CharField(label=gettext_lazy("Address"))
    title = forms.CharField(label=gettext_lazy("Headline, if not the page's own"), required=False, max_length=300)
    note = forms.CharField(
        label=gettext_lazy("Note for the editors"),
        required=False,
        max_length=MAX_NOTE_LENGTH,
        widget=forms.Textarea({"rows": 3, "autofocus": True}),
    )
    edition = forms.ModelChoiceField(
        Edition.objects.filter(is_sample=False), empty_label=None, label=gettext_lazy("Edition")
    )


def _read_shared_page(request: HttpRequest) -> dict[str, str]:
    """Android's share sheet puts the URL inside `text`."""
    url, text = request.GET.get("url", ""), request.GET.get("text", "")
    if not url and (match := re.search(r"https?://[!-~]+", text)):
        url, text = match[0], text.replace(match[0], "")
    return {"url": url, "title": request.GET.get("title", "")[:300], "note": text.strip()[:MAX_NOTE_LENGTH]}


@admin_site.page("save/", "save_page")
def save_page(request: HttpRequest) -> HttpResponse:
    waiting = SavedLink.objects.filter(digest=None).select_related("item", "edition").order_by("-id")
    if "remove" in request.POST:
        for link in waiting.filter(pk=parse_int(request.POST["remove"])):
            crud.delete(request.user, link)
        return redirect("admin:save_page")
    form = SavePageForm(request.POST or None, initial=_read_shared_page(request))
    if form.is_valid():
        try:
            digest = save_for_next_issue(request.user, **form.cleaned_data)
        except ActionRefused as refusal:
            form.add_error("url", str(refusal))
        else:
            added = _("Added to the draft of %(issue)s.") % {"issue": digest}
            messages.success(request, added if digest else _("Saved. The next draft will have it."))
            return redirect("admin:save_page")
    context = {"form": form, "waiting": waiting, "save_url": request.build_absolute_uri(request.path)}
    return render(request, "desk/issue/save_page.html", _("Save a page"), context)
