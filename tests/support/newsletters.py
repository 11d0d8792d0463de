"""Invented newsletters, in the layouts that real ones use."""

import base64
import json
from email.message import EmailMessage
from email.utils import format_datetime
from html import escape
from urllib.parse import quote


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def through_ses(url):
    return f"https://tracking.brief.example/CL0/{quote(url, safe=':=')}/1/0100019ef4b79ad3-000000/bxsaLoVc=452"


def through_sailthru(url):
    return f"https://link.wire.example/click/29211944.40407/{encoded(url)}/62ff9a0af2eb5f96620a5ad6Bd21a8f3b"


def through_substack(url):
    return f"https://substack.com/redirect/2/{encoded(json.dumps({'e': url, 'u': 349738163}))}.GMAdx3"


def _cell(html):
    return f'<table><tr><td class="container"><div class="text-block">{html}</div></td></tr></table>'


def _story(title, url, text="One line says what happened."):
    link = f'<a href="{escape(through_ses(url))}"><span><strong>{title}</strong></span></a>'
    return _cell(f"<span>{link}<br><br><span>{text}</span></span>")


LINKED_HEADLINES = "".join(
    [
        '<div style="display: none">Borealis has a <a href="https://hidden.example/a">new coding model today</a></div>',
        _cell('<a href="https://brief.example/signup">Sign Up</a> | <a href="https://a.example/v?e=1">View Online</a>'),
        _cell("<strong><i>Together With</i></strong> <a href='https://shop.example/x'><img src='x.png'></a>"),
        _cell("<h1><strong>Brief 2027-03-02</strong></h1>"),
        _story("Test twice as fast with Wolfpack (Sponsor)", "https://wolfpack.example/offer", "Try it."),
        _cell('<ul><li><a href="https://wolfpack.example/demo">Book a demo with our sales team today</a></li></ul>'),
        _cell("🚀") + _cell("<h1><strong>Headlines &amp; Launches</strong></h1>"),
        _story(
            "Borealis Launches Kestrel 2 (4 minute read)",
            "https://borealis.example/kestrel-2?utm_source=brief",
            'It follows <a href="https://borealis.example/kestrel-1">the first model from last spring</a>.',
        ),
        _story("Tern (GitHub Repo)", "https://github.com/quillon/tern?utm_source=brief"),
        _cell("<h1><strong>Quick Links</strong></h1>"),
        _story("Senior Editor at Brief ($150k, remote)", "https://jobs.ashbyhq.com/brief/123", "Join us."),
        _story("Storage for half the price (Sponsor)", "https://disks.example/offer"),
        _story("Quillon Robotics Raises $250M (2 minute read)", "https://links.brief.example/ZPmNRf"),
        _cell("<strong>Love Brief? Tell your friends and get rewards!</strong>"),
        _cell('<a href="https://refer.brief.example/8f3a/2">https://refer.brief.example/8f3a/2</a>'),
        _cell('If you would rather not get these messages, <a href="https://a.example/u?e=1">unsubscribe</a>.'),
    ]
)


def _inline(text, url):
    return f'<a href="{through_sailthru(url + "?utm_source=newsletter&stream=top")}">{text}</a>'


NUMBERED_ITEMS = f"""
<p><b>Presented By Wolfpack</b></p>
<h1>Wire AM</h1><p>By {_inline("Ada Marsh", "https://wire.example/authors/amarsh")} · Mar 2, 2027</p>
<p>Good morning. Today's newsletter is 1,100 words.</p>
<h2>1 big thing: Harbour's bridge vote slips</h2>
<p>The council {_inline("delayed its vote", "https://wire.example/2027/03/02/bridge")} on Monday.</p>
<p><b>Why it matters:</b> The {_inline("old bridge", "https://wire.example/2026/01/05/cracks")} is cracking.</p>
<ul><li>Traffic {_inline("has doubled", "https://roads.example/traffic")} in the last ten years.</li></ul>
<h2>2. Wheat falls short</h2><p>Farmers tell us that the harvest is a fifth smaller.</p>
<p>A MESSAGE FROM WOLFPACK</p><h2>Testing that never sleeps at night</h2>
<p>See how {_inline("teams ship faster with Wolfpack", "https://wolfpack.example/story")} every day.</p>
<h2>3. Catch up quick</h2><ul>
<li>🤖 Quillon Robotics raised $250 million for warehouse humanoids.
 ({_inline("Ledger", "https://ledger.example/quillon")})</li>
<li><a href="https://norvale.example/">Norvale</a> {_inline("opened a chip plant", "https://post.example/norvale")}
 in Oslo. It will employ 300 people.</li></ul>
<p>Thanks to {_inline("Bo Lind", "https://lind.example/about-bo")} for editing this newsletter so carefully.</p>
<p>Follow us on <a href="https://twitter.com/wire">Twitter</a> for all the news as it happens.</p>
"""

