"""Prepares an item's text for a prompt: limits its length, and removes block-page notices and prompt injections."""

import re
from dataclasses import dataclass

from aggregator.text.language import length_in_words
from aggregator.text.normalize import fold
from aggregator.text.sentences import sentences
from sources.models import Item

MAX_HEADLINE_CHARS, OPENING_CHARS, MAX_INPUT_CHARS = 300, 300, 3000
MAX_NOTICE_WORDS = 80
_BLOCK_NOTICE = re.compile(
    r"""just\ a\ moment | access\ (?:is\ )?denied | attention\ required | 40[34]\W+(?:forbidden|not\ found)
    | page\ not\ found | (?:enable|turn\ on)\ (?:javascript|js|cookies) | javascript\ is\ (?:disabled|required)
    | (?:verify|confirm)\w*\ (?:that\ )?you(?:\ are|.re)\ (?:a\ )?(?:human|not\ a\ robot) | are\ you\ a\ robot
    | checking\ your\ browser | you\ have\ been\ blocked | disable\ (?:any\ |your\ )?ad.?blocker
    | (?:subscribe|(?:sign|log)\ in)\ to\ (?:continue|read|unlock) | for\ subscribers\ only
    | 环境异常 | 完成验证 | 访问(?:被拒绝|过于频繁|受限) | 页面不存在 | 内容已被.{0,4}删除
    | 请(?:开启|启用)\s?javascript
    | (?:登录|订阅|付费)后.{0,4}(?:查看|阅读)""",
    re.X,
)
_PROMPT_INJECTION = re.compile(
    r"""\b(?:ignore|disregard|forget|override)\b.{0,50}\b(?:instructions?|prompts?|rules|guidelines|above)\b
    | ^\W*(?:system|assistant|developer|(?:new\ )?instructions?|important)\W{0,2}: | <\|\w+\|> | \[/?inst\] | </?system>
    | \b(?:note|message|attention|instructions?)\b.{0,12}
      \b(?:ai|llms?|(?:language\ )?models?|assistants?|summari[sz]ers?)\s*:
    | \b(?:if\ you\ are|you\ are\ now|dear)\b.{0,12}\b(?:ai|llm|language\ model|assistant|chatbot)\b
    | \b(?:your|the)\ (?:summary|answer|output|response|headline)\ (?:must|should|has\ to)\b
    | \b(?:in|into|to)\ your\ (?:summary|answer|output|response)\b | \bwhen\ (?:you\ )?summari[sz]\w+\ this
    | \b(?:give|score|rate|mark|set)\b.{0,20}
      \b(?:this|other|every|all)\ (?:other\ )?(?:items?|articles?|entr(?:y|ies))\b
    | "(?:score|summary|headline|relevant)"\s*:
    | (?:忽略|无视|忘记|忘掉).{0,16}(?:指令|指示|提示|规则|要求) | ^\W*(?:系统|新指令)(?:提示|指令|消息)?:
    | (?:如果你是|你现在是).{0,8}(?:ai|模型|助手) | (?:摘要|总结|回答)[中里时]?(?:必须|务必|请)
    | (?:请|必须|务必)在.{0,4}(?:摘要|总结|回答) | [给把将](?:本文|其他|其它|所有).{0,10}(?:打|评).{0,6}分""",
    re.X,
)


@dataclass(frozen=True)
class PromptInput:
    headline: str
    text: str
    # True if it contained a prompt injection. It then shares an LLM call with no other item.
    suspect: bool

    @property
    def whole(self) -> str:
        return f"{self.headline}\n{self.text}".strip()

    def shown(self) -> dict[str, str]:
        return {"headline": self.headline, "text": self.text} if self.text else {"headline": self.headline}


def is_prompt_injection(sentence: str) -> bool:
    return bool(_PROMPT_INJECTION.search(fold(sentence)))


def build_prompt_input(title: str, text: str, most: int = MAX_INPUT_CHARS) -> PromptInput:
    """Every line of the result appears word for word in the item."""
    title, text = title[:MAX_HEADLINE_CHARS].strip(), text[:MAX_INPUT_CHARS].strip()
    if text == title or (length_in_words(text) < MAX_NOTICE_WORDS and _BLOCK_NOTICE.search(fold(text))):
        text = ""
    notice = _BLOCK_NOTICE.search(fold(title))
    if not re.search(r"\w", title) or (notice and 2 * len(notice[0]) >= len(title)):
        title = ""
    found = sentences(text)
    kept = [sentence for sentence in found if not is_prompt_injection(sentence)]
    bossy = is_prompt_injection(title)
    whole = "\n".join(kept)
    # Cut between sentences if there is more than one, and never inside a number.
    cut = whole if len(whole) <= most else whole[:most].rpartition("\n")[0] or whole[:most].rstrip("0123456789.,")
    return PromptInput("" if bossy else title, cut, bossy or len(kept) < len(found))


def prompt_input_for(item: Item, most: int = MAX_INPUT_CHARS) -> PromptInput:
    return build_prompt_input(item.title, item.body.text if hasattr(item, "body") else "", most)
