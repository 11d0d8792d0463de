"""The first-run setup page, reached by the one-time link."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.csp import CSP
from django.views.decorators.cache import never_cache
from django.views.decorators.csp import csp_override

from aggregator.config.csp import PUBLIC_POLICY
from aggregator.db.locks import editorial_transaction
from aggregator.text.language import locale_of
from digest.editorial.audit import ActionRefused
from digest.editorial.crud import change
from digest.editorial.first_editor import create_first_editor, is_valid_setup_token
from digest.editorial.packs import import_pack
from digest.models import Edition, Publication
from digest.packs.loader import BLANK
from digest.web.locale import set_language_cookie
from digest.web.login import BACKEND
from digest.web.setup.forms import AccountForm, SetupPublicationForm, SourcesForm
from sources.catalog.importer import add_sources
lazy from digest.draft_now import request_draft
lazy from digest.sample.build import match_sample_language


@csp_override(PUBLIC_POLICY | {"script-src": [CSP.SELF]})
@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not is_valid_setup_token(token):
        return render(request, "setup/used.html", status=404)
    data = request.POST or None
    account, publication, sources = AccountForm(data), SetupPublicationForm(data, label_suffix=""), SourcesForm(data)
    if not all([account.is_valid(), publication.is_valid(), sources.is_valid()]):
        return render(request, "setup/form.html", {"account": account, "publication": publication, "sources": sources})
    user, chosen = account.save(commit=False), sources.sources()
    try:
        with editorial_transaction():
            create_first_editor(token, user)
            _save_publication_settings(user, publication.cleaned_data)
            if pack := sources.new_pack():
                import_pack(user, pack)
            add_sources(chosen)
    except ActionRefused:
        return render(request, "setup/used.html", status=404)
    login(request, user, BACKEND)
    # Imported here because it loads the whole pipeline.

    match_sample_language()
    next_page = (
        "admin:field" if sources.cleaned_data["pack"] == BLANK else "admin:draft_now" if chosen else "admin:index"
    )
    if next_page == "admin:draft_now":
        request_draft(user, Edition.main())
    response = redirect(next_page)
    set_language_cookie(response, settings.LANGUAGE_COOKIE_NAME, locale_of(publication.cleaned_data["language"]))
    return response


def _save_publication_settings(user: User, answers: dict[str, Any]) -> None:
    own = {
        Publication.current(): ("name", "language", "time_zone"),
        Edition.main(): ("name", "language", "send_time", "unattended"),
    }
    for row, names in own.items():
        for name in names:
            setattr(row, name, answers[name])
        change(user, row, names)
    # The schedule starts now: an issue that would have been due earlier today is not late.
    Edition.objects.update(created_at=timezone.now())
