"""Checking an answer against memory."""

import re
from collections.abc import Iterable

from memkit_core.api.scope import Scope, asynchronous
from memkit_core.firewall.policy import Firewall, Policy, checked_policy
from memkit_core.firewall.screen import Screen
from memkit_core.firewall.verdicts import Claim, Verification
from memkit_core.records.turns import Turn
from memkit_core.transcript.messages import MessageLike, as_message


class VerifyMethods(Scope):
    @property
    def firewall(self) -> Firewall:
        return self._engine.firewall

    def verify(
        self,
        answer: str,
        *,
        system: str = "",
        documents: Iterable[str] = (),
        messages: Iterable[MessageLike] = (),
        policy: Policy | None = None,
    ) -> Verification:
        screen = self.screen(system=system, documents=documents, messages=messages, policy=policy)
        return screen.whole(answer)

    def screen(
        self,
        *,
        system: str = "",
        documents: Iterable[str] = (),
        messages: Iterable[MessageLike] = (),
        policy: Policy | None = None,
    ) -> Screen:
        with self._view() as view:
            stored = [r for r in view.records if isinstance(r, Turn) and self._sees(r)]
        said = [t.text for t in [*stored, *map(as_message, messages)] if t.role != "assistant"]  # type: ignore[attr-defined]
        known = "\n".join([system, *documents, *said])

        def check(text: str, offset: int) -> list[Claim]:
            return [
                Claim(m[0], (offset + m.start(), offset + m.end()), "id", "unsupported", why="not on record")
                for m in re.finditer(r"\d{4,}", text)
                if m[0] not in known
            ]

        return Screen(check, checked_policy(policy or self.firewall.policy), lambda verification: None)

    averify = asynchronous(verify)
    ascreen = asynchronous(screen)
