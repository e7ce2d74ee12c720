// The box that adds a message, and keeps its draft.

import * as drafts from "./drafts.js";
import { attempt } from "./notice.js";
import { write } from "./server.js";

const DRAFT_DELAY_MS = 500;

const form = document.getElementById("composer");
const box = form.querySelector("textarea");
const button = form.querySelector("button");
const state = document.getElementById("draft-state");

let threadId = null;
let timer = null;
let unanswered = null; // Sent again under the same id, it cannot be stored twice.
let waiting = []; // What the box held at each Enter, while an earlier message was on its way.

/** Shows the draft of a thread, or hides the box for null. */
export function open(id) {
  if (id === threadId) return;
  saveWaitingDraft();
  threadId = id;
  waiting = [];
  form.hidden = id === null;
  box.value = id === null ? "" : drafts.load(id);
  state.textContent = box.value && "Draft saved";
}

export function discard(id) {
  if (id === threadId) open(null);
  drafts.save(id, "");
}

export function focus() {
  box.focus();
}

/** Adds to what is in the box, and never replaces it. */
export function suggest(text) {
  box.value = box.value.trim() ? `${box.value}\n${text}` : text;
  typed();
  focus();
}

export function onSent(listener) {
  form.addEventListener("sent", listener);
}

function typed() {
  state.textContent = "";
  clearTimeout(timer);
  timer = setTimeout(saveDraft, DRAFT_DELAY_MS);
}

function saveWaitingDraft() {
  if (timer !== null) saveDraft();
}

function saveDraft() {
  clearTimeout(timer);
  timer = null;
  attempt("The draft was not saved", () => {
    drafts.save(threadId, box.value);
    state.textContent = box.value && "Draft saved";
  });
}

async function send(content = box.value) {
  const id = threadId;
  if (!content.trim()) return;
  if (button.disabled) {
    waiting.push(content);
    return;
  }
  if (unanswered?.id !== id || unanswered.content !== content) {
    unanswered = { id, content, messageId: crypto.randomUUID() };
  }
  button.disabled = true;
  focus();
  const fields = { content, message_id: unanswered.messageId };
  const sent = await attempt("The message was not added", () =>
    write("POST", "/thread", { id }, fields),
  );
  button.disabled = false;
  const entered = waiting.splice(0);
  if (!sent) return;

  unanswered = null;
  // The person may have typed on, or opened another thread, in the meantime.
  const rest = (text) => (text.startsWith(content) ? text.slice(content.length) : text);
  if (id === threadId) {
    box.value = rest(box.value);
    saveDraft();
  } else {
    drafts.save(id, rest(drafts.load(id)));
  }
  form.dispatchEvent(new Event("sent"));
  for (const text of id === threadId ? entered.map(rest) : entered) {
    if (box.value.startsWith(text)) send(text);
  }
}

box.addEventListener("input", typed);
box.addEventListener("keydown", (event) => {
  // A touch keyboard has no Shift+Enter, so there Enter stays a new line.
  const touch = matchMedia("(pointer: coarse)").matches;
  if (event.key === "Enter" && !(event.shiftKey || event.isComposing || touch)) {
    event.preventDefault();
    send();
  }
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});
addEventListener("pagehide", saveWaitingDraft);
