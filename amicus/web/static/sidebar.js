// The list of conversations, or of search hits. It grows as it is scrolled.

import * as address from "./address.js";
import * as composer from "./composer.js";
import { Region } from "./region.js";
import { refreshPart } from "./watch.js";

const SEARCH_DELAY_MS = 150;

const list = new Region(document.getElementById("threads"), "/threads");
const search = document.getElementById("search");
const create = document.querySelector("[data-action=create]");
// The margin loads more before the arrow keys reach the last link.
const end = new IntersectionObserver(
  (entries) => {
    for (const { isIntersecting, target } of entries) if (isIntersecting) showMore(target);
  },
  { root: list.element, rootMargin: "100px" },
);

let query = {};
let timer = null;
let lastOpen = 0; // The position of the link that was open last.

export async function refresh() {
  await list.load(query, (change) => {
    const hasFocus = () => links().includes(document.activeElement);
    const hadFocus = hasFocus();
    change();
    markOpen();
    if (hadFocus && !hasFocus()) focus(); // Its link is gone.
    end.disconnect();
    const more = list.element.querySelector("[data-action=more]");
    if (more) end.observe(more);
  });
}

/** The list is one stop for Tab, at the focused or else the open link. The arrows move in it. */
export function markOpen() {
  const { threadId, messageId } = address.current();
  const all = links();
  const open = all.find((link) => {
    const target = new URLSearchParams(link.dataset.key);
    const sameMessage = !target.has("message") || target.get("message") === (messageId ?? "");
    return target.get("thread") === threadId && sameMessage;
  });
  if (open) lastOpen = all.indexOf(open);
  const stop = all.find((link) => link === document.activeElement) ?? open ?? atLastOpen(all);
  for (const link of all) {
    link.ariaCurrent = link === open ? "true" : null;
    link.tabIndex = link === stop ? 0 : -1;
  }
}

/** Goes to the link that was open last, or to the one that took its place. The list stays put. */
export function focus() {
  (atLastOpen(links()) ?? create).focus({ preventScroll: true });
}

/** Calls `listener(link, searchText)` for a click on a thread or a hit. */
export function onFollow(listener) {
  list.element.addEventListener("click", ({ target }) => {
    const link = target.closest("a");
    if (link) listener(link, link.dataset.search ?? "");
  });
}

function links() {
  return [...list.element.querySelectorAll("a")];
}

function atLastOpen(all) {
  return all[lastOpen] ?? all.at(-1);
}

function show(wanted) {
  query = wanted;
  return refreshPart(refresh);
}

function showMore(button) {
  show({ ...query, limit: button.dataset.limit });
}

function restart() {
  list.element.scrollTop = lastOpen = 0;
  show({ search: search.value });
}

list.onAction({ more: showMore });
list.element.addEventListener("focusin", markOpen);

list.element.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const all = links();
  all[all.indexOf(event.target) + step]?.focus();
});

search.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(restart, SEARCH_DELAY_MS);
});

search.addEventListener("keydown", (event) => {
  if (event.key !== "ArrowDown") return;
  event.preventDefault();
  links()[0]?.focus();
});

create.addEventListener("click", () => {
  search.value = "";
  restart();
  location.hash = address.ofThread(address.NEW_CHAT);
  composer.focus();
});
