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

/** Shows a form that stays open, with what was entered, until `save` gives true. */
export function fillIn(dialog, save) {
  dialog.querySelector(".notices").replaceChildren();
  dialog.ariaBusy = null;
  dialog.onsubmit = async function submit(event) {
    event.preventDefault();
    if (dialog.ariaBusy) return;
    dialog.ariaBusy = "true";
    const saved = await save();
    if (dialog.onsubmit !== submit) return; // It was closed and opened again meanwhile.
    dialog.ariaBusy = null;
    if (saved) dialog.close();
  };
  dialog.showModal();
}
