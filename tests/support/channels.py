"""Fake chat services. Each checks the signature and limits that the real service documents."""

import base64
import hashlib
import hmac
import html
import json
import re
import time
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

from digest.models import Channel, Edition
from tests.support.web import FakeResponse

SECRET = "123456:a-secret-of-the-bot"
HOOK = "/hook/key-in-the-address"


def answer(data, status=200, **headers):
    return FakeResponse(json.dumps(data), status, "application/json", headers)


def signed(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


def units(text):
    return len(text.encode("utf-16-le")) // 2


def feishu(visit, body, query):
    fresh = abs(time.time() - int(body.get("timestamp", 0))) < 3600
    if not fresh or body["sign"] != signed(f"{body['timestamp']}\n{SECRET}", ""):
        return answer({"code": 19021, "msg": "sign match fail"}), None
    if len(visit.body) > 20_000 or body["msg_type"] != "post":
        return answer({"code": 9499, "msg": "Bad Request"}), None
    (post,) = body["content"]["post"].values()
    assert {element["tag"] for row in post["content"] for element in row} <= {"a", "text"}
    rows = ["".join(element["text"] for element in row) for row in post["content"]]
    return answer({"code": 0, "msg": "success"}), "\n".join([post["title"], *rows])


def dingtalk(visit, body, query):
    millis = query.get("timestamp", "0")
    if abs(time.time() - int(millis) / 1000) > 3600 or query["sign"] != signed(SECRET, f"{millis}\n{SECRET}"):
        return answer({"errcode": 310000, "errmsg": "sign not match"}), None
    if len(visit.body) > 20_000 or not body["markdown"]["title"] or query["access_token"] != "abc":
        return answer({"errcode": 460101, "errmsg": "message too long"}), None
    return answer({"errcode": 0, "errmsg": "ok"}), body["markdown"]["text"]


def wecom(visit, body, query):
    if len(body["markdown"]["content"].encode()) > 4096:
        return answer({"errcode": 40058, "errmsg": "markdown.content exceed max length 4096"}), None
    return answer({"errcode": 0, "errmsg": "ok"}), body["markdown"]["content"]


def slack(visit, body, query):
    texts = [block["text"]["text"] for block in body["blocks"]]
    if len(texts) > 50 or not all(0 < units(text) <= 3000 for text in texts):
        return FakeResponse("invalid_blocks", 400, "text/plain"), None
    return FakeResponse("ok", type="text/plain"), "\n".join(texts)


def telegram(visit, body, query):
    if not visit.path.endswith(f"/bot{SECRET}/sendMessage"):
        return answer({"ok": False, "error_code": 401, "description": "Unauthorized"}, 401), None
    message = ElementTree.fromstring(f"<m>{body['text']}</m>")
    seen = "".join(message.itertext())
    if units(seen) > 4096 or len(message) > 100 or {tag.tag for tag in message} - {"a", "b"} or not body["chat_id"]:
        return answer({"ok": False, "error_code": 400, "description": "Bad Request"}, 400), None
    return answer({"ok": True, "result": {"message_id": 1}}), html.escape(seen, quote=False)


def discord(visit, body, query):
    (embed,) = body["embeds"]
    assert body["allowed_mentions"] == {"parse": []} and query["wait"] == "true"
    if units(embed["description"]) > 4096 or units(embed["title"]) > 256:
        return answer({"code": 50035, "message": "Invalid Form Body"}, 400), None
    return answer({"id": "1"}), f"{embed['title']}\n{embed['description']}"


def webhook(visit, body, query):
    name, seconds = visit.headers["webhook-id"], visit.headers["webhook-timestamp"]
    expected = "v1," + signed(SECRET, f"{name}.{seconds}.{visit.body.decode()}")
    if visit.headers["webhook-signature"] != expected or abs(time.time() - int(seconds)) > 300:
        return FakeResponse(status=401), None
    lines = [f"{entry['title']} {entry['summary']}" for entry in body["data"]["entries"]]
    return FakeResponse(status=204), "\n".join([body["data"]["title"], *lines])


FAKE_SERVICES = {each.__name__: each for each in (feishu, dingtalk, wecom, slack, telegram, discord, webhook)}


class FakeChannel:
    """A channel and the service behind it. `script` maps a request's number to a reply that is given instead."""

    def __init__(self, web, service, **fields):
        self.service, self.texts, self.times, self.script = service, [], [], {}
        hook = f"{HOOK}{len(web.pages)}"
        secret = fields.get("secret", SECRET)
        web.put(f"{hook}/bot{secret}/sendMessage" if service == "telegram" else hook, self.receive)
        url = web.url(hook) + ("?access_token=abc" if service == "dingtalk" else "")
        defaults = {"name": f"{service} group", "url": url, "secret": SECRET, "chat_id": "-100"}
        self.channel = Channel.objects.create(service=service, **{"edition": Edition.main()} | defaults | fields)

    def receive(self, visit):
        self.times.append(time.monotonic())
        if scripted := self.script.get(len(self.times)):
            return scripted
        query = {name: values[0] for name, values in parse_qs(urlsplit(visit.path).query).items()}
        reply, text = FAKE_SERVICES[self.service](visit, json.loads(visit.body), query)
        self.texts += [text] if text else []
        return reply

    @property
    def headlines(self):
        """The numbers of the headlines "Headline 1" and so on, as they arrived."""
        return [int(number) for number in re.findall(r"Headline (\d+)", "\n".join(self.texts))]

    @property
    def states(self):
        return list(self.channel.deliveries.order_by("part").values_list("state", flat=True))
