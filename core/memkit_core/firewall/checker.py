"""Finds the claims in each sentence of one answer, and gives each its verdict."""

import re
from collections.abc import Callable, Iterator, Sequence

from memkit_core.firewall import figures, statements
from memkit_core.firewall.arithmetic import Result
from memkit_core.firewall.figures import Finding
from memkit_core.firewall.grounds import Grounds
from memkit_core.firewall.knowledge import holds
from memkit_core.firewall.policy import Rule
from memkit_core.firewall.reading import Figure, Reader, Sentence
from memkit_core.firewall.scope import is_ours
from memkit_core.firewall.sentences import sentences, trimmed
from memkit_core.firewall.sources import Entry, Source
from memkit_core.firewall.verdicts import Citation, Claim, Verdict
from memkit_core.firewall.words import says, spellings
from memkit_core.records.turns import Spans
from memkit_core.text.secrets import mask

#: A model's verdict on a sentence, given the evidence; None if it has none.
Judge = Callable[[str, Sequence[Citation]], Verdict | None]

_Judged = tuple[tuple[int, int], str, Finding]

_DIGIT = re.compile(r"\d")
_GENERAL = Finding("general", "it is not about the user or a record")
_MOST_STATED = 30
_SHOWN_TO_A_JUDGE = 12


def may_claim(text: str, rules: Sequence[Rule] = ()) -> bool:
    """False for text that certainly needs no check. It is cheap, and needs no evidence."""
    ruled = any(re.search(rule.claim, text, re.IGNORECASE) for rule in rules)
    return bool(ruled or _DIGIT.search(text) or says("WORTH_A_LOOK", text))


class Checker:
    def __init__(self, grounds: Grounds, rules: Sequence[Rule] = (), judge: Judge | None = None) -> None:
        self._grounds = grounds
        self._rules = rules
        self._judge = judge
        self._reader = Reader(grounds)
        self._stated: list[Result] = []

    def check(self, text: str, offset: int) -> list[Claim]:
        """The claims of the answer's next sentence, which starts at `offset`."""
        sentence = self._reader.read(text)
        if sentence is None or not may_claim(sentence.text, self._rules):
            return []
        claims = []
        for (start, end), kind, found in sorted(self._judged(sentence), key=lambda judged: judged[0]):
            quoted = text[start:end].strip(" \n,，;；")
            start = offset + text.index(quoted, start)
            claims.append(
                Claim(quoted, (start, start + len(quoted)), kind, found.verdict, found.evidence, found.why)
            )
        return claims

    def refused(self, answer: str) -> Spans:
        """The sentences of a whole answer that hold a refused claim."""
        spans = (
            span for span in sentences(answer) if not all(c.ok for c in self.check(answer[slice(*span)], 0))
        )
        return tuple(trimmed(answer[start:end], start) for start, end in spans)

    def _judged(self, sentence: Sentence) -> Iterator[_Judged]:
        ours = [figure for figure in sentence.figures if is_ours(figure)]
        said = list(statements.statements(sentence))
        yield from (
            ((f.value.start, f.value.end), f.value.kind, _GENERAL) for f in sentence.figures if f not in ours
        )
        versions = self._grounds.facts(" ".join([sentence.text, *(a for s in said for a in s.attributes)]))
        facts = self._grounds.as_source(filter(holds, versions))
        stale = list(statements.outdated(sentence, versions))
        yield from ((span, "attribute", finding) for span, finding in stale)
        yield from self._figures(
            [f for f in ours if not any(a <= f.value.start < b for (a, b), _ in stale)], facts
        )
        for statement in said:
            if not any(a <= statement.start < b for (a, b), _ in stale):
                finding = self._second_opinion(sentence, facts) if not ours else None
                yield (
                    (statement.start, statement.end),
                    statement.kind,
                    finding or statements.judge(statement, facts),
                )
        if (
            not (ours or said or stale)
            and says("PERSONAL", sentence.text)
            and sentence.asserts(len(sentence.text) - 1)
        ):
            if finding := self._second_opinion(sentence, facts):
                yield (0, len(sentence.text)), "attribute", finding
        yield from self._ruled(sentence, facts)

    def _figures(self, ours: Sequence[Figure], facts: Source) -> Iterator[_Judged]:
        findings = [self._figure(figure, facts) for figure in ours]
        for figure, finding in zip(ours, findings, strict=True):
            # A total may come before its parts, which are only now known to be sound.
            if finding.verdict in ("unsupported", "contradicted") and figure is not ours[-1]:
                finding = self._figure(figure, facts)
            yield (figure.value.start, figure.value.end), figure.value.kind, finding

    def _figure(self, figure: Figure, facts: Source) -> Finding:
        finding = figures.judge(figure, self._stated, facts)
        if finding.verdict in ("supported", "derived") and figure.value.number is not None and finding.data:
            self._stated = [Result(figure.value.number, finding.data), *self._stated[:_MOST_STATED]]
        return finding

    def _ruled(self, sentence: Sentence, facts: Source) -> Iterator[_Judged]:
        for rule in self._rules:
            match = re.search(rule.claim, sentence.text, re.IGNORECASE)
            if match and match[0] and _is_asserted(sentence, match.start()):
                entries = self._bearing_on(sentence, facts)
                cited = (
                    entry.cite()
                    for entry in entries
                    if entry.source.kind in rule.sources and not entry.source.failed
                )
                met = next((c for c in cited if rule.is_met_by(sentence.text, c)), None)
                why = f"it needs a record from: {', '.join(rule.sources)}"
                yield (
                    match.span(),
                    "rule",
                    Finding("supported", "the rule is met", (met,)) if met else Finding("unsupported", why),
                )

    def _second_opinion(self, sentence: Sentence, facts: Source) -> Finding | None:
        if self._judge is None:
            return None
        entries = self._bearing_on(sentence, facts)[:_SHOWN_TO_A_JUDGE]
        evidence = tuple(entry.cite() for entry in entries)
        verdict = self._judge(mask(sentence.text.strip()), evidence)
        return verdict and Finding(verdict, f"the model found it {verdict}", evidence)

    def _bearing_on(self, sentence: Sentence, facts: Source) -> list[Entry]:
        older = self._grounds.older(spellings(sentence.text))
        entries = [e for source in [facts, *self._grounds.recent, *older] for e in source.entries if e.words]
        return sorted(entries, key=lambda entry: -len(entry.words & sentence.words))


def _is_asserted(sentence: Sentence, position: int) -> bool:
    clause = sentence.text[slice(*sentence.clause_at(position))]
    asks = sentence.text.rstrip().endswith(("?", "？"))
    return sentence.asserts(position) and not asks and not says("ADVICE", clause)
