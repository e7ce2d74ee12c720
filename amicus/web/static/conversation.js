// The open conversation, and the actions in its header.

import * as composer from "./composer.js";
import { confirmed } from "./dialogs.js";
import * as drafts from "./drafts.js";
import { attempt } from "./notice.js";
import { Region } from "./region.js";
import { read, write } from "./server.js";
import * as sidebar from "./sidebar.js";
import { refreshNow } from "./watch.js";

const NEAR_END_PX = 80;

const thread = new Region(document.getElementById("thread"), "/thread");
const pane = thread.element;

let query = null;
let arriving = false;

export function open(id, message) {
  if (id !== query?.id) {
    thread.clear();
    composer.open(null);
  }
  query = id === null ? null : { id, message: message ?? "" };
  arriving = true;
  pane.closest("#conversations").classList.toggle("reading", id !== null);
  showOnly(id === null ? "welcome" : "thread");
}

export async function refresh() {
  if (query === null) return;
  const { id } = query;
  try {
    await thread.load(query, (change) => {
      const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < NEAR_END_PX;
      showOnly("thread");
      composer.open(id);
      change();
      if (arriving) arrive();
      else if (atEnd) scrollToEnd();
    });
  } catch (error) {
    if (error.status !== 404) throw error;
    thread.clear();
    composer.discard(id);
    showOnly("gone");
  }
}

/** A thread can be deleted in the app or by a command, and its draft must go with it. */
export async function discardOrphanedDrafts() {
  for (const id of drafts.threadIds()) {
    try {
      await read("/thread", { id, limit: 1 });
    } catch (error) {
      if (error.status !== 404) throw error;
      composer.discard(id);
    }
  }
}

function showOnly(name) {
  for (const id of ["welcome", "gone", "thread"]) document.getElementById(id).hidden = id !== name;
}

function arrive() {
  arriving = false;
  pane.querySelector(".found")?.classList.remove("found");
  const found = [...pane.querySelectorAll("article")].find(
    (each) => new URLSearchParams(each.dataset.key).get("message") === query.message,
  );
  found?.classList.add("found");
  if (found) found.scrollIntoView();
  else scrollToEnd();

  if (thread.child("none")) composer.focus();
  // At phone width the list has just been hidden, and the focus with it.
  else if (!document.getElementById("search").offsetParent) heading().focus();
}

function scrollToEnd() {
  pane.scrollTop = pane.scrollHeight;
}

function heading() {
  return pane.querySelector("h1");
}

async function change(lead, id, fields) {
  if (await attempt(lead, () => write("PATCH", "/thread", { id }, fields))) refreshNow();
}

thread.onAction({
  pin({ dataset }) {
    change("The pin was not changed", query.id, { pinned: dataset.pinned !== "true" });
  },

  async rename() {
    const [{ id }, dialog] = [query, document.getElementById("rename")];
    const input = dialog.querySelector("input");
    input.value = heading().textContent;
    input.select();
    if (await confirmed(dialog)) change("The title was not changed", id, { title: input.value });
  },

  export({ dataset }) {
    attempt("Nothing was exported", async () => {
      const text = await read("/thread.md", { id: query.id });
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([text], { type: "text/markdown" }));
      link.download = dataset.fileName;
      link.click();
      URL.revokeObjectURL(link.href);
    });
  },

  async delete() {
    const [{ id }, dialog] = [query, document.getElementById("delete")];
    dialog.querySelector("bdi").textContent = heading().textContent;
    if (!(await confirmed(dialog))) return;
    if (!(await attempt("Nothing was deleted", () => write("DELETE", "/thread", { id })))) return;
    composer.discard(id);
    if (id === query?.id) location.replace("#");
    if (await attempt("The list could not be read", sidebar.refresh)) sidebar.focus();
  },

  more({ dataset }) {
    query = { ...query, limit: dataset.limit };
    attempt("Earlier messages could not be read", () =>
      thread.load(query, (change) => {
        const fromEnd = pane.scrollHeight - pane.scrollTop;
        change();
        pane.scrollTop = pane.scrollHeight - fromEnd;
      }),
    );
  },

  "follow-up": (button) => composer.suggest(button.textContent),
});

composer.onSent(() => {
  scrollToEnd();
  refreshNow();
});
