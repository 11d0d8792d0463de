from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.config.mail import PROVIDERS
from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from digest.delivery.mail.pacing import MOST_WAITS_IN_A_ROW, Pacer
from digest.delivery.results import SendResult, SendStatus
from digest.delivery.sending import send_issue, sweep
from digest.models import Mailing, Publication
from tests.support.channels import answer
from tests.support.providers import KEY, ProviderApi, mailjet_error, sparkpost_result
from tests.support.readers import make_readers, state_of, states
from tests.support.web import FakeResponse

pytestmark = pytest.mark.filterwarnings("ignore:.*SendGrid")
INACTIVE = "Found inactive addresses: reader000@example.org. Inactive recipients have bounced."


@pytest.fixture
def api(web, settings):
    settings.EMAIL_CONNECTIONS = 1
    return lambda name: ProviderApi(web, settings, name)


def resend_error(status, name, message="", **headers):
    return answer({"statusCode": status, "name": name, "message": message}, status, **headers)


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_provider_accepts_the_message_with_its_unsubscribe_header(issue, api, name):
    provider, (reader,) = api(name), make_readers(1)
    Publication.objects.filter(pk=Publication.current().pk).update(name="Long, long " * 7)
    issue.entries.update(title="Long " * 40)
    assert send_issue(issue)["sent"] == 1
    assert "List-Unsubscribe-Post" in provider.bodies[0] and reader in provider.bodies[0]
    assert ("List-Id" in provider.bodies[0]) == (name != "mailjet")


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("brevo", answer({"code": "unauthorized", "message": f"Key {KEY} not found"}, 401)),
        ("brevo", answer({"code": "not_enough_credits", "message": ""}, 402)),
        ("mailgun", answer({"message": "Domain not found: news.example"}, 404)),
        ("mailjet", mailjet_error(403, "send-0008", "From")),
        ("mailjet", mailjet_error(400, "send-0011", "Headers")),
        ("mailjet", answer({"Messages": [{"Status": "error", "Errors": []}]})),
        ("mailjet", answer({"ErrorCode": "mj-0015", "StatusCode": 401}, 401)),
        ("postmark", answer({"ErrorCode": 400, "Message": "Not a Sender Signature."}, 422)),
        ("postmark", answer({"ErrorCode": 10, "Message": "Bad token."}, 401)),
        ("resend", resend_error(403, "validation_error", "The domain is not verified.")),
        ("resend", resend_error(429, "daily_quota_exceeded")),
        ("sendgrid", answer({"errors": [{"field": "from", "message": "Not a verified Sender Identity."}]}, 403)),
        ("sparkpost", answer({"errors": [{"code": "7001", "message": "Invalid domain"}]}, 400)),
        ("sparkpost", answer({"errors": [{"code": "2102", "message": "Exceed Sending Limit (daily)"}]}, 420)),
    ],
)
def test_a_refusal_of_every_message_pauses_the_issue_and_nothing_counts_as_sent(issue, api, name, reply):
    api(name).instead, people = lambda number: reply, make_readers(3)
    send_issue(issue)
    assert states(issue) == dict.fromkeys(people, "waiting")
    alert = render_message(Alert.objects.get().message)
    assert Mailing.objects.get().pause == "refused" and f"answered: {reply.status}" in alert and KEY not in alert


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("brevo", answer({"code": "invalid_parameter", "message": "email is not valid in to"}, 400)),
        ("mailgun", answer({"message": "to parameter is not a valid address"}, 400)),
        ("mailjet", mailjet_error(400, "mj-0013", "To[0].Email")),
        (
            "postmark",
            answer({"ErrorCode": 406, "Message": INACTIVE}, 422),
        ),
        ("resend", resend_error(422, "validation_error", "Invalid `to` field.")),
        ("sendgrid", answer({"errors": [{"field": "personalizations.0.to.0.email", "message": "Invalid."}]}, 400)),
        ("sparkpost", sparkpost_result(0)),
        ("sparkpost", answer({"errors": [{"code": "1902", "description": "recipient address suppressed"}]}, 400)),
    ],
)
def test_a_refusal_of_one_recipient_fails_that_one_alone(issue, api, name, reply):
    api(name).instead, (refused, other) = {1: reply}.get, make_readers(2)
    send_issue(issue)
    assert states(issue) == {refused: "failed", other: "sent"}
    assert (state_of(refused), Alert.objects.count()) == ("active", 0)


