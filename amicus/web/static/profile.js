// The profile's buttons and switches.

import { confirmed } from "./dialogs.js";
import { attempt } from "./notice.js";
import { Region } from "./region.js";
import { write } from "./server.js";

export const profile = new Region(document.getElementById("profile"), "/profile");

async function change(method, fields) {
  profile.element.ariaBusy = "true";
  if (await attempt("The profile was not changed", () => write(method, "/profile", {}, fields))) {
    await attempt("The profile could not be read", () => profile.load());
  }
  profile.element.ariaBusy = null;
}

profile.onAction({
  regenerate: () => change("POST"),

  switch({ dataset, ariaChecked }) {
    change("PATCH", { section: dataset.section, hidden: ariaChecked === "true" });
  },

  async clear() {
    if (await confirmed(document.getElementById("clear"))) change("DELETE");
  },
});
