"""Adds a sentence to the profile: how long the person has studied."""

from pathlib import Path

from amicus.extend import Column, Extension, Facts, Finding, Section, Source


def study_time(facts: Facts) -> Finding:
    minutes = sum(row["minutes"] for row in facts.extra["study_time"])
    said = f"Has studied for {minutes} minutes." if minutes >= 10 else None
    return Finding(evidence=f"{minutes} min of study recorded", brief=said)


sessions = Source(table="study_sessions", columns=[Column("duration_ms", "integer", nullable=True)])
section = Section(
    name="study_time",
    rule="10 or more minutes of study are recorded",
    find=study_time,
    query="minutes_studied",
)
extension = Extension(sources=[sessions], queries=Path(__file__).parent / "sql", sections=[section])
