"""The checker, which finds the claims in each sentence of one answer and gives each its verdict."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memkit_core.firewall.answer_parser import AnswerParser, AnswerSentence, StatedValue
from memkit_core.firewall.arithmetic import TracedNumber
from memkit_core.firewall.evidence_set import EvidenceSet
from memkit_core.firewall.fact_check import contradicted_clauses
from memkit_core.firewall.finding import Finding
from memkit_core.firewall.policy import Rule
from memkit_core.firewall.presumptions import conflicting_value, is_advice, judge_presumptions, outdated_words
from memkit_core.firewall.record_check import RecordCheck
from memkit_core.firewall.relevant_facts import as_source, outdated_clauses
from memkit_core.firewall.sources import Source, SourcePassage
from memkit_core.firewall.statement_check import find_statements, judge_statement
from memkit_core.firewall.value_check import judge_value
from memkit_core.firewall.value_selection import needs_evidence
from memkit_core.firewall.verdicts import Citation, Claim, Verdict
from memkit_core.language.cues import CLAIMS
from memkit_core.records.turns import Spans
from memkit_core.text.concepts import spellings
from memkit_core.text.normalize import fold
from memkit_core.text.secrets import mask
from memkit_core.text.sentences import trimmed
from memkit_core.text.spans import Span, overlaps
from memkit_core.text.values import MAY_HOLD_A_VALUE

#: This returns an entailment model's verdict on a sentence, given the evidence, or None if the model failed.
Entailment = Callable[[str, Sequence[Citation]], Verdict | None]

_GENERAL = Finding("general", "it is not about the user or a record")
_MOST_ACCEPTED = 30
#: Once this many values of one answer have needed evidence, the rest are refused without a check.
_MOST_VALUES = 1000
#: Once this many values have failed, no more are searched for as sums or other derived values.
_MOST_FAILURES = 30
_TOO_MANY = Finding("unsupported", f"an answer may have {_MOST_VALUES:,} values to check, and this has more")
_RULE_NOT_MET = Finding("unsupported", "the record that it needs is missing")
_MOST_SHOWN_TO_MODEL = 12


class _SpanFinding(NamedTuple):
    start: int
    end: int
    kind: str
    finding: Finding


def may_claim(text: str, rules: Sequence[Rule]) -> bool:
    """Return False if the text has no value and no word about the user or a record, and so needs no check."""
    return bool(MAY_HOLD_A_VALUE.search(text)) or _has_claim_words(text, rules)


class Checker:
    def __init__(
        self, evidence: EvidenceSet, rules: Sequence[Rule], entailment: Entailment | None = None
    ) -> None:
        self._evidence = evidence
        self._rules = rules
        self._entailment = entailment
        self._parser = AnswerParser(evidence)
        self._records = RecordCheck(evidence)
        self._accepted: list[TracedNumber] = []
        self._value_count = self._failures = 0

    def check(self, text: str, offset: int) -> list[Claim]:
        """Return the claims of the answer's next sentence, which starts at `offset`."""
        sentence, claims = self._parser.parse(text), []
        findings = self._final_findings(sentence) if sentence else ()
        for start, end, kind, found in sorted(findings, key=lambda each: each.start):
            quoted = text[start:end].strip(" \n,，;；")
            start = offset + text.index(quoted, start)
            span = start, start + len(quoted)
            claims.append(Claim(quoted, span, kind, found.verdict, found.evidence, found.why))
        return claims

    def refused_spans(self, answer: str, sentences: Iterable[Span]) -> Spans:
        """Return the spans of a whole answer's sentences that fail, skipping those that plainly cannot."""
        spans = []
        for start, end in sentences:
            sentence = self._parser.parse(answer[start:end])
            may_fail = sentence and may_claim(sentence.text, self._rules) and self._could_fail(sentence)
            if sentence and may_fail and not all(each.finding.ok for each in self._final_findings(sentence)):
                spans.append(trimmed(answer[start:end], start))
        return tuple(spans)

    def _could_fail(self, sentence: AnswerSentence) -> bool:
        """Return False for a later sentence that has nothing to do with the user, a result or a rule."""
        reports = sentence.number < 2 or self._evidence.results or self._evidence.system_prompts
        return bool(reports) or _has_claim_words(sentence.text + sentence.heading, self._rules)

    def _final_findings(self, sentence: AnswerSentence) -> list[_SpanFinding]:
        """Judge a sentence by the rows that match it, and by all the rows if the others might clear it."""
        before = self._accepted, self._value_count, self._failures
        found, whole = list(self._findings(sentence)), sentence.evidence.whole
        if whole and any(_may_rest_on_other_rows(each, sentence) for each in found):
            self._accepted, self._value_count, self._failures = before
            return list(self._findings(replace(sentence, evidence=whole)))
        return found

    def _findings(self, sentence: AnswerSentence) -> Iterator[_SpanFinding]:
        is_past_limit = self._value_count >= _MOST_VALUES
        if is_past_limit and (first := next(filter(needs_evidence, sentence.values), None)):
            yield _located(first, _TOO_MANY)
            return
        may_fail = sentence.values and self._could_fail(sentence)
        to_check = list(filter(needs_evidence, sentence.values)) if may_fail else []
        self._value_count += len(to_check)
        statements = list(find_statements(sentence))
        attributes = (name for statement in statements for name in statement.attributes)
        versions = self._evidence.facts(" ".join([sentence.text, *attributes]))
        facts = as_source(versions, self._evidence.now)
        refusals = dict([*contradicted_clauses(sentence, versions), *outdated_clauses(sentence, versions)])
        refusals |= {span: found for span, found in outdated_words(sentence) if not overlaps(span, refusals)}
        stale = [_SpanFinding(*span, "attribute", finding) for span, finding in refusals.items()]

        def is_unjudged(position: int) -> bool:
            return not any(each.start <= position < each.end for each in stale)

        yield from stale
        yield from (
            _located(stated, conflicting_value(stated) or _GENERAL)
            for stated in sentence.values
            if stated not in to_check
        )
        yield from self._value_findings([each for each in to_check if is_unjudged(each.value.start)], facts)
        opinion = None if to_check or stale or not statements else self._model_finding(sentence, facts)
        for each in (statement for statement in statements if is_unjudged(statement.start)):
            yield _SpanFinding(each.start, each.end, each.kind, opinion or judge_statement(each, facts))
        records = RecordCheck(sentence.evidence) if sentence.evidence.whole else self._records
        yield from (_SpanFinding(*span, "field", found) for span, found in records.refusals(sentence))
        judged = [*refusals, *((each.start, each.end) for each in statements)]
        judged += [(stated.value.start, stated.value.end) for stated in to_check]
        for span, found in judge_presumptions(sentence, facts):
            if not overlaps(span, judged):
                yield _SpanFinding(*span, "attribute", found)
        yield from filter(None, (self._rule_finding(rule, sentence, facts) for rule in self._rules))

    def _value_findings(self, to_check: Sequence[StatedValue], facts: Source) -> Iterator[_SpanFinding]:
        findings = [self._value_finding(stated, facts) for stated in to_check]
        for stated, finding in zip(to_check, findings, strict=True):
            # A total may come before its parts, so a failed value is tried again once they are accepted.
            is_final = finding.ok or stated is to_check[-1]
            yield _located(stated, finding if is_final else self._value_finding(stated, facts))

    def _value_finding(self, stated: StatedValue, facts: Source) -> Finding:
        finding = judge_value(stated, self._accepted, facts, derive=self._failures < _MOST_FAILURES)
        if finding.verdict == "unsupported" and is_advice(stated):
            return _GENERAL
        self._failures += not finding.ok or finding.verdict == "unchecked"
        if finding.ok and (finding.values or stated.value.kind == "amount") and stated.value.number:
            traced = TracedNumber(stated.value.number, finding.values)
            self._accepted = [traced, *self._accepted[:_MOST_ACCEPTED]]
        return finding

    def _rule_finding(self, rule: Rule, sentence: AnswerSentence, facts: Source) -> _SpanFinding | None:
        match = re.search(rule.claim, sentence.text, re.IGNORECASE)
        if not (match and match[0] and sentence.states(match.start())):
            return None
        for passage in self._relevant_passages(sentence, facts):
            counts = passage.source.kind in rule.sources and not passage.source.failed
            if counts and rule.is_met_by(sentence.text, citation := passage.cite()):
                finding = Finding("supported", "the rule is met", (citation,))
                return _SpanFinding(*match.span(), "rule", finding)
        return _SpanFinding(*match.span(), "rule", _RULE_NOT_MET)

    def _model_finding(self, sentence: AnswerSentence, facts: Source) -> Finding | None:
        if self._entailment is None:
            return None
        citations = tuple(p.cite() for p in self._relevant_passages(sentence, facts)[:_MOST_SHOWN_TO_MODEL])
        masked = mask(sentence.text.strip(), self._evidence.secrets_in(sentence.text))
        verdict = self._entailment(masked, citations)
        return verdict and Finding(verdict, f"the model found it {verdict}", citations)

    def _relevant_passages(self, sentence: AnswerSentence, facts: Source) -> list[SourcePassage]:
        """Return the evidence's passages, starting with those that share most words with the sentence."""
        sources = [facts, *sentence.evidence.recent, *sentence.evidence.older(spellings(sentence.text))]
        passages = [p for source in sources for p in source.passages if p.sentence or p.fields]
        return sorted(passages, key=lambda passage: -len(passage.words & sentence.words))


def _may_rest_on_other_rows(found: _SpanFinding, sentence: AnswerSentence) -> bool:
    """Tell whether a refused claim might be a total, a rounding or a rewording of rows that were not read."""
    if found.finding.ok:
        return False
    if found.kind == "id":
        code = "".join(filter(str.isalnum, fold(sentence.text[found.start : found.end])))
        sources = [*sentence.evidence.recent, *sentence.evidence.older([code])]
        return any(source.whole.rows.may_hold(code) for source in sources if source.whole)
    combines = any(cue.is_in(sentence.text) for cue in (CLAIMS.SUM, CLAIMS.DIFFERENCE, CLAIMS.AVERAGE))
    return combines or not (sentence.names_record and found.finding.verdict == "contradicted")


def _has_claim_words(text: str, rules: Sequence[Rule]) -> bool:
    matches = (re.search(rule.claim, text, re.IGNORECASE) for rule in rules)
    return CLAIMS.WORTH_A_LOOK.is_in(text) or any(matches)


def _located(stated: StatedValue, finding: Finding) -> _SpanFinding:
    return _SpanFinding(stated.value.start, stated.value.end, stated.value.kind, finding)
