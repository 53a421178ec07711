// The photos of a batch that have not reached the hub. Their names outlast a closed page.

import { $ } from "./plotcam.js";

export function noteUnsent(names) {
  localStorage.unsent = JSON.stringify(names);
}

/** `resend` can be given only by the page that still holds the files. */
export function showUnsent(resend) {
  const names = JSON.parse(localStorage.unsent ?? "[]");
  const count = names[1] ? `${names.length} photos were` : "1 photo was";
  const advice = resend ? "" : " Pick the batch again: a photo that is sent twice counts once.";
  const item = (name) => Object.assign(document.createElement("li"), { textContent: name });
  $("#unsent p").textContent = `${count} not sent.${advice}`;
  $("#unsent ol").replaceChildren(...names.map(item));
  Object.assign($("#resend"), { hidden: !resend, onclick: resend });
  $("#unsent").hidden = !names.length;
}

$("#give-up").addEventListener("click", () => {
  noteUnsent([]);
  location.reload();
});
