// The box that adds a message, and keeps its draft.

import * as address from "./address.js";
import * as drafts from "./drafts.js";
import { attempt } from "./notice.js";
import * as outbox from "./outbox.js";

const DRAFT_DELAY_MS = 500;
const PREVIEW_CHARACTERS = 500;

const form = document.getElementById("composer");
const box = form.querySelector("textarea");
const waiting = document.getElementById("outbox");
const state = document.getElementById("draft-state");

let threadId = null;
let timer = null;

/** Shows the draft of a thread, or hides the box for null. */
export function open(id) {
  if (id === threadId) return;
  saveWaitingDraft();
  threadId = id;
  form.hidden = id === null;
  box.value = id === null ? "" : drafts.load(id);
  state.textContent = box.value && "Draft saved";
  showWaiting();
}

export function discard(id) {
  if (id === threadId) open(null);
  drafts.save(id, "");
  outbox.discard(id);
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
  form.addEventListener("added", ({ detail }) => listener(detail));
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

function send() {
  focus();
  if (!box.value.trim()) return;
  outbox.add(threadId, box.value);
  box.value = "";
  saveDraft();
}

function showWaiting() {
  const items = outbox.texts(threadId).map((text) => {
    const textContent = text.slice(0, PREVIEW_CHARACTERS);
    return Object.assign(document.createElement("li"), { textContent, dir: "auto" });
  });
  waiting.replaceChildren(...items);
}

function added(id, storedId) {
  if (id === address.NEW_CHAT && id === threadId) {
    // The chat has a thread now. The person may be typing on, so the box stays as it is.
    drafts.save(id, "");
    threadId = storedId;
    saveDraft();
  }
  form.dispatchEvent(new CustomEvent("added", { detail: { id, storedId } }));
}

/** Puts messages back, each on its own line, before whatever has been typed since. */
function refused(id, texts) {
  const before = (draft) => [...texts, draft].filter(Boolean).join("\n");
  if (id === threadId) {
    box.value = before(box.value);
    saveDraft();
  } else {
    attempt("The draft was not saved", () => drafts.save(id, before(drafts.load(id))));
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
outbox.start({ changed: showWaiting, added, refused });
