// The banner that says, in words, what went wrong.

import { ServerError } from "./server.js";

const notice = document.getElementById("notice");
let shownFor = null;

notice.querySelector("button").addEventListener("click", () => (notice.hidden = true));

/** Runs `task`. Its failure stays on show, after `lead`, until one with that lead succeeds. */
export async function attempt(lead, task) {
  try {
    await task();
  } catch (error) {
    if (!(error instanceof ServerError)) console.error(error);
    const [line, text] = [notice.querySelector("p"), `${lead}: ${error.message}`];
    if (line.textContent !== text) line.textContent = text; // Each change is read aloud.
    notice.hidden = false;
    shownFor = lead;
    return false;
  }
  if (shownFor === lead) notice.hidden = true;
  return true;
}
