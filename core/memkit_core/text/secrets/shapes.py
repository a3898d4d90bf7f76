"""Secrets that are recognised by their form: providers' tokens, private keys, URLs with a password, cards."""

import re
import unicodedata
from collections.abc import Iterator

from memkit_core.language.cues import SECRETS
from memkit_core.text.secrets.appearance import is_placeholder
from memkit_core.text.spans import Runs, Span

_TOKENS = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|pk|rk)[-_](?=[\w-]{0,60}?(?:[A-Z0-9][a-zA-Z]{0,3}\d[a-zA-Z0-9]{8}|[a-zA-Z0-9]{24}))[\w-]{16,}
        | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|ntn|secret|r8|sbp
        |pcsk
            |lsv2_(?:pt|sk)|gl(?:sa|c)|dckr_pat|sntry[su]|nfp|pscale_(?:tkn|pw)|figd|rubygems|sb_secret)
            _(?=[\w-]{0,99}?(?:\d|[a-z][A-Z]{2}))(?=[\w-]{0,30}?[a-zA-Z0-9]{16})[\w-]{20,}
        | (?:gl(?:pat|dt|rt|ptt|cbt)|xox[abeoprs]|xapp|GOCSPX|sq0(?:atp|csp)|xai|pplx|tvly|nvapi|PMAK|xkeysib)
            -(?=[\w-]{0,99}?[A-Z\d])[\w-]{16,}
        | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16} | AIza[\w-]{35} | LTAI\w{12,} | AKID[a-zA-Z0-9]{32}
        | pypi-AgE[\w-]{50,} | ATATT3[\w=-]{50,} | AKC[a-zA-Z0-9]{60,} | AGE-SECRET-KEY-1[A-Z0-9]{58}
        | (?:dapi|SK|key-)[0-9a-f]{32}\b | [0-9a-f]{32}-us\d\d?\b | \d{8,10}:AA[\w-]{33}
        | (?:ya29|hv[sb]|dp\.(?:pt|st))\.[\w.-]{24,}(?<!\.) | SG\.[\w-]{16,32}\.[\w-]{32,}
        | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,} | [MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}
    )""",
    re.VERBOSE | re.ASCII,
)
_LONG_WORDS = Runs(r"[\w.:=-]", 19)
# A header alone is only a mention. A key has a body, though it may have been cut short.
_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[ A-Z0-9]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?:\s{1,9}(?:Proc-Type|DEK-Info|Version|Comment):[^\n]{0,99}){0,4}
    (?: [\sA-Za-z0-9+/=.]{16,}+-----END[ A-Z0-9]{0,30}-----(?<!\ \.\.\.\ -----)
      | (?:\s{0,40}+(?:[A-Za-z0-9+/=]{16,}+|\[base64\ data\]))++(?:\s{1,40}+[A-Za-z0-9+/=]{1,15}+(?<==))?
        (?:\s{0,40}-----END[ A-Z0-9]{0,30}-----)? )""",
    re.VERBOSE,
)
_BODY = re.compile(r"[A-Za-z0-9+/=]{16}|\[base64")
#: Each pattern's last group is the secret. It is tried only on text that holds its sign.
_IN_CONTEXT = [
    (sign, re.compile(pattern))
    for sign, pattern in [
        (
            "://",
            r"""://[^\s:/@"]{0,200}:(?!\d{1,5}(?:[/"',]|\s))(\S{1,200}?)@(?=[\w.\[-]+(?:[:/?\s"'`,;)]|$))""",
        ),
        ("@tcp(", r"\b\w{1,64}:(\S{1,200})@tcp\("),
        ("jdbc:oracle", r"jdbc:oracle:\w+:\w+/(\S{1,200})@"),
        ("sig=", r"\bsig=([\w%+/=-]{16,})"),
        ("Signature=", r"Signature=(?!sr=|sv=)([\w%+/=-]{16,})"),
        (
            "hooks",
            r"(?:hooks\.slack\.com/services/\w+/\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{16,})",
        ),
        ("earer ", r"[Bb]earer +((?=\S{0,99}(?:\d|[a-z][A-Z]))[\w.~+/=-]{16,}(?<!\.))"),
        ("Basic ", r"""[:=] ?["']?Basic ((?=\S{0,99}(?:[\d=]|[a-z][A-Z]))[A-Za-z0-9+/=]{12,})"""),
        (
            "ookie: ",
            r"[Cc]ookie: (?:[^\n]{0,200}?; )??[\w.-]{0,30}(?i:sess|sid|auth)\w{0,20}=([^\s;\"']{12,})",
        ),
        ("-u", r""" (?:-u|--user) ["']?[\w.@-]{1,99}:(?!\d+\s)(\S{4,200}(?<!["']))"""),
        ("mysql", r"""mysql\w{0,5} [^\n]{0,99}?(?<= )-p["']?(\S{4,200}(?<!["']))"""),
        (" -p ", r"""(?:sshpass|login|mongo\w{0,7})(?: [^\n]{0,99}?)?? -p ["']?(\S{4,200}(?<!["']))"""),
        ("redis-cli", r"""redis-cli(?: [^\n]{0,99}?)?? -a ["']?(\S{4,200}(?<!["']))"""),
    ]
]
_LONG_NUMBER = re.compile(
    r"\d(?=[-.\s\dXxＸ]{10})"  # A number has at least eleven characters.
    r"(?<![0-9A-Za-z]\d)(?<!\d[-.]\d)\d{2,18}(?:(?:[-.]|[^\S\n]{1,2})\d{2,8}){0,6}[XxＸ]?(?![0-9A-Za-z])"
)
_MAY_BE_NUMBERS = Runs(r"[-.\s\dXx?]", 11)
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_ISSUERS = re.compile(r"(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{15,17}")
_RESIDENT_ID = re.compile(r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dXx]")


def secrets_by_shape(text: str) -> Iterator[Span]:
    for word in _LONG_WORDS.spans(text):
        yield from (token.span() for token in _TOKENS.finditer(text, *word))
    if "PRIVATE KEY" in text:
        yield from (key.span() for key in _PRIVATE_KEY.finditer(text) if _BODY.search(key[0]))
    for sign, pattern in _IN_CONTEXT:
        if sign in text:
            yield from (found.span(1) for found in pattern.finditer(text) if not is_placeholder(found[1]))
    for start, end in _MAY_BE_NUMBERS.spans(text):
        # The pattern looks at the character after a number.
        yield from filter(None, map(_personal_number, _LONG_NUMBER.finditer(text, start, end + 1)))


def _personal_number(match: re.Match[str]) -> Span | None:
    """Return the span of a card or id number that its form identifies, without any date or code after it."""
    if len(match[0]) < 11:
        return None
    span, digits = match.span() if _SOCIAL_SECURITY.fullmatch(match[0]) else None, ""
    for group in re.finditer(r"\w+", match[0]):
        digits += unicodedata.normalize("NFKC", group[0])
        if _RESIDENT_ID.fullmatch(digits) or (_ISSUERS.fullmatch(digits) and _luhn(digits)):
            span = match.start(), match.start() + group.end()
            break
    # One order number in ten passes the card check.
    return None if not span or SECRETS.REFERENCE.before(match.string, match.start()) else span


def _luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + n % 2) for n, digit in enumerate(reversed(digits)))
    return sum(value - 9 * (value > 9) for value in doubled) % 10 == 0
