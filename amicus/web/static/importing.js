// Importing an export file: sending it, showing progress, and showing what came in.

import { fillIn } from "./dialogs.js";
import { attemptChange } from "./notice.js";
import { call, ServerError } from "./server.js";
import { refreshNow } from "./watch.js";

const PIECE_BYTES = 4 * 2 ** 20; // Well under the limit of one request.
const POLL_MS = 250;
const { importBytes } = document.documentElement.dataset;

const question = document.getElementById("import");
const answer = document.getElementById("imported");
const chooser = question.querySelector("input");
const progress = question.querySelector(".progress");

async function importFile() {
  const [file] = chooser.files;
  const query = { id: crypto.randomUUID(), name: file.name };
  // Closing the dialog, with Cancel or Escape, is what stops the import.
  const stop = new AbortController();
  question.addEventListener("close", () => stop.abort(), { once: true });
  try {
    await upload(file, query, stop.signal);
    if (stop.signal.aborted) await call("/import", query, { method: "DELETE" });
    else showReport(await run({ ...query, offset: file.size }, stop.signal));
  } finally {
    progress.hidden = true;
    refreshNow(); // A file that fails halfway has brought in its earlier conversations.
  }
}

async function upload(file, query, stopped) {
  if (file.size > importBytes) {
    const remedy = "choose the conversations.json inside the zip, or use amicus chats import";
    throw new ServerError(`${file.name} is over ${importBytes / 2 ** 20} MiB; ${remedy}`);
  }
  let offset = 0;
  do {
    showProgress("Reading the file…", offset, file.size);
    const body = await pieceOf(file, offset);
    await call("/import", { ...query, offset }, { method: "PUT", body });
    offset += PIECE_BYTES;
  } while (offset < file.size && !stopped.aborted);
}

async function pieceOf(file, offset) {
  // A file that has moved can report no size, and then a slice of it reads as empty.
  const piece = file.size ? file.slice(offset, offset + PIECE_BYTES) : file;
  try {
    return await piece.arrayBuffer();
  } catch {
    throw new ServerError(`${file.name} has moved or changed, or cannot be read; choose it again`);
  }
}

async function run(query, stopped) {
  showProgress("Reading the file…");
  let isOver = false;
  const report = call("/import", query, { method: "POST" }).finally(() => (isOver = true));
  async function follow() {
    while (!isOver) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      const method = stopped.aborted ? "DELETE" : "GET";
      const { done, total } = JSON.parse(await call("/import", query, { method }));
      const words = `${done.toLocaleString()} of ${total.toLocaleString()} conversations`;
      if (total && !isOver) showProgress(words, done, total);
    }
    return report;
  }
  try {
    return await Promise.race([report, follow()]);
  } catch (error) {
    throw Object.assign(error, { uncertain: !error.status });
  }
}

function showProgress(words, done, total) {
  const bar = progress.querySelector("progress");
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
  progress.querySelector("span").textContent = words;
  progress.hidden = false;
}

function showReport(html) {
  const outcome = answer.querySelector(".outcome");
  outcome.innerHTML = html;
  question.close();
  answer.showModal();
  outcome.scrollTop = 0;
}

document.querySelector("[data-action=import]").addEventListener("click", () => {
  chooser.value = "";
  fillIn(question, () => attemptChange("The import", "completed", importFile, question));
});

answer.addEventListener("click", ({ target }) => {
  if (target.closest("a")) answer.close();
});
