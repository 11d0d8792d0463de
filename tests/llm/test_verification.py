"""Generated text is printed only if a separate call supports it with a quotation that exists."""

import pytest
from django.utils import timezone

from aggregator.text.messages import render_message
from digest.compose.preflight import preflight
from digest.editorial import draft_entries
from digest.editorial.credits import set_credits
from digest.llm.sources import build_source
from digest.llm.verification import verify_texts
from digest.llm_tasks import introduce, sweep
from digest.models import Digest, Edition, Writeup
from tests.support.chat import build_verdict, build_verdicts, error, news
from tests.support.news import make_news, make_report
from tests.support.rows import make_issue, make_story

TITLE = "Norvale keeps its logs from regulators"
TEXT = "Norvale has refused to give regulators its logs. Halden sued Norvale. Norvale is rumoured to be for sale."
PLANTED = {
    "reversal": "Norvale has agreed to give regulators its logs.",
    "swapped actor": "Norvale sued Halden over the logs.",
    "rumour as fact": "Norvale is now up for sale.",
}


@pytest.fixture
def issue(default_chat):
    return make_issue([news(TITLE, TEXT).membership.story], state=Digest.State.DRAFT)


def list_flags():
    return [render_message(flag) for flag in Writeup.objects.get().flags]


@pytest.mark.parametrize("falsehood", PLANTED.values(), ids=list(PLANTED))
@pytest.mark.parametrize("verifier", ["objects", "invents a quotation", "quotes nothing", "skips the sentence"])
def test_planted_falsehood_gives_the_extract_and_a_warning(default_chat, issue, falsehood, verifier):
    verdict = {
        "objects": build_verdict(2, ["Halden sued Norvale"], "The source says otherwise."),
        "invents a quotation": build_verdict(2, ["Halden sued Norvale", falsehood]),
        "quotes nothing": build_verdict(2, []),
        "skips the sentence": build_verdict(9, [TITLE]),
    }[verifier]
    default_chat.on = {
        "write": lambda _: {"summary": falsehood},
        "review": lambda _: {"verdicts": [build_verdict(1, [TITLE]), verdict]},
    }
    introduce(issue)
    assert falsehood in default_chat.of("review")[0].user
    assert issue.entries.values_list("title", "summary").get() == (TITLE, "The extract.")
    assert list_flags()[0].startswith("The model's summary was refused") and falsehood in list_flags()[0]
    assert f"Check the summary of “{TITLE}”." in [render_message(each.message) for each in preflight(issue)]


@pytest.mark.parametrize(
    ("quotes", "is_supported"),
    [
        (["Norvale has refused ... its logs"], True),
        (["Norvale has refused […] regulators its logs."], True),
        (["Halden sued Norvale", "logs"], True),
        (["Halden sued Norvale", "The Ledger"], True),
        (["Halden sued Norvale", ""], False),
        (["Halden sued Norvale", None], False),
        (["Halden sued Norvale", "Oslo"], False),
        (["Norvale has refused … to pay"], False),
        (["Halden", "logs", "The Ledger"], False),
    ],
)
def test_every_claim_needs_a_quotation_and_one_must_identify_a_passage(default_chat, quotes, is_supported):
    default_chat.on["review"] = lambda _: {"verdicts": [build_verdict(1, quotes)]}
    source = build_source(1, TITLE, TEXT) | {"outlet": "The Ledger"}
    (verification,) = verify_texts([("Norvale kept its logs and was sued, The Ledger reports.", [source])])
    assert (not verification.errors, verification.is_complete) == (is_supported, True)


def test_attributed_claim_is_printed_with_its_passage(default_chat, issue):
    summary = "A Reddit post claims that Halden sued Norvale."
    default_chat.on["write"] = lambda _: {"summary": summary}
    introduce(issue)
    entry = issue.entries.get()
    assert (entry.summary, list_flags()) == (summary, [])
    assert {
        "sentence": summary,
        "item": entry.lead_id,
        "passage": "Halden sued Norvale.",
    } in Writeup.objects.get().support


def test_removing_a_credit_withdraws_the_text_and_verifies_one_from_the_remaining_sources(default_chat, editor):
    make_news()
    launch, lawsuit = make_report("Borealis launches Kestrel", 99), make_report("Borealis is sued over Kestrel", 98)
    story = make_story(launch, lawsuit)
    issue = draft_entries.build(None, Edition.main(), timezone.localdate())
    default_chat.on["write"] = lambda part: {"summary": part["reports"][-1]["text"]}
    introduce(issue)
    assert issue.entries.get(story=story).summary == lawsuit.body.text
    set_credits(editor, story, {lawsuit.pk}, credited=False)
    assert issue.entries.get(story=story).origin == "extract"
    while sweep():
        pass
    assert issue.entries.get(story=story).summary == launch.body.text
    assert not any(lawsuit.title in call.user for call in default_chat.of("review")[-2:])


def test_given_texts_get_their_support_or_their_errors(default_chat):
    sources = [build_source(1, TITLE, TEXT)]
    default_chat.on["review"] = lambda part: build_verdicts(part, lambda text: "It refused." * ("agreed" in text))
    texts = ["Halden sued Norvale.", f"{PLANTED['reversal']} It has 12 logs."]
    supported, refuted = verify_texts([(text, sources) for text in texts])
    assert (supported.errors, supported.support[0]["passage"]) == ([], "Halden sued Norvale.")
    objection = f"The reviewing model objected to “{PLANTED['reversal']}”: It refused."
    assert list(map(render_message, refuted.errors)) == ["“12” is not in the sources.", objection]
    default_chat.whole = lambda *_: error(500)
    (unanswered,) = verify_texts([("Norvale was sued.", sources)])
    assert unanswered.errors and not unanswered.is_complete
