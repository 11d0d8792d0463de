"""The sentence that heads a change in History."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from digest.editorial.audit import registered_actions
from digest.models import Decision

# By the name of the action. One that is not listed gets a general sentence with its label.
SENTENCES = {
    "undo": gettext_noop("%(who)s undid a change to “%(target)s”."),
    "add": gettext_noop("%(who)s added “%(target)s”."),
    "change": gettext_noop("%(who)s changed “%(target)s”."),
    "delete": gettext_noop("%(who)s deleted “%(target)s”."),
    "build": gettext_noop("%(who)s drafted %(target)s."),
    "add-entry": gettext_noop("%(who)s added “%(target)s” to the draft."),
    "remove-entry": gettext_noop("%(who)s took “%(target)s” out of the draft."),
    "swap-entry": gettext_noop("%(who)s swapped “%(target)s” for a candidate."),
    "merge-entry": gettext_noop("%(who)s merged another story with “%(target)s”."),
    "retag-entry": gettext_noop("%(who)s changed the tags of “%(target)s”."),
    "pin-entry": gettext_noop("%(who)s pinned or unpinned “%(target)s”."),
    "reorder-entry": gettext_noop("%(who)s changed the position of “%(target)s”."),
    "move-entry": gettext_noop("%(who)s moved “%(target)s” to another section."),
    "rewrite": gettext_noop("%(who)s rewrote “%(target)s”."),
    "revert": gettext_noop("%(who)s went back to the extract for “%(target)s”."),
    "change-lead": gettext_noop("%(who)s changed the main source of “%(target)s”."),
    "change-entry-credit": gettext_noop("%(who)s changed the credits of “%(target)s” in the draft."),
    "confirm-credit": gettext_noop("%(who)s confirmed a credit of “%(target)s”."),
    "remove-credit": gettext_noop("%(who)s removed a credit from “%(target)s”."),
    "remove-related-link": gettext_noop("%(who)s removed a related link in %(target)s."),
    "spot-check": gettext_noop("%(who)s checked “%(target)s” and found it correct."),
    "spot-correct": gettext_noop("%(who)s checked and corrected “%(target)s”."),
    "introduce": gettext_noop("%(who)s wrote the introduction of %(target)s."),
    "approve": gettext_noop("%(who)s approved %(target)s."),
    "publish": gettext_noop("%(who)s published %(target)s."),
    "correct": gettext_noop("%(who)s published a correction to “%(target)s”."),
    "withdraw": gettext_noop("%(who)s withdrew “%(target)s”."),
    "merge": gettext_noop("%(who)s merged another story with “%(target)s”."),
    "split": gettext_noop("%(who)s split off the story “%(target)s”."),
    "move": gettext_noop("%(who)s moved articles to the story “%(target)s”."),
    "follow": gettext_noop("%(who)s changed which story “%(target)s” follows up."),
    "answer-doubt": gettext_noop("%(who)s answered “Same story?” for “%(target)s”."),
    "save-story": gettext_noop("%(who)s saved “%(target)s” to the library."),
    "retag": gettext_noop("%(who)s changed the tags of “%(target)s”."),
    "set-genre": gettext_noop("%(who)s changed the genre of “%(target)s”."),
    "recategorise": gettext_noop("%(who)s changed the category of “%(target)s”."),
    "reject": gettext_noop("%(who)s rejected “%(target)s”."),
    "restore": gettext_noop("%(who)s restored “%(target)s”."),
    "run-again": gettext_noop("%(who)s had “%(target)s” processed again."),
    "merge-tags": gettext_noop("%(who)s merged other tags into “%(target)s”."),
    "set-topic-tags": gettext_noop("%(who)s changed the tags of “%(target)s”."),
    "set-limits": gettext_noop("%(who)s changed the category limits of “%(target)s”."),
    "label": gettext_noop("%(who)s labelled “%(target)s”."),
    "import-examples": gettext_noop("%(who)s imported examples from “%(target)s”."),
    "roll-back": gettext_noop("%(who)s rolled back what was learned."),
    "import-back-issues": gettext_noop("%(who)s imported back issues of “%(target)s”."),
    "accept-sender": gettext_noop("%(who)s accepted the newsletter “%(target)s”."),
    "import-sources": gettext_noop("%(who)s imported sources, starting with “%(target)s”."),
    "add-link": gettext_noop("%(who)s added “%(target)s”."),
    "resume-source": gettext_noop("%(who)s resumed “%(target)s”."),
    "run-rules": gettext_noop("%(who)s ran the rules again on the last week's articles."),
    "import-pack": gettext_noop("%(who)s imported the starter pack “%(target)s”."),
    "save-field": gettext_noop("%(who)s saved the new field “%(target)s”."),
    "follow-list": gettext_noop("%(who)s followed the starter list “%(target)s”."),
    "set-logo": gettext_noop("%(who)s changed the logo."),
    "set-role": gettext_noop("%(who)s changed the role of %(target)s."),
    "two-step-on": gettext_noop("%(who)s turned on two-step login."),
    "two-step-off": gettext_noop("%(who)s turned off two-step login for %(target)s."),
    "unlock": gettext_noop("%(who)s ended the login lockout of %(target)s."),
    "pause-sending": gettext_noop("%(who)s paused the sending of %(target)s."),
    "resume-sending": gettext_noop("%(who)s resumed the sending of %(target)s."),
    "retry-failed": gettext_noop("%(who)s retried the failed messages of %(target)s."),
    "resend-unknown": gettext_noop("%(who)s resent the unconfirmed messages of %(target)s."),
    "give-up-delivery": gettext_noop("%(who)s cancelled a message of %(target)s."),
    "import-subscribers": gettext_noop("%(who)s imported subscribers to “%(target)s”."),
    "unsubscribe": gettext_noop("%(who)s unsubscribed a reader."),
    "set-editions": gettext_noop("%(who)s changed a subscriber's editions."),
    "erase-subscriber": gettext_noop("%(who)s erased a subscriber's data."),
    "pause-switch": gettext_noop("%(who)s paused “%(target)s”."),
    "resume-switch": gettext_noop("%(who)s resumed “%(target)s”."),
    "retry-stage": gettext_noop("%(who)s retried what had failed at “%(target)s”."),
    "back-up": gettext_noop("%(who)s started a backup."),
}


def actor_name(decision: Decision) -> str:
    return decision.actor_name or _("The schedule or a command")


def action_label(decision: Decision) -> str:
    action = registered_actions().get(decision.verb)
    return str(action.label) if action else decision.verb


def sentence(decision: Decision) -> str:
    # "change-as-editor" and the like differ only in the role that may undo them.
    known = SENTENCES.get(decision.verb.partition("-as-")[0])
    text = _(known) if known else _("%(who)s made this change to “%(target)s”: %(what)s.")
    return text % {"who": actor_name(decision), "target": decision.target_name, "what": action_label(decision)}
