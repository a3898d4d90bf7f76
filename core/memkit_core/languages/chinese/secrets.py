"""How Chinese announces a secret."""

import re
from collections.abc import Iterator

#: Ends the text before a long number that is only a reference.
REFERENCE = re.compile(r"(?:订单|运单|快递|单号|流水|发票|工单|序列|编号)[号码是为：:\s\"]*$")

_LINK = r"(?:号码?|已经?|现在|就|还)*(?:是|为|改成了?|改为了?|设为|设成了?|设置[为成]了?)?[\s：:=“\"「]*"
_ANNOUNCED = re.compile(
    rf"(?i)(?:密码|口令|密钥|秘钥|令牌|(?:api ?key|token|password)(?=是|为)){_LINK}"
    r"((?:(?![\"”」,;，；（）？])[!-~！-～]){4,200})"
    rf"|(?:身份证|护照|银行卡|信用卡|卡号|社保|安全码|pin码){_LINK}([a-z]{{0,2}}\d(?:[ -]?\d){{2,20}}x?)"
)


def announced(text: str) -> Iterator[tuple[int, int]]:
    """The spans of values that follow 密码是, 身份证号 and the like."""
    return (match.span(match.lastindex or 0) for match in _ANNOUNCED.finditer(text))
