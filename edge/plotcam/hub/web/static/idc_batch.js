// Sends each correction of a batch's list as it is made, and shows what follows from it.

import { $, ask, refresh, reporting } from "./plotcam.js";
import { showUnsent } from "./idc_unsent.js";

let corrections = Promise.resolve();

async function correct(url, body) {
  await ask(url, { method: "POST", body });
  await refresh();
}

document.addEventListener("change", ({ target: { form } }) => {
  if (!form?.matches("[data-corrects]")) return;
  $("#keep").disabled = true; // until the list shows what would be kept
  const body = new URLSearchParams(new FormData(form));
  corrections = corrections.then(() => reporting(() => correct(form.action, body)));
});

document.addEventListener("submit", (event) => {
  if (event.target.matches("[data-corrects]")) event.preventDefault();
});

showUnsent();
