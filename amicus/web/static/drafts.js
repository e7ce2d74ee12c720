// Unsent messages, by thread. They are personal text, so they go in sessionStorage: it outlasts
// a reload, but unlike localStorage it is not left behind for whatever uses this port next.

const PREFIX = `draft:${document.documentElement.dataset.file}:`;

export function load(threadId) {
  return sessionStorage.getItem(PREFIX + threadId) ?? "";
}

export function save(threadId, text) {
  if (text) sessionStorage.setItem(PREFIX + threadId, text);
  else sessionStorage.removeItem(PREFIX + threadId);
}

export function threadIds() {
  const keys = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length));
}
