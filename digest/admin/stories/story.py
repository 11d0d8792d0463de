"""The admin screen for one story: its items, why they were grouped, and the merge, split, move and follow-up
actions.
"""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from digest.admin.base import confirm_with_undo
from digest.admin.site import admin_site, render
from digest.admin.stories.search import parse_id, resolve_story, search_stories
from digest.editorial.audit import ActionRefused
from digest.editorial.credits import set_credits
from digest.editorial.follow import follow
from digest.editorial.merge import record_merge
from digest.editorial.move import move, split
from digest.models import Membership, Story

MAX_SUGGESTIONS = 12


def story_admin_url(story: Story | int | str) -> str:
    return reverse("admin:digest_story_change", args=[getattr(story, "pk", story)])


def story_page(request: HttpRequest, pk: str) -> HttpResponse:
    try:
        story = resolve_story(pk)
    except ActionRefused as refusal:
        raise Http404(str(refusal)) from refusal
    if str(story.pk) != pk:
        return HttpResponseRedirect(story_admin_url(story))
    context = {
        "story": story,
        "members": _in_reading_order(story),
        "leads": {ids[0] for ids in story.leads.values()},
        "related": _related_items(story),
        "follow_ups": story.followed_by.order_by("news_at")[:MAX_SUGGESTIONS],
        "relations": story.relations.select_related("other").order_by("-near_miss", "-closeness")[:6],
        "entries": story.entries.select_related("digest__edition"),
    }
    return render(request, "desk/stories/story.html", _("Story"), context)


def _related_items(story: Story) -> set[int]:
    """The articles that are not credited under the main source of any language."""
    members = set(story.members.exclude(item__assessment__rejected=True).values_list("item", flat=True))
    return members.difference(*(each["items"] for each in story.credits.values())) if story.credits else set()


def _in_reading_order(story: Story) -> list[Membership]:
    """The main report first and the rest by time, each followed by its duplicates."""
    members = story.members.select_related("item__source", "item__assessment").in_bulk()

    def order(member: Membership) -> tuple[object, ...]:
        head = members.get(member.duplicate_of_id, member)
        return head.item_id != story.lead_id, head.item.news_at, head.item_id, member is not head, member.item.news_at

    return sorted(members.values(), key=order)


@admin_site.page("digest/story/<str:pk>/choose/", "story_choose")
def choose_other_story(request: HttpRequest, pk: str) -> HttpResponse:
    """Picks the other story for a merge, a move or a follow-up."""
    story, verb, query = resolve_story(pk), request.GET.get("do", ""), request.GET.get("q", "").strip()
    titles = {
        "merge": _("Merge with which story?"),
        "move": _("Move to which story?"),
        "follow": _("Which story is it a follow-up of?"),
    }
    moving = story.members.filter(item__in=_selected_ids(request.GET.getlist("item"))).select_related("item")
    if verb not in titles or (verb == "move" and not moving):
        return HttpResponseRedirect(story_admin_url(story))
    others = Story.objects.filter(merged_into=None, size__gt=0, is_sample=story.is_sample).exclude(pk=story.pk)
    offered = list((search_stories(others, query) if query else others).order_by("-news_at")[:MAX_SUGGESTIONS])
    if not query:
        related = story.relations.select_related("other").order_by("-closeness")[:MAX_SUGGESTIONS]
        offered = list(dict.fromkeys([*(relation.other for relation in related), *offered]))[:MAX_SUGGESTIONS]
    context = {"story": story, "verb": verb, "query": query, "moving": moving, "offered": offered}
    return render(request, "desk/stories/choose.html", titles[verb], context)


@admin_site.page("digest/story/<str:pk>/rearrange/", "story_rearrange")
@require_POST
def rearrange(request: HttpRequest, pk: str) -> HttpResponse:
    story, items, other = resolve_story(pk), _selected_ids(request.POST.getlist("item")), request.POST.get("other", "")
    match request.POST.get("do"):
        case "merge":
            decision, text = record_merge(request.user, [story, resolve_story(other)]), _("Merged.")
        case "split":
            decision, text = split(request.user, story, items), _("Split off into this new story.")
        case "confirm-credit":
            decision, text = set_credits(request.user, story, items, credited=True), _("Credit confirmed.")
        case "remove-credit":
            decision, text = set_credits(request.user, story, items, credited=False), _("Marked as related.")
        case "choose":
            if not items:
                raise ActionRefused(_("Tick at least one article first."))
            query = urlencode([("do", "move"), *(("item", item) for item in sorted(items))])
            return HttpResponseRedirect(f"{reverse('admin:story_choose', args=[story.pk])}?{query}")
        case "move":
            decision, text = move(request.user, story, items, resolve_story(other)), _("Moved to this story.")
        case "follow":
            decision, text = follow(request.user, story, resolve_story(other)), _("Marked as a follow-up.")
        case "unfollow":
            decision, text = follow(request.user, story, None), _("It is no longer a follow-up.")
        case _unknown:
            return HttpResponseRedirect(story_admin_url(story))
    confirm_with_undo(request, text, decision)
    return HttpResponseRedirect(story_admin_url(decision.target_id))


def _selected_ids(values: list[str]) -> set[int]:
    return set(filter(None, map(parse_id, values)))
