"""A study partner in the terminal, for any OpenAI-compatible endpoint.

    pip install '.[agents,example]'
    python examples/study_partner.py user.db --model llama3.2 --base-url http://localhost:11434/v1

The endpoint is sent the study profile and the end of this conversation. A key, if it wants one,
comes from OPENAI_API_KEY. Ctrl-D ends the program, and the next run continues the conversation.
"""

import argparse
import asyncio
import os
import re
import sys
from dataclasses import replace

from agents import (
    Agent,
    AgentsException,
    OpenAIChatCompletionsModel,
    Runner,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI, OpenAIError

import amicus
from amicus import ChatMessage, ChatSession

HISTORY = 40  # Messages sent with each question.
LEXICON = {
    "agape": "Greek ἀγάπη: love that seeks the other's good (1 Corinthians 13).",
    "hesed": "Hebrew חֶסֶד: steadfast love, loyalty within a covenant (Ruth 1:8).",
    "shalom": "Hebrew שָׁלוֹם: peace, wholeness (Numbers 6:26).",
}


class NoAnswerError(Exception):
    """The endpoint said nothing, or sent something else than a reply, such as a web page."""


@function_tool
def look_up_word(word: str) -> str:
    """Define a Hebrew or Greek word, given in Latin letters."""
    return LEXICON.get(word.lower(), f"Not in the lexicon, which has: {', '.join(LEXICON)}.")


async def answer(agent: Agent, session: ChatSession, saver: amicus.Autosaver) -> None:
    """Stream one answer, saving as it grows, so that a crash keeps what was said."""
    saver.save(session)
    draft = ChatMessage("assistant", "")
    run = Runner.run_streamed(agent, session.to_openai(paired=True))
    async for event in run.stream_events():
        if event.type == "run_item_stream_event" and event.name == "tool_output":
            session = session.with_message(ChatMessage.from_openai(event.item.to_input_item()))
            saver.save(session)
        elif event.type != "raw_response_event":
            continue
        elif event.data.type == "response.output_text.delta":
            print(printable(event.data.delta), end="", flush=True)
            draft = replace(draft, content=draft.content + event.data.delta)
            saver.save(session.with_message(draft))
        elif event.data.type == "response.completed":
            for item in event.data.response.output:
                # The finished message takes the draft's id, and so its place.
                key = draft.message_id if item.type == "message" else None
                session = session.with_message(ChatMessage.from_openai(item, message_id=key))
            saver.save(session)
            if draft.content:
                print()
            draft = ChatMessage("assistant", "")
    if not str(run.final_output or "").strip():
        raise NoAnswerError("the reply was empty; is --base-url the API's address?")


def printable(text: str) -> str:
    """Without control characters, which could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)


def chat(db: amicus.Database, options: argparse.Namespace) -> None:
    profile = db.profile.generate()
    if profile.opted_out:
        sys.exit("Amicus is turned off in the app's settings.")
    set_tracing_disabled(True)  # Or the SDK sends each conversation to OpenAI as well.
    client = AsyncOpenAI(base_url=options.base_url, api_key=os.getenv("OPENAI_API_KEY") or "none")
    agent = Agent(
        "Amicus",
        instructions="You are a Bible study partner. Be brief.\n"
        f"<profile>{profile.prose}</profile>",
        model=OpenAIChatCompletionsModel(options.model, client),
        tools=[look_up_word],
    )
    with asyncio.Runner() as loop:
        while True:
            if not (question := input("> ").strip()):
                continue
            session = db.sessions.load(options.thread, last=HISTORY)
            session = replace(session or ChatSession(id=options.thread), model=options.model)
            session = session.with_message(ChatMessage("user", question))
            try:
                with db.usage.reserve(options.monthly_limit), db.sessions.autosaver() as saver:
                    loop.run(answer(agent, session, saver))
            except (OpenAIError, AgentsException, NoAnswerError) as error:
                print(f"No answer, and no query counted: {error}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("db", help="a user.db; `amicus init` makes an empty one")
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", help="default: OPENAI_BASE_URL, or else OpenAI itself")
    parser.add_argument("--thread", default="study-partner", help="the conversation's id")
    parser.add_argument("--monthly-limit", type=int, default=300)
    options = parser.parse_args()
    try:
        with amicus.open(options.db) as db:
            chat(db, options)
    except (EOFError, KeyboardInterrupt):
        print()
    except amicus.AmicusError as error:  # A QuotaError, for one.
        sys.exit(str(error))


if __name__ == "__main__":
    main()
