"""How English announces a secret."""

import re
from collections.abc import Iterator

#: Ends the text before a long number that is only a reference.
REFERENCE = re.compile(
    r"(?i)(?:order|tracking|invoice|ticket|booking|transaction|serial|imei|reference)[ _]?"
    r"(?:number|no\.?|id|code)?(?: is)?[\s:#=\"']*$"
)

_CUE = re.compile(
    r"""(?ix)(?<![a-z])(?:
        (?P<word>pass(?:word|wd|phrase|code)|pwd|pw|(?:api|access|secret|private|licen[cs]e)[ _-]?key
            |(?:api|access|auth|refresh|session)[ _-]?(?:token|secret)|client[ _-]?secret)
        |(?P<number>pin|cvv|cvc|security\ code|ssn|social\ security|national\ (?:id|insurance)|passport
            |(?:credit|debit|bank|my)\ card|card(?=[ _](?:number|no))|id\ card)
    )(?![a-z])"""
)
_LINK = re.compile(
    r"""(?ix)(?:[ _](?:number|no\.?|code))?(?:\ (?:for|of|to|on|at)(?:\ [\w@.'-]+){1,4}?)??
    (?:(?P<sign>["']?[ \t]*[:=：][ \t]*)
        |(?:['’]s|\ (?:is|was|to|as|will\ be|should\ be))(?:\ (?:now|still|just|actually))?[:：]?\s+)"""
)
_VALUE = re.compile(r"""(["'`“‘])(?P<quoted>[^\n]{1,200}?)["'`”’](?!\w)|(?P<bare>[!-~]{3,200})""")
_NUMBER = re.compile(
    r"(?i)(?:number |no\.? )?[\"']?((?:[a-z]{1,2} ?)?\d(?:[ -]?\d){2,20}(?: ?[a-d](?![a-z]))?)"
)
_PHRASE = re.compile(r"[^\n.,;!?]{3,200}")
_CLAUSE_END = re.compile(r"[.,;!?)]*(?:\s*$|\s*\n)|[.,;!?]|\s+(?:and|but|so|please|if|btw|ok|for)\b")
_MINE = re.compile(r"(?i)\b(?:my|our|his|her|their|wi-?fi|new|admin|root)\b[\w -]{0,25}$")
# What people say about a password, rather than the password.
_REMARK = re.compile(
    r"(?i)(?:\w+(?:ed|ing|ly|ble|less)|not|too|very|wrong|weak|strong|secure|safe|correct|incorrect|invalid"
    r"|valid|right|fine|okay|long|short|simple|easy|hard|gone|lost|stolen|broken|forgotten|reset|old|new"
    r"|the|empty|blank|null|none|true|false|str|string|unique|private|different|something|case-sensitive)"
)
_CODE = re.compile(r"^[$<{\[%*]|^[\w.]+[(\[]|^(?:self|this|req|request|os|process|config|user|data)\.")


def announced(text: str) -> Iterator[tuple[int, int]]:
    """The spans of values that follow "my password is", "api_key=" and the like."""
    for cue in _CUE.finditer(text):
        link = _LINK.match(text, cue.end())
        start = link.end() if link else cue.end() + (text[cue.end() : cue.end() + 1] == " ")
        if cue["number"]:
            if number := _NUMBER.match(text, start):
                yield number.span(1)
        elif (link or start > cue.end()) and (span := _value(text, start, cue, link)):
            yield span


def _value(text: str, start: int, cue: re.Match[str], link: re.Match[str] | None) -> tuple[int, int] | None:
    value = _VALUE.match(text, start)
    if value is None:
        return None
    if value["quoted"]:
        return value.span("quoted") if link else None
    word = value["bare"].rstrip(".,;?)\"'")
    span = start, start + len(word)
    if len(word) < 3 or _CODE.search(word):
        return None
    if re.search(r"\d|[a-z][A-Z]|[!@#$%^&*+]", word):
        return span if link or len(word) >= 6 else None
    phrase = _PHRASE.match(text, start) if link and cue[0].lower() == "passphrase" else None
    if phrase and not all(map(_REMARK.fullmatch, phrase[0].split())):
        return phrase.span()
    if not link or _REMARK.fullmatch(word.rstrip("!")):
        return None
    # A plain word is the password only when it is offered as one, and nothing more is said.
    offered = link["sign"] or _MINE.search(text[max(0, cue.start() - 35) : cue.start()])
    return span if offered and _CLAUSE_END.match(text, span[1]) else None
