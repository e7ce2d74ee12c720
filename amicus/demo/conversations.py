"""The conversations that sample users have with Amicus. All of them are made up."""

from typing import NamedTuple

from amicus import catalog


class Turn(NamedTuple):
    question: str
    answer: str
    citations: tuple[dict[str, str], ...] = ()
    follow_ups: tuple[str, ...] = ()


class Conversation(NamedTuple):
    title: str
    chapter_ref: str | None
    turns: tuple[Turn, ...]


def _scholar(scholar_id: str) -> dict[str, str]:
    return {
        "chunk_id": f"section_panel:{scholar_id}",
        "source_type": "section_panel",
        "display_label": catalog.bundled().scholars[scholar_id].name,
        "scholar_id": scholar_id,
    }


def _word(word: str) -> dict[str, str]:
    return {
        "chunk_id": f"word_study:{word}",
        "source_type": "word_study",
        "display_label": f"Word study: {word}",
    }


CREATION = Conversation(
    "Why two creation accounts?",
    "genesis/2",
    (
        Turn(
            "Why does Genesis 2 seem to tell the creation story again?",
            "The two chapters look from different distances.\n\n"
            "- **Genesis 1** is the wide view: seven ordered days, with humanity last.\n"
            "- **Genesis 2** is the close-up: one garden, one couple, one command.\n\n"
            "Some readers see two sources set side by side, others one author zooming in.",
            (_scholar("sarna"), _scholar("alter")),
            ("Why does the name for God change?", "Is there wordplay in the Hebrew?"),
        ),
        Turn(
            "Is there wordplay in the Hebrew?",
            "Yes. In 2:7 the human, אָדָם (*adam*), is formed from the ground, אֲדָמָה"
            " (*adamah*). English comes close with *human* and *humus*.",
            (_word("adam"), _scholar("alter")),
            ("Where does the ground come up again?",),
        ),
    ),
)
HESED = Conversation(
    "What hesed means",
    "psalms/23",
    (
        Turn(
            "My Bible has “mercy” in Psalm 23:6 and my friend's has “love”. Which is right?",
            "Both translate חֶסֶד (*hesed*), which no one English word covers. It is **loyal"
            " love**: the kindness of someone who has made a promise and keeps it.",
            (_word("hesed"), _scholar("netbible")),
            ("Where else does hesed appear?", "What does “follow” mean here?"),
        ),
        Turn(
            "What does “follow” mean here?",
            "The verb רָדַף (*radaf*) usually means *to pursue*, and in the Psalms it is mostly"
            " enemies who do it. Here the pursuers are goodness and loyal love.",
            (_scholar("goldingay"),),
            ("Why does the shepherd become a host?",),
        ),
        Turn(
            "Where else should I look for hesed?",
            "Three good places:\n\n"
            "1. **Exodus 34:6**, where God describes himself.\n"
            "2. **Ruth 3:10**, where one person shows it to another.\n"
            "3. **Psalm 136**, where it is the refrain of all 26 verses.",
            (_word("hesed"),),
            ("How does Ruth show hesed?",),
        ),
    ),
)
BEATITUDES = Conversation(
    "Who are the poor in spirit?",
    "matthew/5",
    (
        Turn(
            "Who are the “poor in spirit” in Matthew 5:3?",
            "The word πτωχός (*ptōchos*) describes someone who has to beg. With *in spirit*, it"
            " names people who know that they depend wholly on God. Isaiah 61:1 stands behind it.",
            (_scholar("robertson"), _scholar("catena")),
            ("How does Luke put it?", "What does “blessed” mean?"),
        ),
        Turn(
            "How does Luke put it?",
            "Luke 6:20 has simply “you who are poor”, and adds a matching woe for the rich. Read"
            " together, the two keep poverty from being only material or only inward.",
            (_scholar("netbible"),),
            ("What else does Luke say about wealth?",),
        ),
    ),
)
LOGOS = Conversation(
    "The Word in John 1",
    "john/1",
    (
        Turn(
            "Why does John call Jesus “the Word”?",
            "> Ἐν ἀρχῇ ἦν ὁ λόγος\n\n"
            "“In the beginning” recalls Genesis 1, where God creates by speaking. Greek readers"
            " also knew λόγος (*logos*) as the reason that orders the world. The surprise for"
            " both comes in verse 14: **the Word became flesh**.",
            (_word("logos"), _scholar("robertson")),
            ("What does “dwelt among us” mean?", "How does this relate to Proverbs 8?"),
        ),
        Turn(
            "What does “dwelt among us” mean?",
            "ἐσκήνωσεν (*eskēnōsen*) is literally *pitched a tent*. With “glory” in the same"
            " verse, it points back to the tabernacle in Exodus 40.",
            (_scholar("netbible"),),
            ("Where else does John use temple imagery?",),
        ),
    ),
)
FAITH_AND_WORKS = Conversation(
    "Faith and works in Paul and James",
    "galatians/2",
    (
        Turn(
            "Galatians 2:16 says faith, not works. James 2:24 says works too. Do they disagree?",
            "They are answering different questions.\n\n"
            "- **Paul** asks whether Gentiles must keep the law to be accepted. He says no.\n"
            "- **James** asks whether a faith that never acts is alive. He says no.\n\n"
            "Both quote Genesis 15:6, so Abraham is the place to compare them.",
            (_scholar("moo"), _scholar("calvin")),
            ("How does each use Abraham?", "What are “works of the law”?"),
        ),
        Turn(
            "How does each use Abraham?",
            "Paul stays in Genesis 15, where Abraham trusts a promise before he is circumcised."
            " James goes on to Genesis 22, where that trust is tested. Paul's own phrase in"
            " Galatians 5:6 comes near to both: *faith working through love*.",
            (_scholar("bruce"),),
            ("What does Romans 4 add?",),
        ),
    ),
)
NO_CONDEMNATION = Conversation(
    "The argument of Romans 8",
    "romans/8",
    (
        Turn(
            "Can you give me an outline of Romans 8?",
            "It runs from *no condemnation* to *no separation*:\n\n"
            "1. **Life** in the Spirit (1–13)\n"
            "2. **Adoption** as children and heirs (14–17)\n"
            "3. **Hope** in the midst of suffering (18–30)\n"
            "4. **Assurance** of God's love (31–39)",
            (_scholar("moo"), _scholar("schreiner")),
            ("What did adoption mean in Rome?", "Why is creation groaning?"),
        ),
        Turn(
            "What did adoption mean in Rome?",
            "An adopted son took a new name and became a full heir. Paul's word is υἱοθεσία"
            " (*huiothesia*), which he also uses of Israel in 9:4, so the exodus is in view too.",
            (_word("huiothesia"), _scholar("moo")),
            ("Why does Paul keep the Aramaic “Abba”?",),
        ),
    ),
)
ELECTION = Conversation(
    "Election in Romans 9",
    "romans/9",
    (
        Turn(
            "Is Romans 9 about individuals or about nations?",
            "Careful readers differ.\n\n"
            "- **Individuals.** Calvin and Schreiner stress the singular: “he has mercy on"
            " *whom* he wills”.\n"
            "- **Peoples.** Others note that in Genesis 25 and Malachi 1, Jacob and Esau stand"
            " for Israel and Edom.\n\n"
            "Either way, Paul's own question is in verse 6: *has God's word failed?*",
            (_scholar("calvin"), _scholar("schreiner"), _scholar("moo")),
            ("Where does the potter image come from?", "What is the Greek for election?"),
        ),
        Turn(
            "Where does the potter image come from?",
            "From the prophets. Paul's wording follows **Isaiah 29:16** and **45:9**. In"
            " **Jeremiah 18** the potter, יוֹצֵר (*yotser*), reworks a spoiled pot, and the"
            " lesson is that a nation can still turn.",
            (_scholar("netbible"), _scholar("oswalt")),
            ("How does the argument end?",),
        ),
        Turn(
            "How does the argument end?",
            "In mercy, two chapters later:\n\n"
            "> God has shut up all in disobedience, that he might have mercy on all. (11:32)\n\n"
            "Then Paul stops arguing and breaks into praise. Try reading 9–11 in one sitting.",
            (_scholar("moo"),),
            ("Who is “all Israel” in 11:26?", "What does the olive tree stand for?"),
        ),
    ),
)
WHERE_TO_START = Conversation(
    "What to read next",
    None,
    (
        Turn(
            "I have ten minutes a day. What would be a good book to read next?",
            "Try **Ruth** for a story or **Philippians** for a letter. Each has four chapters, so"
            " you can read it twice in little over a week.",
            follow_ups=("What should I look for in Ruth?", "Who were the Philippians?"),
        ),
    ),
)

CONVERSATIONS = (
    CREATION,
    HESED,
    BEATITUDES,
    LOGOS,
    FAITH_AND_WORKS,
    NO_CONDEMNATION,
    ELECTION,
    WHERE_TO_START,
)
