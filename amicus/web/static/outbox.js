// Messages on their way to the file, oldest first. Each has its id from the start, so sending it
// again stores nothing twice.

import { NEW_CHAT } from "./address.js";
import * as drafts from "./drafts.js";
import * as notice from "./notice.js";
import { NO_ANSWER, write } from "./server.js";

const RETRY_MS = 1000;
const LOCKED = 503;

// A reload may have cut off the answer to any of these.
let queue = drafts.loadOutbox().map((message) => ({ ...message, uncertain: true }));
let listeners = null;
let sending = false;

/** Reports `changed()`, `added(threadId, storedThreadId)` and `refused(threadId, texts)`. */
export function start(handlers) {
  listeners = handlers;
  addEventListener("pagehide", () => drafts.saveOutbox(queue));
  drafts.saveOutbox([]);
  sendAll();
}

export function add(threadId, content) {
  queue.push({ threadId, content, id: crypto.randomUUID(), uncertain: false });
  listeners.changed();
  sendAll();
}

export function texts(threadId) {
  return queue.filter((message) => message.threadId === threadId).map(({ content }) => content);
}

export function discard(threadId) {
  queue = queue.filter((message) => message.threadId !== threadId);
  notice.dismiss(noticeKey(threadId));
}

async function sendAll() {
  if (sending) return;
  sending = true;
  while (queue.length) {
    const [message] = queue;
    await store(message).then(
      (storedThreadId) => succeed(message, storedThreadId),
      (error) => fail(message, error),
    );
    listeners.changed();
  }
  sending = false;
}

/** Gives the id of the message's thread. */
async function store({ threadId, content, id }) {
  const fields = { content, message_id: id };
  if (threadId === NEW_CHAT) return JSON.parse(await write("POST", "/threads", {}, fields)).id;
  await write("POST", "/thread", { id: threadId }, fields);
  return threadId;
}

function succeed(message, storedThreadId) {
  const { threadId } = message;
  queue = queue.filter((each) => each !== message);
  for (const each of queue) if (each.threadId === threadId) each.threadId = storedThreadId;
  notice.dismiss(noticeKey(threadId));
  listeners.added(threadId, storedThreadId);
}

async function fail(message, error) {
  if (!queue.includes(message)) return; // Its thread was deleted meanwhile.
  const { threadId } = message;
  message.uncertain ||= error.uncertain;
  if (message.uncertain && [NO_ANSWER, LOCKED].includes(error.status)) {
    // Back in the box it could be edited, and then be stored a second time.
    notice.show(noticeKey(threadId), "The message is not confirmed yet, and is kept", error);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return;
  }
  const refused = texts(threadId); // Those behind it too, or they would overtake it.
  discard(threadId);
  notice.show(noticeKey(threadId), notice.notDone("The message", "added", message), error);
  listeners.refused(threadId, refused);
}

function noticeKey(threadId) {
  return `message to ${threadId}`;
}
