"""How Chinese marks what a sentence claims."""

import re

REFUSAL = "我没有这方面的信息。"
WORD = re.compile(r"[一-鿿]")
ABBREVIATION = re.compile(r"(?!)")
