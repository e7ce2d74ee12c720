// Keeps the page up to date with the file, whoever writes to it.

import { attempt } from "./notice.js";
import { read } from "./server.js";

const POLL_MS = 1000;
const STALE_MS = 60_000; // Ages and "today" move on without any write.
const LEAD = "The page is not up to date";

let refresh = null;
let shown = null; // The revision on show, and since when.

export function watch(refresher) {
  refresh = refresher;
  setTimeout(poll, POLL_MS);
}

export function refreshNow() {
  shown = null;
  return attempt(LEAD, check);
}

/** Loads one part, where the rest has no reason to change. */
export async function refreshPart(load) {
  if (!(await attempt(LEAD, load))) shown = null; // The next poll tries again.
}

async function check() {
  // Read first: a write that lands during the refresh is then noticed by the next poll.
  const revision = await read("/revision");
  if (revision === shown?.revision && Date.now() - shown.since < STALE_MS) return;
  shown = { revision, since: Date.now() };
  try {
    await refresh();
  } catch (error) {
    shown = null;
    throw error;
  }
}

async function poll() {
  if (!document.hidden) await attempt(LEAD, check);
  setTimeout(poll, POLL_MS);
}