@pytest.mark.parametrize("name", PROVIDERS)
def test_a_200_that_does_not_say_sent_is_not_sent(issue, api, name):
    api(name).instead = {1: FakeResponse("<html>Log in</html>", type="text/html"), 2: FakeResponse("")}.get
    make_readers(2)
    assert send_issue(issue)["unknown"] == 2


@pytest.mark.parametrize(
    "headers", [{"Retry-After": "0.3"}, {"x-sib-ratelimit-remaining": "0", "x-sib-ratelimit-reset": "0.3"}]
)
def test_a_429_is_waited_out_in_the_same_send_and_costs_no_try(issue, api, headers):
    provider, _people = api("brevo"), make_readers(3)
    provider.instead = {2: answer({}, 429, **headers)}.get
    assert send_issue(issue)["sent"] == 3
    assert provider.times[2] - provider.times[1] >= 0.3
    assert set(issue.deliveries.values_list("attempts", flat=True)) == {1}
    assert (Mailing.objects.get().outages, Alert.objects.count()) == (0, 0)


@pytest.mark.parametrize(("status", "seconds", "alerts"), [(429, 600, 0), (429, 7200, 1), (503, 600, 0)])
def test_a_long_retry_after_is_kept_by_the_sweep(issue, api, status, seconds, alerts):
    provider, _people = api("mailjet"), make_readers(2)
    provider.instead = {1: answer({}, status, **{"Retry-After": seconds})}.get
    sweep(), sweep()
    wait = Mailing.objects.get().next_try_at - timezone.now()
    assert (len(provider.times), Alert.objects.count()) == (1, alerts)
    assert timedelta(seconds=seconds - 30) < wait <= timedelta(seconds=seconds)
    Mailing.objects.update(next_try_at=timezone.now())
    sweep()
    assert set(states(issue).values()) == {"sent"}


def test_endless_throttling_ends_the_send_and_says_why(issue, api):
    provider, _people = api("brevo"), make_readers(1)
    provider.instead = lambda number: answer({}, 429, **{"Retry-After": "0.001"})
    assert send_issue(issue)["waiting"] == 1
    assert len(provider.times) == MOST_WAITS_IN_A_ROW + 1 and "429" in render_message(Mailing.objects.get().trouble)


@pytest.mark.parametrize(("headers", "least_seconds"), [({}, 0.2), ({"ratelimit-limit": "4"}, 0.5)])
def test_resend_is_paced_by_its_usual_rate_or_the_one_that_it_states(issue, api, headers, least_seconds):
    api("resend").instead, moments = lambda number: answer({"id": "1"}, **headers), []
    make_readers(4)
    send_issue(issue, lambda done, total: moments.append(timezone.now()))
    assert moments[3] - moments[1] >= timedelta(seconds=least_seconds - 0.01)


@given(st.integers(0, 600), st.integers(0, 20), st.lists(st.floats(0, 30), max_size=20))
def test_the_pacer_lets_nothing_leave_before_any_limit_or_wait_allows(per_minute, per_second, waits):
    pacer, now = Pacer(per_minute, per_second, 60), 1.0
    for wait in waits:
        assert pacer.room(3, now)
        pacer.note_sent(now)
        pacer.note_outcome(SendResult(SendStatus.THROTTLED if wait else SendStatus.SENT, wait=wait), now)
        least = max(wait, 60 / per_minute if per_minute else 0, 1 / per_second if per_second else 0)
        assert not pacer.room(3, now + least - 1e-6)
        now = pacer.next_at


@pytest.mark.parametrize("name", ["brevo", "sparkpost"])
def test_provider_that_replaces_the_unsubscribe_header_gets_no_issue_without_a_webhook(issue, api, settings, name):
    provider, settings.EMAIL_WEBHOOK_SECRET = api(name), ""
    make_readers(2), sweep()
    assert (send_issue(issue)["waiting"], provider.bodies) == (2, [])
    assert "EMAIL_WEBHOOK_SECRET" in render_message(Alert.objects.get().message)
    settings.EMAIL_WEBHOOK_SECRET = "user:password"
    assert send_issue(issue)["sent"] == 2
