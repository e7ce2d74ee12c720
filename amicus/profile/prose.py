"""The prose: a pure function of signals, catalog, rules, choices and time, within its budget."""

import re
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from amicus.errors import AmicusError
from amicus.profile import tokens
from amicus.profile.rules import Rules
from amicus.profile.sections import SECTIONS, Facts, Finding, Section
from amicus.profile.signals import emptied, is_thin
from amicus.profile.words import Names, plain, sentence
from amicus.text import one_line
from amicus.userfile.stored import Choices

NEWCOMER = "New to Companion Study; no established study patterns yet."
_SHORTER_TITLES = (32, 16, 10)  # Tokens.
_OVERSIZED = 60  # Tokens. A brief sentence that is longer is the first to be dropped.
_NO_CHOICES = Choices()

Status = Literal["included", "hidden", "off", "rule_not_met", "thin_profile", "over_budget"]
Sentences = dict[str, str]  # By section, in the order of the prose.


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
    sentences: Sentences
    is_thin: bool
    is_shortened: bool


def compose(
    facts: Facts, choices: Choices = _NO_CHOICES, sections: Sequence[Section] = SECTIONS
) -> Prose:
    """One line of prose from the sections that are on, within `facts.rules.max_tokens`."""
    shown = [section for section in sections if section.is_on(choices, facts.rules)]
    visible = _without_hidden(facts, choices, sections)
    thin = is_thin(facts.signals, facts.rules)
    if thin and facts.signals["total_chapters_read"]:
        thin = not any(_find(section, visible).brief for section in shown if section.optional)
    if thin:
        shown = [section for section in shown if section.in_thin_profile]

    def worded(known: Facts) -> tuple[Sentences, Sentences]:
        found = {section.name: _find(section, known) for section in shown}
        brief = {name: finding.brief for name, finding in found.items() if finding.brief}
        full = {name: finding.full for name, finding in found.items() if finding.full}
        return brief, brief if thin else full

    def joined(sentences: Sentences) -> str:
        return " ".join([NEWCOMER, *sentences.values()] if thin else sentences.values())

    def fits(sentences: Sentences) -> bool:
        return tokens.count(joined(sentences)) <= facts.rules.max_tokens

    brief, full = worded(visible)
    text = joined(full)
    if (count := tokens.count(text)) <= facts.rules.max_tokens:
        return Prose(text, count, full, thin, is_shortened=False)
    clipped = (replace(visible, names=Names(facts.names.catalog, n)) for n in _SHORTER_TITLES)
    sentences = _shortened([(brief, full), *map(worded, clipped)], fits)
    text = joined(sentences)
    return Prose(text, tokens.count(text), sentences, thin, is_shortened=True)


def explain(
    facts: Facts, choices: Choices, sections: Sequence[Section] = SECTIONS
) -> list[SectionExplanation]:
    """For each section, its rule, its evidence and why it is in the prose or not."""
    sent, explanations = compose(facts, choices, sections), []
    for section in sections:
        name, is_on = section.name, section.is_on(choices, facts.rules)
        turned_on = choices._replace(
            hidden=tuple(other for other in choices.hidden if other != name),
            shown=(*choices.shown, name),
        )
        finding = _find(section, _without_hidden(facts, turned_on, sections))
        if_on = sent if is_on else compose(facts, turned_on, sections)
        text = if_on.sentences.get(name)
        status: Status
        if not finding.brief:
            status = "rule_not_met"
        elif if_on.is_thin and not section.in_thin_profile:
            status = "thin_profile"
        elif is_on:
            status = "included" if text else "over_budget"
        else:
            status, text = "hidden" if name in choices.hidden else "off", text or finding.brief
        rule, evidence = _with_thresholds(section.rule, facts.rules), one_line(finding.evidence)
        explanations.append(
            SectionExplanation(name, status, not is_on, rule, evidence, text, section.optional)
        )
    return explanations


def _without_hidden(facts: Facts, choices: Choices, sections: Sequence[Section]) -> Facts:
    """The facts without those of the sections that are off, so that no other can tell them."""
    extra = facts.extra.copy()
    extra.update({s.name: [] for s in sections if not s.is_on(choices, facts.rules)})
    # A section that takes a built-in's place hides the built-in's signals too.
    hidden = [section for section in (*SECTIONS, *sections) if section.name in choices.hidden]
    keys = frozenset(key for section in hidden for key in section.signals)
    leading_book = None if "current_focus" in keys else facts.leading_book
    signals = emptied(facts.signals, keys)
    return replace(facts, signals=signals, extra=extra, leading_book=leading_book)


def _find(section: Section, facts: Facts) -> Finding:
    """The section's finding, with both sentences or neither, each one safe to put in the prose."""
    found: object = None
    try:
        found, fault = section.find(facts), None
    except (Exception, SystemExit) as error:  # A host's section may call `sys.exit`.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        fault = f"raised {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
    match found:
        case Finding(str(), None, None):
            return found
        case Finding(str(evidence), str() | None as brief, str() | None as full):
            brief, full = plain(brief or ""), plain(full or "")
            if brief or full:
                return Finding(evidence, sentence(brief or full), sentence(full or brief))
            return Finding(evidence)
    # Raised here so that it carries no trace of the first error, whose message may quote a person.
    fault = fault or f"must return a Finding that holds text, and gave this {type(found).__name__}"
    raise AmicusError(f"section {section.name!r} {fault}")


def _shortened(
    wordings: list[tuple[Sentences, Sentences]], fits: Callable[[Sentences], bool]
) -> Sentences:
    """The most that fits: first as many sections as can be, then detail, then length of titles.

    `wordings` has the brief and the full sentences for each length of title, longest first.
    """
    brief, full = wordings[-1]
    kept = dict(brief)
    while kept and not fits(kept):
        longest = max(kept, key=lambda name: tokens.count(kept[name]))
        del kept[longest if tokens.count(kept[longest]) > _OVERSIZED else next(reversed(kept))]
    detailed = set()
    for name in list(kept):
        if fits(longer := kept | {name: full[name]}):
            kept = longer
            detailed.add(name)
    for brief, full in wordings[:-1]:
        longer = {
            name: (full if name in detailed else brief).get(name, kept[name]) for name in kept
        }
        if fits(longer):
            return longer
    return kept


def _with_thresholds(rule: str, rules: Rules) -> str:
    """Fills in each `{rules.NAME}`, a share as a percentage. Other braces stay as they are."""

    def threshold(found: re.Match[str]) -> str:
        value = getattr(rules, found[1], found[0])
        return f"{value * 100:g}%" if found[1] == "tradition_share" else str(value)

    return re.sub(r"\{rules\.(\w+)\}", threshold, rule)
