// The box that adds a message, and keeps its draft.

import * as address from "./address.js";
import * as drafts from "./drafts.js";
import { attempt } from "./notice.js";
import * as outbox from "./outbox.js";

const DRAFT_DELAY_MS = 500;
const DRAFT_STATE = "Draft kept until this tab closes";

const form = document.getElementById("composer");
const box = form.querySelector("textarea");
const state = document.getElementById("draft-state");

let threadId = null;
let newChatId = null; // The thread that the new chat on show will become.
let timer = null;

/** Shows the draft of a thread, or hides the box for null. */
export function open(id) {
  if (id === threadId) return;
  saveWaitingDraft();
  threadId = id;
  form.hidden = id === null;
  box.value = id === null ? "" : drafts.load(id);
  state.textContent = box.value && DRAFT_STATE;
  newChatId = null;
}

/** The next message starts another chat, even while the last one's message still waits. */
export function startNewChat() {
  newChatId = null;
  focus();
}

export function discard(id) {
  if (id === threadId) open(null);
  drafts.save(id, "");
}

export function focus() {
  box.focus();
}

/** Adds to what is in the box, and never replaces it. A double click adds it once. */
export function suggest(text) {
  if (!box.value.endsWith(text)) box.value = box.value.trim() ? `${box.value}\n${text}` : text;
  typed();
  focus();
}

/** Calls `listener({ id, storedId })` for each stored message. They differ for a new chat. */
export function onAdded(listener) {
  outbox.events.addEventListener("added", ({ detail: { threadId: storedId } }) => {
    const id = storedId === newChatId ? address.NEW_CHAT : storedId;
    if (id !== storedId) {
      // The chat has a thread now. The person may be typing on, so the box stays as it is.
      drafts.save(id, "");
      [threadId, newChatId] = [storedId, null];
      saveDraft();
    }
    listener({ id, storedId });
  });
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
    state.textContent = box.value && DRAFT_STATE;
  });
}

function send() {
  focus();
  if (!box.value.trim()) return;
  outbox.add(box.value, destination());
  box.value = "";
  saveDraft();
}

function destination() {
  if (threadId !== address.NEW_CHAT) {
    return { threadId, title: document.querySelector("#thread > header")?.dataset.shortTitle };
  }
  return { threadId: (newChatId ??= crypto.randomUUID()), isNewChat: true };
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
