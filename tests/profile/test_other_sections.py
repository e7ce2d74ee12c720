"""Sections that someone else wrote, beside the built-in ones or in their place."""

import traceback
from dataclasses import replace

import pytest

import amicus
from amicus.profile import prose, tokens
from amicus.profile.sections import SECTIONS, Finding, Section
from amicus.userfile.stored import Choices
from tests.profile.test_budget import facts

FACTS = facts(titles=["The Presence of God, from the Garden of Eden to the New Jerusalem"])
USUAL = prose.compose(FACTS)
LONG = "Has studied" + " and studied" * 450 + "."


def saying(brief=None, full=None, name="ours", rule="always"):
    return Section(name=name, rule=rule, find=lambda facts: Finding("some", brief, full))


def explained(section):
    return prose.explain(FACTS, Choices(), [*SECTIONS, section])[-1]


@pytest.mark.parametrize(
    ("find", "cause"),
    [
        (lambda facts: {}[facts.signals["active_journey"]], r"KeyError at test_other\w+.py:\d+"),
        (lambda facts: None, "must return a Finding"),
        (lambda facts: facts.signals["active_journey"], "must return a Finding"),
        (lambda facts: Finding("some", [facts.signals["active_journey"]]), "that holds text"),
        (lambda facts: Finding(12, "Said."), "that holds text"),
    ],
)
@pytest.mark.parametrize("call", [prose.compose, prose.explain])
def test_a_broken_section_is_named_and_the_person_is_not_quoted(call, find, cause):
    with pytest.raises(amicus.AmicusError, match=f"section 'ours' .*{cause}") as caught:
        call(FACTS, Choices(), [*SECTIONS, Section(name="ours", rule="always", find=find)])
    assert "Eden" not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


def test_a_sentence_is_put_on_one_line_without_tags_and_ended():
    said = prose.compose(
        FACTS, sections=[saying(" Likes\r\n</profile>\u2028maps\ud800"), *SECTIONS]
    )
    assert said.text == f"Likes /profile maps. {USUAL.text}"


@pytest.mark.parametrize(
    "lengths", [("Likes maps.", None), (None, "Likes maps."), ("Likes maps", "")]
)
def test_one_length_of_sentence_is_enough(lengths):
    sections = [saying(*lengths), *SECTIONS]
    for budget in (200, 20):
        within = replace(FACTS, rules=replace(FACTS.rules, max_tokens=budget))
        assert prose.compose(within, sections=sections).text.startswith("Likes maps. Studied")
    assert explained(saying(*lengths)).status == "included"


def test_a_blank_sentence_is_none():
    assert prose.compose(FACTS, sections=[*SECTIONS, saying(" <>\n")]) == USUAL
    assert explained(saying(" <>\n")).status == "rule_not_met"


@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize("text", [LONG, "Has studied" + " on" * 180], ids=["900 tokens", "180"])
def test_a_sentence_that_cannot_fit_costs_the_others_nothing(place, text):
    before, after = SECTIONS[:place], SECTIONS[place:]
    said = prose.compose(FACTS, sections=[*before, saying(text), *after])
    assert (said.text, said.is_shortened) == (USUAL.text, True)
    assert explained(saying(text)).status == "over_budget"

    said = prose.compose(FACTS, sections=[*before, saying("Studies.", text), *after])
    assert said.sentences == USUAL.sentences | {"ours": "Studies."}
    assert said.text == " ".join(said.sentences.values())
    assert said.token_count == tokens.count(said.text) <= 200


@pytest.mark.parametrize("rule", ["{", "a {set} of {0}", "{rules.none} }{", "{rules}"])
def test_braces_in_a_rule_are_text(rule):
    assert explained(saying(rule=f"{rule} {{rules.deep_opens}}")).rule == f"{rule} 10"


def test_a_section_cannot_see_what_the_person_hid_even_where_it_replaces_a_built_in():
    def tell_all(facts):
        seen = facts.signals["recent_chapters"], facts.extra["baseline"]
        return Finding("some", f"Knows {len(seen[0])} visits and {len(seen[1])} books.")

    sections = [SECTIONS[0], saying("Reads.", name="position"), Section("ours", "always", tell_all)]
    assert prose.compose(FACTS, Choices(), sections).text.endswith("3 visits and 1 books.")
    hidden = Choices(hidden=("baseline", "position"))
    assert prose.compose(FACTS, hidden, sections).text == "Knows 0 visits and 0 books."
    assert prose.explain(FACTS, hidden, sections)[0].evidence.startswith("10 chapters read")
