// Shows the outbox above every view: each message whole, why it waits, and what can be done.

import { attempt } from "./notice.js";
import * as outbox from "./outbox.js";

const GRACE_MS = 400; // A message that is stored sooner is never shown.
const GONE = 404;

const tray = document.getElementById("outbox");
const list = tray.querySelector("ol");
const template = document.getElementById("waiting");
const items = new Map();

let timer = null;

const ACTIONS = {
  copy(message, text) {
    text.select();
    attempt("The message was not copied", () => navigator.clipboard.writeText(text.value));
  },
  edit(message, text) {
    outbox.edit(message);
    text.focus();
  },
  withdraw: outbox.withdraw,
  add: outbox.release,
  move: outbox.moveToNewChat,
};

function create(message) {
  const item = template.content.firstElementChild.cloneNode(true);
  const text = item.querySelector("textarea");
  text.value = message.content;
  text.addEventListener("input", () => outbox.edit(message, text.value));
  item.addEventListener("click", ({ target }) => ACTIONS[target.dataset.action]?.(message, text));
  list.append(item);
  return item;
}

function describe(message) {
  const { title, isNewChat, uncertain, failure, held } = message;
  const where = isNewChat ? "a new chat" : title ? `“${title}”` : "its conversation";
  if (outbox.isBehindAnother(message)) return `Not added to ${where}: it follows an earlier one.`;
  if (!(failure || held)) return `Adding to ${where}…`;
  const lead = `${uncertain ? "May not have been" : "Not"} added to ${where}`;
  if (failure?.status === GONE) return `${lead}: that conversation was deleted.`;
  if (held === "editing") return `${lead}. Press Add when it is ready.`;
  return `${lead}${held ? "" : " yet"}: ${failure.cause}`;
}

function update(item, message) {
  const [state, words] = [item.querySelector("p"), describe(message)];
  if (state.textContent !== words) state.textContent = words; // Each change is read aloud.
  const [isEditing, isGone] = [message.held === "editing", message.failure?.status === GONE];
  item.querySelector("textarea").readOnly = !isEditing;
  const offered = { edit: !isEditing, add: message.held && !isGone, move: isGone };
  for (const [name, isOffered] of Object.entries(offered)) {
    item.querySelector(`[data-action=${name}]`).hidden = !isOffered;
  }
}

function draw() {
  timer = null;
  for (const [message, item] of items) {
    if (!outbox.messages.includes(message) && items.delete(message)) item.remove();
  }
  for (const message of outbox.messages) {
    if (!items.has(message)) items.set(message, create(message));
    update(items.get(message), message);
  }
  tray.hidden = !items.size;
}

outbox.events.addEventListener("changed", () => {
  if (tray.hidden) timer ??= setTimeout(draw, GRACE_MS);
  else draw();
});
draw();
