"""The admin screen for the "Same story?" review queue."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.admin.base import confirm_with_undo
from digest.admin.issues.actions import answer_doubt
from digest.admin.navigation import add_sidebar_link
from digest.admin.site import admin_site, render
from digest.admin.stories.search import parse_id
from digest.models import Membership
from digest.stories.review_queue import open_reviews

add_sidebar_link("desk", 40, gettext_lazy("Same story?"), "compare_arrows", "admin:doubts")


@admin_site.page("doubts/", "doubts")
def review_queue_page(request: HttpRequest) -> HttpResponse:
    """Shows one pair at a time, the most important for the next issue first. `skip` is the number of pairs skipped."""
    if request.method == "POST":
        result = answer_doubt(request.user, request.POST)
        confirm_with_undo(request, result.text, result.decision)
        return HttpResponseRedirect(request.get_full_path())
    count, skip = open_reviews().count(), parse_id(request.GET.get("skip", "")) or 0
    context: dict[str, object] = {"count": count, "skip": skip}
    if doubt := next(iter(open_reviews()[skip : skip + 1]), None):
        members = Membership.objects.select_related("story", "item__source", "item__assessment")
        pair = [members.get(item=item) for item in (doubt.first_id, doubt.second_id)]
        sides = [(each, members.filter(story=each.story).exclude(item__in=[m.pk for m in pair])[:3]) for each in pair]
        context |= {"doubt": doubt, "sides": sides, "together": pair[0].story_id == pair[1].story_id}
    return render(request, "desk/stories/review_queue.html", _("Same story?"), context)
