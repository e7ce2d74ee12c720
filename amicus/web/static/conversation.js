// The open conversation: showing it, keeping the reader's place, and moving about in it.

import * as address from "./address.js";
import * as composer from "./composer.js";
import * as drafts from "./drafts.js";
import { headerActions } from "./header.js";
import * as outbox from "./outbox.js";
import * as place from "./place.js";
import { Region } from "./region.js";
import { GONE, read } from "./server.js";
import * as sidebar from "./sidebar.js";
import { refreshNow, refreshPart } from "./watch.js";

const CONTROLS = "article :is(a, button, summary)";

const thread = new Region(document.getElementById("thread"), "/thread");
const pane = thread.element;
const places = new Map();
const windows = new Map(); // For each thread, the query that asks for the messages on show.

let query = { id: null };
let isNewChat = false; // Its thread may not be stored yet.
let search = ""; // Not in the address, where the browser's history would keep it.
let arrival = null; // What to do once the next answer is on show.

/** Call before the conversation is hidden or replaced. */
export function rememberPlace() {
  const measured = place.measure(pane);
  if (measured) places.set(query.id, measured);
}

/** Opens a thread, a new chat, or for null nothing. `message` is one to go to. */
export function open(id, message, isNew) {
  const left = query.id;
  isNewChat = isNew;
  if (id !== left) thread.clear();
  if (id !== left || (message ?? "") !== query.message) {
    query = { id, message: message ?? "" };
    goToAddress();
  }
  composer.open(id);
  pane.closest("#conversations").classList.toggle("reading", id !== null);
  showOnly(id === null ? "welcome" : threadPane());
  if (isNewChat) composer.focus();
  else if (id === null && left !== null && focusIsLost()) sidebar.focus();
}

export async function refresh() {
  const { id } = query;
  if (id === null || id === address.NEW_CHAT) return;
  rememberPlace();
  try {
    await thread.load({ ...query, search, ...windows.get(id) }, (change) => {
      rememberPlace();
      showOnly("thread");
      composer.open(id);
      change();
      limitTabStops();
      place.restore(pane, places.get(id));
      windows.set(id, boundsOf(thread.child("header")));
      arrival?.();
      arrival = null;
      if (isNewChat) simplifyAddress();
    });
  } catch (error) {
    if (error.status !== GONE) throw error;
    if (isNewChat) return;
    thread.clear();
    composer.rescue(id);
    showOnly("gone");
  }
}

/** A thread can be deleted in the app or by a command, and no link then leads to its draft. */
export async function rescueOrphanedDrafts() {
  const isClosed = (id) => id !== address.NEW_CHAT && id !== query.id && !outbox.startsChat(id);
  for (const id of drafts.threadIds().filter(isClosed)) {
    try {
      await read("/thread", { id, limit: 1 });
    } catch (error) {
      if (error.status !== GONE) throw error;
      composer.rescue(id);
    }
  }
}

function showOnly(name) {
  for (const id of ["welcome", "new-chat", "gone", "unread", "thread"]) {
    document.getElementById(id).hidden = id !== name;
  }
}

function threadPane() {
  if (thread.child("header")) return "thread";
  return isNewChat ? "new-chat" : "unread";
}

function boundsOf({ dataset: { first, last } }) {
  return { first, last };
}

function goToAddress() {
  if (query.message) windows.delete(query.id); // The server then centres on that message.
  arrival = arrive;
}

function goToLatest() {
  if (thread.child("later")) windows.delete(query.id);
  if (query.message) simplifyAddress(); // Or a reload would go back to that message.
  arrival = () => place.restore(pane, null);
  refreshPart(refresh);
}

/** Leaves only the thread in the address. Another view may be on show meanwhile. */
function simplifyAddress() {
  const link = address.ofThread(query.id);
  [query.message, isNewChat] = ["", false];
  document.querySelector("[data-view=conversations]").href = link;
  if (address.current().threadId === query.id) location.replace(link);
}

function arrive() {
  const match = pane.querySelector(".found mark");
  if (match) match.scrollIntoView({ block: "center" });
  else pane.querySelector(".found")?.scrollIntoView();
  if (thread.child("none")) composer.focus();
  else if (focusIsLost()) pane.querySelector("h1").focus({ preventScroll: true });
}

/** At phone width the list and the conversation hide each other, and the focus with them. */
function focusIsLost() {
  return !document.activeElement.offsetParent;
}

/** Tab stops in the last message alone. The left and right arrows reach the earlier ones. */
function limitTabStops() {
  const controls = [...pane.querySelectorAll(CONTROLS)];
  const last = controls.at(-1)?.closest("article");
  for (const control of controls) control.tabIndex = last.contains(control) ? 0 : -1;
}

pane.addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!step || event.altKey || event.metaKey || !event.target.matches(CONTROLS)) return;
  event.preventDefault();
  const controls = [...pane.querySelectorAll(CONTROLS)].filter((each) => each.checkVisibility());
  controls[controls.indexOf(event.target) + step]?.focus();
});

thread.onAction({
  ...headerActions,

  more(button) {
    windows.set(query.id, boundsOf(button));
    refreshPart(refresh);
  },

  latest: goToLatest,

  "follow-up": (button) => composer.suggest(button.textContent),
});

sidebar.onFollow((link, searchText) => {
  search = searchText;
  if (link.hash !== location.hash) return;
  goToAddress(); // The address stays the same, so nothing else will go there.
  refreshPart(refresh);
});

place.holdEnd(pane);

outbox.events.addEventListener("added", ({ detail: { threadId } }) => {
  if (threadId === query.id) goToLatest();
  refreshNow();
});
