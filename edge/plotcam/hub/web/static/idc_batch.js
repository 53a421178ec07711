// Sends each correction of a batch's list as it is made, and shows what follows from it.

import { $, ask, refresh, reporting } from "./plotcam.js";
import { showUnsent } from "./idc_unsent.js";

let corrections = Promise.resolve();
let isTyping = false;

async function correct(url, body) {
  await ask(url, { method: "POST", body });
  // A new list would break into the plot that is being typed. That correction will bring one.
  await refresh(location.href, () => !isTyping);
}

function finishTyping({ target: { form } }) {
  if (!isTyping || !form?.matches("[data-corrects]")) return;
  isTyping = false;
  $("#keep").disabled = true; // until the list shows what would be kept
  const body = new URLSearchParams(new FormData(form));
  corrections = corrections.then(() => reporting(() => correct(form.action, body)));
}

document.addEventListener("input", () => (isTyping = true));
document.addEventListener("change", finishTyping);
document.addEventListener("focusout", finishTyping); // a plot that was typed back has no "change"

document.addEventListener("submit", (event) => {
  if (event.target.matches("[data-corrects]")) event.preventDefault();
});

showUnsent();
