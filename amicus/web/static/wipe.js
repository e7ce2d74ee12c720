// The banner for deleted text that is still to be wiped from the file.

import { attempt, dismiss } from "./notice.js";
import { Region } from "./region.js";
import { ServerError, write } from "./server.js";

const RETRY_MS = 10_000;
const LEAD = "The wipe is not finished";

const banner = new Region(document.getElementById("wipe"), "/wipe");

export async function refresh() {
  await banner.load();
  if (!banner.child("pending")) dismiss(LEAD);
}

async function finish({ asked }) {
  const { finished } = JSON.parse(await write("POST", "/wipe"));
  await refresh();
  if (asked && !finished) throw new ServerError("another program still has the file open");
}

banner.onAction({ finish: () => attempt(LEAD, () => finish({ asked: true })) });

setInterval(() => {
  if (banner.child("pending")) attempt(LEAD, () => finish({ asked: false }));
}, RETRY_MS);
