"""The prose: a pure function of signals, catalog, rules, choices and time, within its budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from amicus.profile import tokens
from amicus.profile.sections import SECTIONS, Facts, Section
from amicus.profile.signals import is_thin
from amicus.userfile.stored import Choices

NEWCOMER = "New to Companion Study; no established study patterns yet."
_SHORTER_TITLES = (32, 16, 10)  # Tokens.
_NO_CHOICES = Choices()

Status = Literal["included", "hidden", "off", "rule_not_met", "thin_profile", "over_budget"]


@dataclass(frozen=True, slots=True)
class SectionExplanation:
    """Why a section is in the prose or not. `sentence` is what it says, or would if it were on.

    `hidden` is whether its switch is off: the person hid it, or it is optional and not turned on.
    """

    section: str
    status: Status
    hidden: bool
    rule: str
    evidence: str
    sentence: str | None
    optional: bool = False


class Prose(NamedTuple):
    text: str
    token_count: int
    sentences: dict[str, str]  # By section.
    is_thin: bool
    is_shortened: bool


def compose(
    facts: Facts, choices: Choices = _NO_CHOICES, sections: Sequence[Section] = SECTIONS
) -> Prose:
    thin = _is_thin(facts, choices, sections)
    for cuts, sentences in enumerate(_ever_shorter(facts, choices, sections, thin)):
        text = " ".join([NEWCOMER, *sentences.values()] if thin else sentences.values())
        if (count := tokens.count(text)) <= facts.rules.max_tokens:
            return Prose(text, count, sentences, thin, cuts > 0)
    raise ValueError(f"no prose fits in {facts.rules.max_tokens} tokens")


def explain(
    facts: Facts, choices: Choices, sections: Sequence[Section] = SECTIONS
) -> list[SectionExplanation]:
    sent, explanations = compose(facts, choices, sections), []
    for section in sections:
        name, finding, is_on = (
            section.name,
            section.find(facts),
            section.is_on(choices, facts.rules),
        )
        text = sent.sentences.get(name)
        status: Status
        if text:
            status = "included"
        elif not finding.brief:
            status = "rule_not_met"
        elif sent.is_thin and not (section.in_thin_profile or section.optional):
            status = "thin_profile"
        elif is_on:
            status = "over_budget"
        else:
            status = "hidden" if name in choices.hidden else "off"
            text = compose(facts, Choices(shown=(name,)), sections).sentences.get(
                name, finding.brief
            )
        rule = section.rule.format(rules=facts.rules)
        explanations.append(
            SectionExplanation(
                name, status, not is_on, rule, finding.evidence, text, section.optional
            )
        )
    return explanations


def split(text: str) -> dict[str, str]:
    """Stored prose by section, going by how their sentences begin."""
    starts, at = {}, 0
    for section in SECTIONS:
        found = (
            f". {text}".find(f"{end} {words}", at) for words in section.openings for end in ".?!"
        )
        if (start := min((index for index in found if index >= 0), default=None)) is not None:
            starts[section.name] = at = start
    ends = [*starts.values(), len(text)][1:]
    return {
        name: text[at:end].strip() for (name, at), end in zip(starts.items(), ends, strict=True)
    }


def _is_thin(facts: Facts, choices: Choices, sections: Sequence[Section]) -> bool:
    optional = (s for s in sections if s.optional and s.is_on(choices, facts.rules))
    return is_thin(facts.signals, facts.rules) and not any(s.find(facts).brief for s in optional)


def _ever_shorter(
    facts: Facts, choices: Choices, sections: Sequence[Section], thin: bool
) -> Iterator[dict[str, str]]:
    """Sentences by section: whole, then shorter titles, less detail, and fewer sections."""
    shown = [s for s in sections if s.is_on(choices, facts.rules)]
    shown = [s for s in shown if s.in_thin_profile or not thin]
    for title_tokens in (facts.names.title_tokens, *_SHORTER_TITLES):
        clipped = replace(facts, names=replace(facts.names, title_tokens=title_tokens))
        findings = {section.name: section.find(clipped) for section in shown}
        brief = {name: found.brief for name, found in findings.items() if found.brief}
        full = {name: found.full for name, found in findings.items() if found.full}
        yield (sentences := brief if thin else full)
    for name in reversed(brief):
        yield (sentences := sentences | {name: brief[name]})
    for name in reversed(brief):
        yield (sentences := {key: text for key, text in sentences.items() if key != name})
