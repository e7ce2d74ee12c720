// The buttons in the header of a conversation.

import * as address from "./address.js";
import * as composer from "./composer.js";
import { confirmed, fillIn } from "./dialogs.js";
import { attempt, attemptChange } from "./notice.js";
import { GONE, read, write } from "./server.js";
import { refreshNow } from "./watch.js";

export const headerActions = {
  async pin(button) {
    const { id, name } = threadOf(button);
    const pinned = button.dataset.pinned !== "true";
    await attemptChange(name, pinned ? "pinned" : "unpinned", () => change(id, { pinned }));
  },

  rename(button) {
    const { id, name, title } = threadOf(button);
    const dialog = document.getElementById("rename");
    const input = dialog.querySelector("input");
    input.value = title;
    input.select();
    const save = () => change(id, { title: input.value });
    fillIn(dialog, () => attemptChange(name, "renamed", save, dialog));
  },

  export(button) {
    const { id, name, fileName } = threadOf(button);
    attempt(`${name} was not exported`, async () => {
      const text = await read("/thread.md", { id });
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([text], { type: "text/markdown" }));
      link.download = fileName;
      link.click();
      URL.revokeObjectURL(link.href);
    });
  },

  async delete(button) {
    const { id, name, title } = threadOf(button);
    const dialog = document.getElementById("delete");
    dialog.querySelector("bdi").textContent = title;
    if (!(await confirmed(dialog))) return;
    if (!(await attemptChange(name, "deleted", () => remove(id)))) return;
    composer.discard(id);
    if (id === address.current().threadId) location.replace("#");
    refreshNow();
  },
};

function threadOf(button) {
  const header = button.closest("header");
  return {
    id: address.current().threadId,
    title: header.querySelector("h1").textContent,
    name: `“${header.dataset.shortTitle}”`,
    fileName: header.dataset.fileName,
  };
}

async function change(id, fields) {
  await write("PATCH", "/thread", { id }, fields);
  refreshNow();
}

async function remove(id) {
  try {
    await write("DELETE", "/thread", { id });
  } catch (error) {
    if (error.status !== GONE) throw error; // Otherwise it is gone, as was asked.
  }
}
