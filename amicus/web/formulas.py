"""An answer's TeX formulas, shown as they were written, with their delimiters.

Markdown would take their backslashes for escapes, and their stars for emphasis.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

# None holds a backtick, so none reaches into code. Each gives up at the next opening of its kind,
# or at a length, so that a text full of openings takes no quadratic time.
_FORMULA = re.compile(
    r"""
      \\\( (?: [^\\`] | \\[^()] )+ \\\)
    | \\\[ (?: [^\\`] | \\[^][] )+ \\\]
    | \$\$ (?: [^\\`$] | \\. )+ \$\$
    | \\begin\{ (?P<name> [A-Za-z]+\*? ) \} [^`]{0,5000}? \\end\{ (?P=name) \}
    # Single dollars hug their formula and stand apart from words, which those of prices do not.
    | (?<![\w$]) \$ (?!\s) (?: [^\\`$\n] | \\. )+ (?<!\s) \$ (?![\w$])
    """,
    re.VERBOSE | re.DOTALL,
)
# Markdown escapes brackets and parentheses with the same signs: `\[sic\]`, `\(see Acts 9\)`.
_LOOKS_LIKE_WORDS = re.compile(
    r"""
      \\\[ (?! \s+ [^\s\\] )  # A displayed formula is usually set off by white space.
    | \\\( .*? [^\W\d_]{3}    # One within a line may be a mere `n` or `7`.
    """,
    re.VERBOSE | re.DOTALL,
)
_TEX = re.compile(
    r"""
      \\ [A-Za-z\\{,;]                                 # A command.
    | \b [A-Za-z] _ [\w{]                              # A subscript.
    | [\w)}] (?: \ ?[=+^<>]\ ? | \* | \ \*\ ) [\w({-]  # An operator between its operands.
    """,
    re.VERBOSE,
)


def install(parser: MarkdownIt) -> None:
    parser.block.ruler.before("lheading", "formula", _on_lines_of_its_own, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _as_written)


def _formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    found = _FORMULA.match(text, start, end)
    if found and _LOOKS_LIKE_WORDS.match(found[0]) and not _TEX.search(found[0]):
        return None
    return found


def _on_lines_of_its_own(state: StateBlock, first: int, limit: int, silent: bool) -> bool:
    """Its lines are one paragraph, even those that are blank or look like a list or a heading."""
    formula = _formula_at(state.src, state.bMarks[first] + state.tShift[first], len(state.src))
    if formula is None or "\n" not in formula[0]:
        return False
    stop = first + formula[0].count("\n") + 1
    if stop > limit or any(_is_outside(state, line) for line in range(first, stop)):
        return False
    if not silent:
        state.push("paragraph_open", "p", 1)
        words = state.push("inline", "", 0)
        words.content = state.getLines(first, stop, state.blkIndent, False).strip()
        state.push("paragraph_close", "p", -1)
        state.line = stop
    return True


def _is_outside(state: StateBlock, line: int) -> bool:
    """Whether the line is past the end of the list item that is being read."""
    return state.sCount[line] < state.blkIndent and not state.isEmpty(line)


def _as_written(state: StateInline, silent: bool) -> bool:
    formula = _formula_at(state.src, state.pos, state.posMax)
    # The words of a link have to escape their brackets.
    if formula is None or (state.linkLevel and formula[0].startswith(r"\[")):
        return False
    if not silent:
        state.push("formula_open", "span", 1).attrSet("class", "formula")
        state.push("text", "", 0).content = formula[0]
        state.push("formula_close", "span", -1)
    state.pos = formula.end()
    return True
