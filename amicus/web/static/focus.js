// When the control that has the keyboard's focus goes, a browser drops the focus altogether.

/** Runs `change`, which may move, hide or remove what is in `list`, and keeps the focus near. */
export function keepFocus(list, change) {
  const focused = document.activeElement;
  const byKeyboard = focused.matches(":focus-visible");
  const items = [...list.children];
  const index = items.findIndex((item) => item.contains(focused));
  change();
  if (index < 0) return;
  if (focused.checkVisibility()) focused.focus({ preventScroll: true }); // A move drops it too.
  else if (byKeyboard) focusFirst([...items.slice(index), ...items.slice(0, index).reverse()]);
}

/** A whole item, not one of its buttons: a second Enter must not withdraw the next message. */
function focusFirst(items) {
  const lastResorts = ["#composer textarea", "[data-view][aria-current]"];
  const target = [...items, ...lastResorts.map((each) => document.querySelector(each))].find(
    (each) => each.checkVisibility(),
  );
  if (target.tabIndex < 0) target.tabIndex = -1; // Focusable now, but no stop for Tab.
  target.focus({ preventScroll: true });
}
