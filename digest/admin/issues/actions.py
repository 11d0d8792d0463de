"""What each button of the issue editor does: it reads the form and calls one editorial function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _

from digest.admin.site import parse_int
from digest.editorial import approve, correct, credits, draft_entries, draft_order, muting, review_match, rewrite
from digest.editorial.add_link import add_by_url
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.draft_edits import DraftEdit, StaleVersion
from digest.editorial.roles import Actor
from digest.images.resize import MAX_IMAGE_BYTES
from digest.models import BlockPlace, Category, Decision, Digest, Doubt, Entry, Story, Tag
from sources.models import Source


@dataclass(frozen=True)
class ActionResult:
    text: str
    decision: Decision | None = None
    # The id of the entry that should have the focus next, or minus the id of a block.
    focus: int | None = None
    # True if nothing was changed, and `text` is a form that waits for the editor's answer.
    is_question: bool = False


class ActionRequest:
    """A form submitted from the issue editor, with accessors for its entry and story."""

    def __init__(self, request: HttpRequest, digest: Digest) -> None:
        self.actor: Actor = request.user
        self.request = request
        self.digest, self.form, self.files = digest, request.POST, request.FILES
        # The draft's version that the page showed, or None if it does not matter what has changed since.
        self.version: int | None = parse_int(request.POST.get("version"))

    def text(self, name: str) -> str:
        return self.form.get(name, "")

    @cached_property
    def image_file(self) -> bytes:
        """Empty if none was chosen. Of a file that is too large, only enough is read to tell so."""
        return next((bytes(file.read(MAX_IMAGE_BYTES + 1)) for file in self.files.getlist("image")), b"")

    @cached_property
    def entry(self) -> Entry:
        if entry := self.digest.entries.filter(pk=parse_int(self.text("entry"))).first():
            return entry
        raise StaleVersion(_("That entry has left the issue, so nothing was saved."))

    @property
    def entry_args(self) -> tuple[Actor, Entry, int | None]:
        return self.actor, self.entry, self.version

    @property
    def story(self) -> Story:
        if story := Story.objects.filter(pk=parse_int(self.text("story"))).first():
            return story
        raise ActionRefused(_("That story no longer exists."))

    @property
    def stories(self) -> list[Story]:
        """The posted stories, in the posted order."""
        ids = list(dict.fromkeys(map(parse_int, self.form.getlist("story"))))
        if not ids:
            raise ActionRefused(_("Select at least one story first."))
        if len(found := Story.objects.in_bulk(ids)) < len(ids):
            raise ActionRefused(_("That story no longer exists."))
        return list(dict.fromkeys(found[pk].merged_into or found[pk] for pk in ids))

    @property
    def draft_args(self) -> tuple[Actor, Digest, int | None]:
        return self.actor, self.digest, self.version

    def result_of(self, edit: DraftEdit, text: str) -> ActionResult:
        return ActionResult(text, edit.decision, edit.added.pk if edit.added else parse_int(self.text("entry")))


def _rebuild_draft(press: ActionRequest, keep_all: bool = False) -> ActionResult:
    before = set(press.digest.entries.values_list("pk", flat=True))
    edit = draft_entries.rebuild(*press.draft_args, keep_all)
    text = (
        _("Gaps filled. New entries: %(n)s.") if keep_all else _("Rebuilt, with your edits kept. New entries: %(n)s.")
    )
    return ActionResult(text % {"n": press.digest.entries.exclude(pk__in=before).count()}, edit.decision)


def _add_stories(press: ActionRequest) -> ActionResult:
    drafted = set(press.digest.entries.values_list("story", flat=True))
    new = [story for story in press.stories if story.pk not in drafted]
    return press.result_of(draft_entries.add(*press.draft_args, *(new or press.stories)), _("Added."))


def _add_related_story(press: ActionRequest) -> ActionResult:
    if not (story := Story.objects.filter(members__item=parse_int(press.text("related-item"))).first()):
        raise ActionRefused(_("That story no longer exists."))
    return press.result_of(draft_entries.add(*press.draft_args, story), _("Added."))


def _untick_stories(press: ActionRequest) -> ActionResult:
    if not (entries := list(press.digest.entries.filter(story__in=press.stories))):
        raise StaleVersion(_("That entry has left the issue, so nothing was saved."))
    edit = draft_entries.remove(press.actor, entries[0], press.version, *entries[1:])
    return ActionResult(_("Taken out. No rebuild will bring it back."), edit.decision)


def _trim_draft(press: ActionRequest) -> ActionResult:
    if not (entry_count := parse_int(press.text("count"))):
        raise ActionRefused(_("Say how many entries to keep."))
    edit = draft_entries.trim(*press.draft_args, entry_count)
    return ActionResult(_("Entries kept: %(n)s.") % {"n": press.digest.entries.count()}, edit.decision)


def _rewrite_entry(press: ActionRequest, verb: Action = rewrite.REWRITE, text: str = "") -> ActionResult:
    """A field that the form lacks keeps its value."""
    entry, form = press.entry, press.form
    summary, reason = form.get("summary", entry.editable_summary), form.get("reason", entry.reason)
    return press.result_of(
        rewrite.rewrite(*press.entry_args, press.text("headline"), summary, verb, reason), text or _("Saved.")
    )


def _mute_target(press: ActionRequest) -> ActionResult:
    source = Source.objects.filter(pk=parse_int(press.text("mute-source"))).first()
    if not (target := source or Tag.objects.filter(pk=parse_int(press.text("mute-subject"))).first()):
        raise ActionRefused(_("That cannot be done here."))
    text = _("%(name)s is muted. The draft is unchanged. To unmute it later, delete its rule.") % {"name": target}
    return ActionResult(text, muting.mute(press.actor, target))


def answer_doubt(actor: Actor, form: QueryDict) -> ActionResult:
    doubt = Doubt.objects.filter(pk=parse_int(form.get("doubt"))).first()
    if doubt is None or form.get("answer") not in Doubt.Answer.values:
        raise ActionRefused(_("Someone has answered that question meanwhile."))
    verdict = Doubt.Answer(str(form["answer"]))
    texts = {
        Doubt.Answer.SAME: _("They are one story now."),
        Doubt.Answer.FOLLOW_UP: _("The later story is now a follow-up of the earlier one."),
        Doubt.Answer.DIFFERENT: _("They stay apart."),
    }
    return ActionResult(texts[verdict], review_match.answer(actor, doubt, verdict))


def _move(press: ActionRequest) -> ActionResult:
    if press.text("section") == Entry.Section.QUICK:
        return press.result_of(draft_order.set_form(*press.entry_args, quick=True), _("It is now a quick link."))
    if press.text("section") in BlockPlace.values:
        raise ActionRefused(_("Only your own blocks go there."))
    category = Category.objects.filter(pk=parse_int(press.text("section"))).first()
    if category is None and press.text("section") != Entry.Section.TOP:
        raise ActionRefused(_("Only entries in another language go there."))
    return press.result_of(draft_order.move(*press.entry_args, category), _("Moved."))


def _top(press: ActionRequest) -> ActionResult:
    down = press.entry.section == Entry.Section.TOP
    return press.result_of(draft_order.move(*press.entry_args, press.entry.category if down else None), _("Moved."))


def _merge(press: ActionRequest) -> ActionResult:
    edit = draft_entries.merge(*press.entry_args, press.story)
    return ActionResult(_("Merged into one story."), edit.decision, press.entry.pk)


def _approve(press: ActionRequest) -> ActionResult:
    decision = approve.approve(press.actor, press.digest, press.version, press.text("override"))
    if press.text("now") or approve.is_due(press.digest, timezone.now()):
        return _publish(press)
    return ActionResult(_("Approved. It goes out at the send time."), decision)


def _publish(press: ActionRequest) -> ActionResult:
    approve.publish(press.actor, press.digest)
    return ActionResult(_("Published, and on its way to subscribers."))


def _correct(press: ActionRequest) -> ActionResult:
    decision = correct.correct(*press.entry_args, press.text("headline"), press.text("summary"), press.text("notice"))
    return ActionResult(_("Corrected everywhere. The next issue will say so."), decision, press.entry.pk)


def _withdraw(press: ActionRequest) -> ActionResult:
    decision = correct.withdraw(*press.entry_args, press.text("notice"))
    return ActionResult(_("Withdrawn everywhere. The next issue will say so."), decision, press.entry.pk)


ACTIONS: dict[str, Callable[[ActionRequest], ActionResult]] = {
    "rebuild": _rebuild_draft,
    "fill": lambda p: _rebuild_draft(p, keep_all=True),
    "add": _add_stories,
    "add-related": _add_related_story,
    "untick": _untick_stories,
    "trim": _trim_draft,
    "empty": lambda p: p.result_of(
        draft_entries.trim(*p.draft_args, 0), _("The draft is empty. Tick the stories that you want.")
    ),
    "set-lead": lambda p: p.result_of(
        draft_order.place_stories(*p.draft_args, p.stories, lead=True), _("It now leads the issue.")
    ),
    "set-quick": lambda p: p.result_of(
        draft_order.place_stories(*p.draft_args, p.stories, lead=False), _("It is now a quick link.")
    ),
    "less": lambda p: p.result_of(
        muting.reject_story(*p.draft_args, p.story), _("Noted. The ranking will learn from it.")
    ),
    "mute": _mute_target,
    "answer": lambda p: answer_doubt(p.actor, p.form),
    "link": lambda p: p.result_of(add_by_url(*p.draft_args, p.text("url"), p.text("title")), _("Added.")),
    "remove": lambda p: p.result_of(
        draft_entries.remove(*p.entry_args), _("Taken out. No rebuild will bring it back.")
    ),
    "swap": lambda p: p.result_of(draft_entries.swap(*p.entry_args), _("Swapped for the best candidate that fits.")),
    "strike": lambda p: p.result_of(
        draft_entries.strike_personal_link(p.actor, p.digest, p.version, parse_int(p.text("link"))),
        _("Struck out. No reader will get it."),
    ),
    "pin": lambda p: p.result_of(draft_entries.pin(*p.entry_args, True), _("Pinned.")),
    "unpin": lambda p: p.result_of(draft_entries.pin(*p.entry_args, False), _("Unpinned.")),
    "reorder": lambda p: p.result_of(draft_order.reorder(*p.entry_args, parse_int(p.text("place"))), _("Moved.")),
    "step": lambda p: p.result_of(draft_order.step(*p.entry_args, down=p.text("step") == "down"), _("Moved.")),
    "move": _move,
    "top": _top,
    "merge": _merge,
    "retag": lambda p: p.result_of(draft_entries.retag(*p.entry_args, p.text("tags")), _("Tags saved.")),
    "rewrite": _rewrite_entry,
    "revert": lambda p: p.result_of(rewrite.revert(*p.entry_args), _("Back to the source's own words.")),
    "remove-credit": lambda p: p.result_of(
        credits.set_entry_credit(*p.entry_args, parse_int(p.text("item")), credited=False),
        _("Credit removed. The story's page shows the article as related."),
    ),
    "remove-related": lambda p: p.result_of(
        credits.remove_related_link(*p.entry_args, parse_int(p.text("item"))), _("Related link removed.")
    ),
    "confirm-credit": lambda p: p.result_of(
        credits.set_entry_credit(*p.entry_args, parse_int(p.text("item")), credited=True), _("Credit confirmed.")
    ),
    "lead": lambda p: p.result_of(
        rewrite.change_main_report(*p.entry_args, parse_int(p.text("item"))), _("The main source is changed.")
    ),
    "confirm": lambda p: p.result_of(rewrite.confirm(*p.entry_args), _("Marked as correct.")),
    "mend": lambda p: _rewrite_entry(
        p, rewrite.CORRECT_CHECKED, _("Corrected, and noted as a mistake that the check found.")
    ),
    "introduce": lambda p: p.result_of(
        rewrite.introduce(p.actor, p.digest, p.version, p.text("introduction")), _("Saved.")
    ),
    "approve": _approve,
    "publish": _publish,
    "correct": _correct,
    "withdraw": _withdraw,
}
