// Where the reader is in a conversation: `message` lies `offset` pixels below the top of the pane.
// Without a `message`, the reader is at the end, and follows what is added.

const NEAR_END_PX = 3; // Only rounding: whoever scrolls up at all has left the end.

/** Null if there is nothing to see. */
export function measure(pane) {
  const messages = [...pane.querySelectorAll("article")];
  if (!(messages.length && pane.offsetParent)) return null;
  const hasLater = pane.lastElementChild !== messages.at(-1);
  if (fromEnd(pane) < NEAR_END_PX && !hasLater && !holdsSelection(pane)) return {};
  const top = messages.findLast((each) => offset(pane, each) <= 0) ?? messages[0];
  return { message: top.dataset.id, offset: offset(pane, top) };
}

export function restore(pane, place) {
  const message = find(pane, place?.message);
  const distance = message ? offset(pane, message) - place.offset : pane.scrollHeight;
  if (Math.abs(distance) >= 1) pane.scrollTop += distance; // Any write would stop a glide.
}

/** A banner, a growing message box or a phone's keyboard must not push the end out of sight. */
export function holdEnd(pane) {
  let height = 0;
  new ResizeObserver(() => {
    const lost = height - pane.clientHeight;
    if (lost > 0 && pane.offsetParent && fromEnd(pane) - lost < NEAR_END_PX) pane.scrollTop += lost;
    height = pane.clientHeight;
  }).observe(pane);
}

function fromEnd(pane) {
  return pane.scrollHeight - pane.scrollTop - pane.clientHeight;
}

function find(pane, messageId) {
  return [...pane.querySelectorAll("article")].find(({ dataset }) => dataset.id === messageId);
}

function offset(pane, message) {
  return message.getBoundingClientRect().top - pane.getBoundingClientRect().top;
}

function holdsSelection(pane) {
  const { isCollapsed, anchorNode } = getSelection();
  return !isCollapsed && pane.contains(anchorNode);
}
