// Importing an export file, and showing what came in.

import { fillIn } from "./dialogs.js";
import { attemptChange } from "./notice.js";
import { upload } from "./server.js";
import { refreshNow } from "./watch.js";

const question = document.getElementById("import");
const answer = document.getElementById("imported");
const chooser = question.querySelector("input");

async function importFile() {
  const [file] = chooser.files;
  // A file that fails halfway has brought in its earlier conversations.
  const report = await upload("/import", { name: file.name }, file).finally(refreshNow);
  answer.querySelector(".outcome").innerHTML = report;
  question.close();
  answer.showModal();
}

document.querySelector("[data-action=import]").addEventListener("click", () => {
  chooser.value = "";
  fillIn(question, () => attemptChange("The import", "completed", importFile, question));
});

answer.addEventListener("click", ({ target }) => {
  if (target.closest("a")) answer.close();
});
