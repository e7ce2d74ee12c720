// The banners that say, in words, what went wrong. Each stays until it is dismissed, or until
// the same thing succeeds.

import { keepFocus } from "./focus.js";
import { ServerError } from "./server.js";

const banners = document.getElementById("notices");
const template = document.getElementById("notice");
const shown = new Map();

/** Runs `task`, and is true if it succeeds. Its failure is shown after `lead`. */
export function attempt(lead, task) {
  return run(lead, task, () => lead);
}

/** The same for a write: "The title" was not "changed", or may not have been. */
export function attemptChange(subject, verb, task, dialog = null) {
  const lead = (error) => `${subject} ${error.uncertain ? "may not have been" : "was not"} ${verb}`;
  return run(`${subject} ${verb}`, task, lead, dialog);
}

/** An open dialog covers the banners, so a failure of its own is shown inside it. */
export function tell(key, text, dialog = null) {
  if (!shown.has(key)) shown.set(key, create(key));
  const notice = shown.get(key);
  const place = dialog?.open ? dialog.querySelector(".notices") : banners;
  // Each change is read aloud, so a failure that repeats must change nothing.
  if (notice.firstElementChild.textContent !== text) notice.firstElementChild.textContent = text;
  if (notice.parentElement !== place) place.append(notice);
}

export function dismiss(key) {
  keepFocus(banners, () => shown.get(key)?.remove());
  shown.delete(key);
}

async function run(key, task, lead, dialog) {
  try {
    await task();
  } catch (error) {
    if (!(error instanceof ServerError)) console.error(error);
    tell(key, `${lead(error)}: ${error.message}`, dialog);
    return false;
  }
  dismiss(key);
  return true;
}

function create(key) {
  const notice = template.content.firstElementChild.cloneNode(true);
  notice.querySelector("button").addEventListener("click", () => dismiss(key));
  return notice;
}
