"""Every admin route, and the minimum role that each requires. A new route must be added here."""

import re

from django.urls import URLResolver, get_resolver

from digest.editorial.roles import Role

E, P, A, NONE = Role.EDITOR, Role.PUBLISHER, Role.ADMINISTRATOR, 99

# Open to anyone: none of them shows anything stored.
OPEN = {"login", "theme", "set_language"}
# Django's own routes, which any editor may use. None stands for the unnamed routes.
BUILT_IN = {"logout", "password_change", "password_change_done", "autocomplete", "jsi18n", "search"}
BUILT_IN |= {"view_on_site", "app_list", None}
PAGES = {
    **dict.fromkeys(BUILT_IN, E),
    **dict.fromkeys(("index", "remove_sample", "draft_now", "undo", "why_not", "two_step"), E),
    **dict.fromkeys(
        ("issue", "issue_page", "issue_check", "issue_stories", "save_page", "issue_mail", "issue_test", "issue_chat"),
        E,
    ),
    **dict.fromkeys(("issue_copy", "issue_wechat", "issue_long_image"), E),
    **dict.fromkeys(("bench", "run", "runs_compare", "labelling", "examples_import", "examples_export"), E),
    **dict.fromkeys(("learning", "replay_prompt", "upkeep", "model", "model_test", "prompt", "spending"), E),
    **dict.fromkeys(("source_try", "sources_import", "sources_export", "add_link", "source_do"), E),
    **dict.fromkeys(("rule_try", "rules_run", "doubts", "story_choose", "story_rearrange", "matching"), E),
    **dict.fromkeys(("mail_setup", "deliveries", "issue_delivery", "status", "retry", "digest_saved_export_all"), E),
    **dict.fromkeys(("references", "references_add", "references_import"), E),
    **dict.fromkeys(("newsletters", "mailbox", "mail_message", "statistics"), E),
    **dict.fromkeys(
        (
            "breaking",
            "field",
            "field_categories",
            "sponsor_report",
            "sign_up_form",
            "skip",
            "switch",
            "channel_test",
            "subscribers_import",
            "subscribers_export",
        ),
        P,
    ),
    **dict.fromkeys(("appearance", "back_up", "auth_user_password_change"), A),
    **dict.fromkeys(("packs", "pack_import", "pack_export", "pack_follow"), A),
}
# The roles needed to view, add, change and delete.
MODELS = {
    "aggregator.receipt": (E, NONE, NONE, NONE),
    "aggregator.budget": (E, A, A, A),
    "aggregator.price": (E, A, A, A),
    "auth.user": (A, A, A, NONE),
    "digest.category": (E, E, E, E),
    "digest.channel": (P, P, P, P),
    "digest.decision": (E, NONE, E, NONE),
    "digest.digest": (E, NONE, E, NONE),
    "digest.edition": (E, P, P, P),
    "digest.example": (E, NONE, E, NONE),
    "digest.housekeeping": (A, NONE, A, NONE),
    "digest.publication": (A, NONE, A, NONE),
    "digest.readertoken": (A, A, A, NONE),
    "digest.recurringblock": (E, P, P, P),
    "digest.saved": (E, NONE, E, E),
    "digest.sponsor": (E, P, P, P),
    "digest.standard": (E, NONE, E, NONE),
    "digest.story": (E, NONE, E, NONE),
    "digest.subscriber": (P, NONE, P, P),
    "digest.tag": (E, E, E, E),
    "digest.topic": (E, E, E, E),
    "digest.watch": (E, E, E, E),
    "sources.fetchrun": (E, NONE, NONE, NONE),
    "sources.item": (E, NONE, E, NONE),
    "sources.rule": (E, E, E, E),
    "sources.source": (E, E, E, E),
}
_BULK = "add_to_draft retag recategorise reject restore run_again save_to_library"
# The actions on each list, other than deleting. They require the same role as changing.
ACTIONS = {
    "auth.user": "unlock turn_off_two_step",
    "digest.example": "leave_out put_back",
    "digest.readertoken": "revoke",
    "digest.saved": "export",
    "digest.story": f"merge {_BULK}",
    "digest.subscriber": "add_to_edition change_tags unsubscribe",
    "digest.tag": "merge",
    "sources.item": f"merge_their_stories {_BULK}",
    "sources.source": "fetch_soon make_core make_regular make_extra into_pool out_of_pool switch_on switch_off",
}
# The model whose id is in a page's URL, if it is not the draft.
_ABOUT = {"skip": "digest.edition", "run": "digest.run", "source_do": "sources.source"}
_ABOUT |= {"channel_test": "digest.channel", "story_choose": "digest.story", "story_rearrange": "digest.story"}
_ABOUT |= {"auth_user_password_change": "auth.user"}


def _walk(patterns, before=""):
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from _walk(each.url_patterns, before + str(each.pattern))
        else:
            yield each.name, before + str(each.pattern)


def routes(rows):
    """Yields each route's name and a URL for it, with the roles needed to GET it and to POST to it."""
    for name, pattern in _walk(get_resolver().url_patterns):
        if not pattern.startswith("admin/") or name in OPEN:
            continue
        label = ".".join(pattern.split("/")[1:3])
        if name is None and label in MODELS:  # Django's redirect from a row's bare URL to its form.
            roles = (MODELS[label][0],) * 2
        elif name in PAGES:
            label, roles = _ABOUT.get(name, "digest.digest"), (PAGES[name],) * 2
        else:
            assert label in MODELS, f"Enter {name} ({pattern}) in tests/support/routes.py with the role that it takes."
            see, add, change, delete = MODELS[label]
            usual = {"changelist": (see, see), "history": (see, see), "change": (see, change)}
            usual |= {"add": (add, add), "delete": (delete, delete)}
            view = name.removeprefix(label.replace(".", "_") + "_")
            assert view in usual, f"Enter {name} ({pattern}) in tests/support/routes.py with the role that it takes."
            roles = usual[view]
        path = re.sub(r"\(\?P<app_label>.*?\)", "digest", pattern).replace("<slug:purpose>", "write")
        path = re.sub(r"\(\?P<.*?\)|<.*?>", str(rows.of[label].pk), path)
        path += "?app_label=digest&model_name=topic&field_name=tags" if name == "autocomplete" else ""
        yield name, "/" + path.replace("^", "").replace("$", ""), *roles
