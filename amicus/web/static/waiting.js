// Shows the outbox above every view: each message whole, why it waits, and what can be done.

import * as address from "./address.js";
import { keepFocus } from "./focus.js";
import { attempt } from "./notice.js";
import * as outbox from "./outbox.js";
import { GONE } from "./server.js";

const GRACE_MS = 400; // A message that is stored sooner is never shown.

const tray = document.getElementById("outbox");
const heading = tray.querySelector("h2");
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
  move(message) {
    outbox.moveToNewChat(message);
    location.hash = address.ofNewChat(message.threadId);
  },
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
  const { title, isNewChat, isDraft, uncertain, failure, held } = message;
  if (isDraft && isGone(message)) return "This draft is left over: its conversation was deleted.";
  const where = isNewChat ? "a new chat" : title ? `“${title}”` : "its conversation";
  if (outbox.isBehindAnother(message)) return `Not added to ${where}: it follows an earlier one.`;
  if (!(failure || held)) return `Adding to ${where}…`;
  const lead = `${uncertain ? "May not have been" : "Not"} added to ${where}`;
  if (isGone(message)) return `${lead}: that conversation was deleted.`;
  if (held === "editing") return `${lead}. Press Add when it is ready.`;
  return `${lead}${held ? "" : " yet"}: ${failure.cause}`;
}

function isGone(message) {
  return message.failure?.status === GONE;
}

/** Each change is read aloud, so the same words must change nothing. */
function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
}

function update(item, message) {
  say(item.querySelector("p"), describe(message));
  const [isEditing, move] = [message.held === "editing", isGone(message)];
  item.querySelector("textarea").readOnly = !isEditing;
  const offered = { edit: !isEditing, add: message.held && !move, move };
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
  say(heading, items.size === 1 ? "1 message is waiting" : `${items.size} messages are waiting`);
  tray.hidden = !items.size;
}

outbox.events.addEventListener("changed", () => {
  if (tray.hidden) timer ??= setTimeout(draw, GRACE_MS);
  else keepFocus(list, draw);
});
draw();
