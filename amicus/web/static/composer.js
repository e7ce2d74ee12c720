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
let timer = null;

/** Shows the draft of a thread, or hides the box for null. */
export function open(id) {
  if (id === threadId) return;
  saveWaitingDraft();
  threadId = id;
  form.hidden = id === null;
  box.value = id === null ? "" : drafts.load(id);
  state.textContent = box.value && DRAFT_STATE;
}

/** For a conversation that the person has just deleted here, and its draft with it. */
export function discard(id) {
  takeDraft(id);
  outbox.withdrawDraft(id);
}

/** For a conversation that was deleted elsewhere: its draft is offered for a new chat. */
export function rescue(id) {
  const draft = takeDraft(id);
  if (draft.trim()) outbox.offerDraft(draft, id);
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

function takeDraft(id) {
  const draft = id === threadId ? box.value : drafts.load(id);
  if (id === threadId) open(null);
  drafts.save(id, "");
  return draft;
}

function hasAnyDraft() {
  const others = drafts.threadIds().filter((id) => id !== threadId);
  return [box.value, ...others.map(drafts.load)].some((draft) => draft.trim());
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
  if (threadId === address.NEW_CHAT) nameNewChat();
  const title = document.querySelector("#thread > header")?.dataset.shortTitle;
  outbox.add(box.value, { threadId, title, isNewChat: address.current().isNewChat });
  box.value = "";
  saveDraft();
}

/** The id goes in the address, so a reload or Back finds the chat even before it is stored. */
function nameNewChat() {
  drafts.save(address.NEW_CHAT, "");
  threadId = crypto.randomUUID();
  location.replace(address.ofNewChat(threadId));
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
addEventListener("beforeunload", (event) => {
  if (hasAnyDraft()) event.preventDefault();
});
