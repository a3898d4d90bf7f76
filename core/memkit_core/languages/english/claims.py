"""How English marks what a sentence claims."""

import re

REFUSAL = "I don't have that information."
WORD = re.compile(r"[A-Za-z]+")
ABBREVIATION = re.compile(r"(?i)\b(?:mrs?|ms|dr|st|no|vs|approx|e\.g|i\.e)$")
