// The profile's buttons and switches.

import { confirmed } from "./dialogs.js";
import { attemptChange } from "./notice.js";
import { Region } from "./region.js";
import { write } from "./server.js";
import { refreshNow } from "./watch.js";

const profile = new Region(document.getElementById("profile"), "/profile");

// A switch moves at once. Its flip stays here until it fails, or the server's HTML shows it.
let flips = [];
let changing = 0;

export async function refresh() {
  const stored = flips.filter((flip) => flip.stored);
  await profile.load({}, (change) => {
    change();
    forget(stored);
  });
}

function forget(settled) {
  flips = flips.filter((flip) => !settled.includes(flip));
  drawSwitches();
}

function drawSwitches() {
  for (const control of profile.element.querySelectorAll("[role=switch]")) {
    const { name, on } = control.dataset;
    control.ariaChecked = flips.findLast((flip) => flip.name === name)?.on ?? on;
  }
}

async function change(subject, verb, method, fields, settle = () => {}) {
  changing += 1;
  profile.element.ariaBusy = "true";
  settle(await attemptChange(subject, verb, () => write(method, "/profile", {}, fields)));
  await refreshNow();
  changing -= 1;
  if (!changing) profile.element.ariaBusy = null;
}

function toggle(control, fieldsFor) {
  const flip = { name: control.dataset.name, on: control.ariaChecked !== "true", stored: false };
  flips.push(flip);
  drawSwitches();
  change(`The switch “${flip.name}”`, "changed", "PATCH", fieldsFor(flip.on), (stored) => {
    flip.stored = stored;
    if (!stored) forget([flip]);
  });
}

profile.onAction({
  regenerate: () => change("The profile", "regenerated", "POST"),

  section(control) {
    toggle(control, (on) => ({ section: control.dataset.section, hidden: !on }));
  },

  compatibility: (control) => toggle(control, (on) => ({ app_compat: on })),

  async clear({ dataset }) {
    const dialog = document.getElementById("clear");
    dialog.querySelector("p").textContent = dataset.outcome;
    if (await confirmed(dialog)) change("The profile", "cleared", "DELETE");
  },
});
