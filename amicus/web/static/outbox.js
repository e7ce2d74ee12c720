// Messages that are not in the file yet, oldest first. One leaves only when it is stored, or when
// its writer withdraws it. Each has its id from the start, so sending it again stores nothing twice.

import * as drafts from "./drafts.js";
import { attempt, tell } from "./notice.js";
import { GONE, NO_ANSWER, read, write } from "./server.js";

const RETRY_MS = 1000;
const LOCKED = 503;

// Beside its `id`, `content`, `threadId` and that thread's `title`, a message has:
//   isNewChat  its thread is still to be made
//   isDraft    it was never sent: its thread was deleted while it was being written
//   uncertain  a request for it got no answer, so it may be stored
//   isSent     a request for it is on its way
//   failure    `{ cause, status }` of its last try
//   held       "refused" or "editing": it waits for its writer
export const messages = drafts.loadOutbox();
for (const message of messages) message.uncertain ||= message.isSent; // A reload cut that off.

/** Fires "changed", and "added" with the message as its `detail`. */
export const events = new EventTarget();

let sending = false;

export function add(content, fields) {
  messages.push({ ...fields, content, id: crypto.randomUUID() });
  changed();
}

export function offerDraft(content, threadId) {
  add(content, { threadId, isDraft: true, held: "editing", failure: { status: GONE } });
}

export function withdrawDraft(threadId) {
  for (const message of ofThread(threadId)) if (message.isDraft) withdraw(message);
}

export function withdraw(message) {
  messages.splice(messages.indexOf(message), 1);
  changed();
}

export function edit(message, content = message.content) {
  // The earlier text may be stored under the earlier id.
  if (content !== message.content) Object.assign(message, { content, id: crypto.randomUUID() });
  message.held = "editing";
  changed();
}

export function release(message) {
  Object.assign(message, { held: null, failure: null, isDraft: false });
  changed();
}

/** For a message whose conversation is gone. Those that wait behind it go along. */
export function moveToNewChat(message) {
  const thread = { threadId: crypto.randomUUID(), title: null, isNewChat: true };
  for (const each of ofThread(message.threadId)) Object.assign(each, thread, { failure: null });
  release(message);
}

/** Whether a thread is still to be made by a message that waits. */
export function startsChat(threadId) {
  return ofThread(threadId).some((message) => message.isNewChat);
}

/** A conversation's messages are stored in order. */
export function isBehindAnother(message) {
  return ofThread(message.threadId)[0] !== message;
}

function ofThread(threadId) {
  return messages.filter((message) => message.threadId === threadId);
}

function changed() {
  attempt("A waiting message would not outlast a reload", () => drafts.saveOutbox(messages));
  events.dispatchEvent(new Event("changed"));
  sendAll();
}

async function sendAll() {
  if (sending) return;
  sending = true;
  for (let message; (message = messages.find(isDue)); ) {
    try {
      // If the server is not there, nothing is sent, and the message is surely not stored.
      await read("/revision");
      if (isDue(message)) await send(message);
    } catch (error) {
      for (const each of messages.filter(isDue)) each.failure = failureOf(error);
      changed();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  sending = false;
}

function isDue(message) {
  return !message.held && !isBehindAnother(message);
}

/** Throws if it is worth another try. */
async function send(message) {
  const { id, content, threadId, isNewChat } = message;
  message.isSent = true;
  changed();
  try {
    const path = isNewChat ? "/threads" : "/thread";
    await write("POST", path, { id: threadId }, { content, message_id: id });
  } catch (error) {
    message.isSent = false;
    message.uncertain ||= error.uncertain;
    if ([NO_ANSWER, LOCKED].includes(error.status)) throw error;
    message.failure = failureOf(error);
    message.held ??= "refused";
    return changed();
  }
  message.isSent = false;
  for (const each of ofThread(threadId)) each.isNewChat = false;
  if (messages.includes(message) && message.id === id) withdraw(message);
  else tell(id, "A message was added just before you edited or withdrew it.");
  events.dispatchEvent(new CustomEvent("added", { detail: message }));
}

function failureOf({ message, status }) {
  return { cause: message, status };
}

addEventListener("beforeunload", (event) => {
  if (messages.length) event.preventDefault();
});
sendAll();
