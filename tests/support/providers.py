"""Stand-ins for the mail providers' APIs. The statuses and the shapes of the answers follow each one's documents."""

import json
import time
from urllib.parse import parse_qs

from aggregator.config.mail import PROVIDERS, parse_route
from tests.support.channels import answer
from tests.support.web import FakeResponse

KEY = "key-123"
PATHS = {
    "brevo": "/smtp/email",
    "mailgun": "/news.example/messages",
    "mailjet": "/send",
    "postmark": "/email",
    "resend": "/emails",
    "sendgrid": "/mail/send",
    "sparkpost": "/transmissions/",
}


def mailjet_error(status, code, about):
    error = {"ErrorCode": code, "StatusCode": status, "ErrorMessage": "Refused.", "ErrorRelatedTo": [about]}
    return answer({"Messages": [{"Status": "error", "Errors": [error]}]}, status)


def _mailjet(visit):
    request = json.loads(visit.body)
    message = request.get("Globals", {}) | request["Messages"][0]
    for name in message.get("Headers", {}):
        if name.lower() in ("message-id", "list-id", "date"):
            return mailjet_error(400, "send-0011", f'Headers["{name}"]')
    if len(message["Subject"]) > 255:
        return mailjet_error(400, "mj-0006", "Subject")
    return answer({"Messages": [{"Status": "success", "To": [message["To"][0] | {"MessageID": 1}]}]})


def _postmark(visit):
    return answer({"ErrorCode": 0, "Message": "OK", "MessageID": "1", "To": json.loads(visit.body)["To"]})


def sparkpost_result(accepted):
    counts = {"total_accepted_recipients": accepted, "total_rejected_recipients": 1 - accepted}
    return answer({"results": {"id": "1", **counts}})


ACCEPT = {
    "brevo": lambda visit: answer({"messageId": "<1@example.org>"}, 201),
    "mailgun": lambda visit: answer({"id": "<1@example.org>", "message": "Queued. Thank you."}),
    "mailjet": _mailjet,
    "postmark": _postmark,
    "resend": lambda visit: answer({"id": "1"}),
    "sendgrid": lambda visit: FakeResponse(status=202),
    "sparkpost": lambda visit: sparkpost_result(1),
}


class ProviderApi:
    """The product is set to use it. `instead` is given each request's number, and may return another reply."""

    def __init__(self, web, settings, name):
        self.name, self.times, self.bodies, self.instead = name, [], [], lambda number: None
        web.put(PATHS[name], self.receive)
        keys = "&".join(f"{option}={KEY}" for option in PROVIDERS[name])
        settings.EMAIL_WEBHOOK_SECRET = "user:password"
        settings.EMAIL_ROUTE = parse_route(f"{name}://?{keys}&api_url={web.url('/')}")

    def receive(self, visit):
        self.times.append(time.monotonic())
        body = visit.body.decode()
        self.bodies.append(str(parse_qs(body)) if self.name == "mailgun" else body)
        return self.instead(len(self.times)) or ACCEPT[self.name](visit)
