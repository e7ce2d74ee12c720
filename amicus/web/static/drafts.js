// Text that is not in the file yet. It is personal, so it goes in sessionStorage: that outlasts
// a reload, but unlike localStorage it is not left behind for whatever uses this port next.

const { file } = document.documentElement.dataset;
const PREFIX = `draft:${file}:`;
const OUTBOX = `outbox:${file}`;

export function load(threadId) {
  return sessionStorage.getItem(PREFIX + threadId) ?? "";
}

export function save(threadId, text) {
  store(PREFIX + threadId, text);
}

export function threadIds() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length));
}

export function loadOutbox() {
  return JSON.parse(sessionStorage.getItem(OUTBOX) ?? "[]");
}

export function saveOutbox(messages) {
  store(OUTBOX, messages.length ? JSON.stringify(messages) : "");
}

function store(key, text) {
  try {
    if (text) sessionStorage.setItem(key, text);
    else sessionStorage.removeItem(key);
  } catch (cause) {
    throw new Error("the browser has no room for it", { cause });
  }
}
