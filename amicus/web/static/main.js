// Shows the view that the address names.

import * as address from "./address.js";
import * as conversation from "./conversation.js";
import "./importing.js";
import * as profile from "./profile.js";
import { Region } from "./region.js";
import * as sidebar from "./sidebar.js";
import "./waiting.js";
import { refreshNow, refreshPart, watch } from "./watch.js";
import * as wipe from "./wipe.js";

const consent = new Region(document.getElementById("consent"), "/consent");
const usage = new Region(document.getElementById("usage"), "/usage");

const LOADERS = {
  conversations: () => Promise.all([sidebar.refresh(), conversation.refresh()]),
  profile: profile.refresh,
  usage: () => usage.load(),
};

let shownView = null;

function navigate() {
  const { view, threadId, messageId, isNewChat } = address.current();
  conversation.rememberPlace();
  for (const tab of document.querySelectorAll("[data-view]")) {
    const chosen = tab.dataset.view === view;
    tab.ariaCurrent = chosen ? "page" : null;
    document.getElementById(tab.dataset.view).hidden = !chosen;
  }
  if (view === "conversations") {
    document.querySelector("[data-view=conversations]").href = location.hash || "#";
    conversation.open(threadId, messageId, isNewChat);
    sidebar.markOpen();
  } else {
    document.getElementById(view).focus(); // So that the scroll keys move it.
  }
  // Going from one search hit to the next must not run the search again.
  if (view === "conversations" && view === shownView) refreshPart(conversation.refresh);
  else refreshNow();
  shownView = view;
}

watch(() => {
  const load = LOADERS[address.current().view];
  const banners = [consent.load(), wipe.refresh()];
  return Promise.all([load(), ...banners, conversation.rescueOrphanedDrafts()]);
});
addEventListener("hashchange", navigate);
navigate();
