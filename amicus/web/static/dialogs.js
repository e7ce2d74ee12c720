// Questions that need an answer before anything is changed.

for (const cancel of document.querySelectorAll("dialog button[type=button]")) {
  cancel.addEventListener("click", () => cancel.closest("dialog").close());
}

/** True if the person confirms; false on Cancel or Escape. */
export function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
