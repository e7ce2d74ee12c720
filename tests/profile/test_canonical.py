"""Our canonical JSON, beside an independent implementation of RFC 8785."""

import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from amicus.profile.canonical import canonical
from amicus.profile.signals import NO_SIGNALS

# U+FF5E sorts before U+1F600 by code point, and after it in UTF-16, as the RFC has it.
AWKWARD = '\x00\x08\t\n\x0c\r\x1f"\\/\x7f\x80\u2028é\uff5e\uffff\U0001f600\U0010ffffa'
EDGES = (1.0, 0.0, 1 / 3, 1e-4, 9.999e-5, 1e-5, 1e-6, 9.999999999999997e-7, 1e-7, 1.5e-10, 5e-324)

text = st.text(max_size=8) | st.text(AWKWARD, max_size=4)
integer = st.integers(-(2**53) + 1, 2**53 - 1)
share = st.floats(0, 1) | st.builds(lambda n, digits: n / 10**digits, *[st.integers(1, 9)] * 2)
shares = st.dictionaries(text, share, max_size=5)


def record(**fields):
    return st.fixed_dictionaries(fields)


@settings(max_examples=200)
@given(
    record(
        total_chapters_read=integer,
        last_30_day_chapters=integer,
        top_scholars_opened=st.lists(record(scholar_id=text, open_count=integer), max_size=2),
        tradition_distribution=shares,
        genre_distribution=shares,
        completed_journeys=st.lists(text, max_size=3),
        active_journey=st.none() | text,
        recent_chapters=st.lists(
            record(last_visit=text, book_id=text, chapter_num=integer), max_size=2
        ),
        current_focus=st.none()
        | record(book_id=text, days_in_range=integer, chapters_in_range=integer),
    )
)
@example(NO_SIGNALS | {"genre_distribution": {str(edge): edge for edge in EDGES}})
@example(NO_SIGNALS | {"tradition_distribution": dict.fromkeys(AWKWARD, 0.5)})
@example(NO_SIGNALS | {"active_journey": AWKWARD + "".join(map(chr, range(0x100)))})
def test_any_signals_have_the_bytes_that_rfc_8785_gives(signals):
    assert canonical(signals).encode() == rfc8785.dumps(signals)
