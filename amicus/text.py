"""Making people's text safe to put on one line or on a terminal."""

import re

# C0 and C1 controls but tab and newline, and the bidi overrides that reorder a line.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Each run of white space and control characters becomes one space."""
    return " ".join(_CONTROLS.sub(" ", text).split())


def printable(text: str) -> str:
    """Control characters become visible escapes, so that they cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
