// Every form. One that changes something is sent from here, once, and stays as typed if refused.

import { ask, explain } from "./hub.js";
import { withPlace } from "./place.js";

// The page stays this long after a tap, or a second tap would land on whatever comes next.
export const DOUBLE_TAP_MS = 400;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Unlike `disabled`, this leaves a button its focus. */
function setBusy(form, isBusy) {
  form.ariaBusy = isBusy;
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = isBusy;
}

function showRefusal(form, error) {
  const notice = document.createElement("p");
  Object.assign(notice, { id: "refusal", className: "notice bad", role: "alert" });
  explain(error, notice);
  // Below the whole row, list or table that holds the form, where a sentence has room.
  const block = form.closest(":is(main, .stack) > *");
  if (block) block.after(notice);
  else document.querySelector("main").prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function go(url) {
  if (url.pathname !== location.pathname) return location.assign(url);
  const needsReload = url.search === location.search && url.hash;
  location.replace(url);
  if (needsReload) location.reload();
}

async function send(form, button) {
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const action = button?.getAttribute("formaction") ?? form.getAttribute("action");
  // An earlier "Saved." must not stand beside this form's refusal.
  for (const notice of document.querySelectorAll("#refusal, [data-outcome]")) notice.remove();
  setBusy(form, true);
  try {
    const sending = ask(action, { method: "POST", body, headers: { prefer: "return=minimal" } });
    const [response] = await Promise.all([sending, pause(DOUBLE_TAP_MS)]);
    form.reset();
    go(withPlace(response.headers.get("location")));
  } catch (error) {
    showRefusal(form, error);
    setBusy(form, false);
  }
}

// On the window, so that a page's own script hears of a form first and can take it over.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  event.preventDefault();
  const question = form.dataset.confirm;
  if (form.ariaBusy !== "true" && (!question || confirm(question))) send(form, event.submitter);
});

const choicesOf = (control) => control.closest("form[data-submit-on-change]");

document.addEventListener("change", ({ target }) => {
  const form = choicesOf(target);
  // A date that is being typed changes with each digit, so it waits for Enter or for leaving.
  if (target.type === "date" && target.dataset.typed) target.onblur = () => form?.requestSubmit();
  else if (target.type !== "range") form?.requestSubmit();
});

document.addEventListener("keydown", ({ target, key }) => {
  if (key === "Enter") choicesOf(target)?.requestSubmit();
  else if (choicesOf(target)) target.dataset.typed = "yes";
});

// Back brings a page's controls as they were left, which is not what its figures show.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted && performance.getEntriesByType("navigation")[0].type === "navigate") return;
  for (const form of document.querySelectorAll("form[aria-busy]")) setBusy(form, false);
  for (const form of document.querySelectorAll("form[data-submit-on-change]")) form.reset();
});
