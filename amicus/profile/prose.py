"""The prose: a pure function of signals, catalog, hidden sections and time, within its budget."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from amicus.profile import rules, tokens
from amicus.profile.sections import SECTIONS, Facts
from amicus.profile.signals import is_thin

NEWCOMER = "New to Companion Study; no established study patterns yet."
_SHORTER_TITLES = (32, 16, 10)  # Tokens.

Status = Literal["included", "hidden", "rule_not_met", "thin_profile", "over_budget"]


@dataclass(frozen=True, slots=True)
class SectionExplanation:
    """Why a section is in the prose or not. `sentence` is what it says, or would if not hidden."""

    section: str
    status: Status
    hidden: bool
    rule: str
    evidence: str
    sentence: str | None


def compose(facts: Facts, hidden: Collection[str] = ()) -> str:
    return " ".join(_fitted(facts, hidden).values())


def explain(facts: Facts, hidden: Collection[str] = ()) -> list[SectionExplanation]:
    sent, unhidden = _fitted(facts, hidden), _fitted(facts, ())
    explanations = []
    for section in SECTIONS:
        name, finding = section.name, section.find(facts)
        status: Status
        if name in sent:
            status = "included"
        elif not finding.brief:
            status = "rule_not_met"
        elif is_thin(facts.signals) and not section.in_thin_profile:
            status = "thin_profile"
        else:
            status = "hidden" if name in hidden else "over_budget"
        text = sent.get(name) or (unhidden.get(name) if status == "hidden" else None)
        explanations.append(
            SectionExplanation(name, status, name in hidden, section.rule, finding.evidence, text)
        )
    return explanations


def _fitted(facts: Facts, hidden: Collection[str]) -> dict[str, str]:
    return next(
        sentences
        for sentences in _ever_shorter(facts, hidden)
        if tokens.count(" ".join(sentences.values())) <= rules.MAX_TOKENS
    )


def _ever_shorter(facts: Facts, hidden: Collection[str]) -> Iterator[dict[str, str]]:
    """Sentences by section: whole, then shorter titles, less detail, and fewer sections."""
    thin = is_thin(facts.signals)
    shown = [s for s in SECTIONS if s.name not in hidden and (s.in_thin_profile or not thin)]
    for title_tokens in (facts.names.title_tokens, *_SHORTER_TITLES):
        clipped = replace(facts, names=replace(facts.names, title_tokens=title_tokens))
        findings = {section.name: section.find(clipped) for section in shown}
        brief = {name: found.brief for name, found in findings.items() if found.brief}
        full = {name: found.full for name, found in findings.items() if found.full}
        sentences = {"thin": NEWCOMER, **brief} if thin else full
        yield sentences
    for name in reversed(brief):
        yield (sentences := sentences | {name: brief[name]})
    for name in reversed(brief):
        yield (sentences := {key: text for key, text in sentences.items() if key != name})