ESSAY_WITH_LINKS = f"""
<p>Forwarded this email? <a href="{through_substack("https://notes.example/subscribe")}">Subscribe here</a> for more</p>
<h1><a href="https://substack.com/app-link/post?publication_id=1&post_id=2&token=eyJ1c2Vy">Notes on the week</a></h1>
<a href="https://substack.com/@adamarsh">Ada Marsh</a>
<h3>Models</h3>
<p>It was a busy week. Borealis
<a href="{through_substack("https://borealis.example/kestrel-2?r=5s83oz&token=eyJ1c2Vy")}"
>released Kestrel 2</a> under an open licence. I like it.</p>
<h3>Links</h3><ul>
<li><p><a href="https://substack.com/redirect/96c394e3-2bb0?j=eyJ1IjoicXd0ciJ9.0tEp"
>Why small libraries stay open late</a>
 — a lovely piece.</p><ul><li><p>See also
<a href="https://old.example/a">an older piece on the same subject</a></p></li></ul>
</li><li><p>
<a href="https://open.substack.com/pub/harbour/p/tides?r=5s83oz">How the harbour measures its tides</a></p></li>
</ul>
<h3>Jobs</h3><h4>Engineering</h4>
<ul><li><a href="https://acme.example/roles/7">Acme needs a staff engineer in Oslo</a></li></ul>
<p><a href="{through_substack("https://notes.example/action/disable_email?token=eyJ1")}">Unsubscribe</a></p>
"""

CHINESE_MARKDOWN = """\
# [2027-03-02](https://code.example/daily/issues/100)

# AI 早报 2027-03-02

**视频版**：[哔哩哔哩](https://www.bilibili.com/video/BV1) ｜ [YouTube](https://www.youtube.com/watch?v=u)

## 概览
### 模型发布
- Borealis 发布开源编程模型 Kestrel 2 [↗](https://borealis.example/kestrel-2) `#1`
- 多地图书馆延长夜间开放时间 [↗](https://x.com/library/status/2058280452851638313) `#2`
### 推广
- 云服务器限时半价，立即抢购 [↗](https://cloud.example/sale)

---

## [Borealis 发布开源编程模型 Kestrel 2](https://borealis.example/kestrel-2) `#1`
> **Borealis** 今天发布了 `Kestrel 2`。

相关链接：
- [https://borealis.example/kestrel-2](https://borealis.example/kestrel-2)
- [https://borealis.example/card](https://borealis.example/card)

---

## [多地图书馆延长夜间开放时间](https://x.com/library/status/2058280452851638313) `#2`
> 开放至晚上十点。

---

**提示**：内容由AI辅助创作。
"""


def issue_html(*stories):
    """An issue of (headline, address) pairs."""
    return "".join(f'<h3><a href="{escape(url)}">{escape(title)}</a></h3><p>Words.</p>' for title, url in stories)


def as_eml(html, sent, subject="Brief", charset="utf-8"):
    message = EmailMessage()
    message["Subject"], message["Date"], message["To"] = subject, format_datetime(sent), "reader@news.example"
    message.set_content("See the HTML version.")
    message.add_alternative(html, subtype="html", charset=charset, cte="quoted-printable")
    return message.as_bytes()


FIVE = [
    ("Borealis launches Kestrel 2 for coding", "https://borealis.example/kestrel-2"),
    ("Quillon Robotics raises $250 million", "https://ledger.example/quillon"),
    ("Norvale opens a chip plant in Oslo", "https://post.example/norvale"),
    ("Harbour council delays its bridge vote", "https://wire.example/bridge"),
    ("多地图书馆延长夜间开放时间", "https://ribao.example/tushuguan"),
]
