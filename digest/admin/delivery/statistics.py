"""The screen of totals about readers, a sponsor's report, and the sign-up form's snippets."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text.language import locale_of
from digest.admin.cards import DashboardCard, dashboard_card
from digest.admin.charts import bars
from digest.admin.downloads import csv_download
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, parse_int, render
from digest.delivery import statistics
from digest.delivery.formatting import short_date
from digest.delivery.opt_in import consent_wording
from digest.editorial.roles import Role, role_of
from digest.models import Edition, Publication
from digest.publication import querysets

add_sidebar_link("audience", 5, gettext_lazy("Statistics"), "monitoring", "admin:statistics")
PERIODS = (7, 30, 90)
ROWS_SHOWN = 12


@admin_site.page("statistics/", "statistics")
def overview(request: HttpRequest) -> HttpResponse:
    days = asked if (asked := parse_int(request.GET.get("days"))) in PERIODS else PERIODS[1]
    editions, today = Edition.objects.filter(is_sample=False), timezone.localdate()
    chosen = querysets.issues(include_reserved=True).filter(pk=parse_int(request.GET.get("issue"))).first()
    edition = (
        chosen.edition if chosen else editions.filter(slug=request.GET.get("edition", "")).first() or Edition.main()
    )
    since = today - timedelta(days - 1)
    issues = list(
        querysets.issues(include_reserved=True).filter(edition=edition, date__gte=since).select_related("edition")
    )
    totals, clicks = statistics.issue_totals(issues), statistics.click_breakdown([chosen] if chosen else issues)
    sizes, origins = statistics.list_sizes(since, today), statistics.joined_by_origin(since)
    breakdowns = {
        _("By entry"): clicks.entries,
        _("By section"): clicks.sections,
        _("By category"): clicks.categories,
        _("By source"): clicks.sources,
    }
    may_publish = role_of(request.user) >= Role.PUBLISHER
    context = {
        "days": days,
        "periods": PERIODS,
        "edition": edition,
        "editions": editions,
        "chosen": chosen,
        "issues": totals,
        "has_clicks": edition.count_clicks or any(each.clicks or each.filtered for each in totals),
        "clicks_by_issue": bars((short_date(each.digest.date), each.clicks) for each in reversed(totals)),
        "breakdowns": [(title, bars(found.most_common(ROWS_SHOWN))) for title, found in breakdowns.items() if found],
        "sizes": bars((short_date(day), size) for day, size in sizes),
        "size": sizes[-1][1],
        "joined": origins.total(),
        "lost": statistics.lost_since(since),
        "origins": bars(origins.most_common(ROWS_SHOWN)),
        "may_publish": may_publish,
        "sponsors": sorted(set(statistics.printed_sponsors().values_list("credit", flat=True))) if may_publish else [],
    }
    return render(request, "desk/delivery/statistics.html", _("Statistics"), context)


@admin_site.page("statistics/sponsor.csv", "sponsor_report", Role.PUBLISHER)
def sponsor_report(request: HttpRequest) -> Any:
    if not (rows := list(statistics.sponsor_rows(request.GET.get("name", "").replace("\0", "")))):
        raise Http404
    headings = [_("Edition"), _("Date"), _("Messages sent"), _("Link"), _("Clicks"), _("Filtered")]
    return csv_download("sponsor-report.csv", [headings, *rows])


@admin_site.page("sign-up-form/", "sign_up_form", Role.PUBLISHER)
def sign_up_form(request: HttpRequest) -> HttpResponse:
    editions, ref = querysets.open_editions(), request.GET.get("ref", "my-site").strip()[:80]
    edition = editions.filter(slug=request.GET.get("edition", "")).first() or editions.first()
    context = {"editions": editions, "edition": edition, "ref": ref}
    if edition and not Publication.current().private:
        address = settings.SITE_URL + reverse("embedded_sign_up")
        values = {"address": address, "query": urlencode({"edition": edition.slug, "ref": ref})}
        with translation.override(locale_of(edition.language)):
            values["wording"] = consent_wording([edition])
            for kind in ("form", "frame"):
                context[kind] = render_to_string(f"subscriptions/{kind}_snippet.html", context | values).strip()
    return render(request, "desk/delivery/sign_up_form.html", _("Sign-up form for another site"), context)


@dashboard_card
def last_issue_card(request: HttpRequest) -> DashboardCard | None:
    published = querysets.issues(include_reserved=True).filter(edition__is_sample=False)
    if not (last := published.order_by("-published_at").first()):
        return None
    (totals,) = statistics.issue_totals([last])
    if not totals.sent:
        return None
    values = {"issue": last, "sent": totals.sent, "left": totals.left}
    text = _("%(issue)s went to %(sent)s readers. Unsubscribed since: %(left)s.") % values
    figure = _("Clicks: %(n)s") % {"n": totals.clicks} if last.edition.count_clicks else ""
    return DashboardCard(
        _("How the last issue did"), text, f"{reverse('admin:statistics')}?issue={last.pk}", figure=figure
    )
