// Blind rating. A key or tap counts only once its frame has been on the screen for a moment.

import { DOUBLE_TAP_MS, pause } from "./forms.js";
import { $, ask, post, reporting } from "./plotcam.js";

const POLL_MS = 2000;
const MAX_SKIPPED = 500;

const rater = $("#desk")?.dataset.rater;
const grades = [...document.querySelectorAll(".grades button")];
const skipped = [];
let turn = null;
let isBusy = false;
let timer;

async function act(action) {
  if (isBusy) return;
  isBusy = true;
  clearTimeout(timer);
  enableButtons();
  await reporting(action);
  isBusy = false;
  enableButtons();
  if (!turn?.shot_id) timer = setTimeout(() => act(advance), POLL_MS);
}

/** Unlike `disabled`, this leaves a button its focus. */
function enableButtons() {
  for (const button of [...grades, $("#skip")]) button.ariaDisabled = isBusy || !turn?.shot_id;
  $("#undo").ariaDisabled = isBusy || !turn?.last;
}

/** Show the hub's choice of frame, or else `shotId`. */
async function advance(shotId) {
  turn = null;
  const body = { rater, skipped: skipped.slice(-MAX_SKIPPED) };
  const next = await (await post("/api/v1/rating/turns", body)).json();
  next.shot_id = shotId ?? next.shot_id;
  if (next.shot_id) {
    $("#frame").src = `/api/v1/shots/${next.shot_id}/frame.jpg`;
    await $("#frame").decode().catch(() => {
      skipped.push(next.shot_id);
      throw new Error("A frame did not load, so it was skipped.");
    });
  }
  turn = next;
  show();
  await pause(DOUBLE_TAP_MS);
}

function show() {
  const { shot_id, rated, last, budget } = turn;
  const reason = budget.waiting ? "waiting" : budget.frames_left ? "done" : "spent";
  $("#frame").hidden = !shot_id;
  $("#idle").hidden = Boolean(shot_id);
  for (const message of $("#idle").children) message.hidden = message.dataset.when !== reason;
  $("#rated").textContent = rated;
  $("#last").textContent = last ? ` · last: ${last.rating}${last.was_repeat ? ", a repeat" : ""}` : "";
}

async function rate(rating) {
  await post("/api/v1/ratings", { rater, shot_id: turn.shot_id, rating, after: turn.last?.id ?? 0 });
  await advance();
}

async function undo() {
  await ask(`/api/v1/ratings/${turn.last.id}`, { method: "DELETE" });
  await advance(turn.last.shot_id);
}

async function skip() {
  skipped.push(turn.shot_id);
  await advance();
}

function onPress(button, action) {
  button.addEventListener("click", () => button.ariaDisabled === "true" || act(action));
}

function onKey(event) {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // or it would rate on and on
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  $(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`)?.click();
}

if (rater) {
  localStorage.rater = rater;
  for (const button of grades) onPress(button, () => rate(Number(button.value)));
  onPress($("#undo"), undo);
  onPress($("#skip"), skip);
  document.addEventListener("keydown", onKey);
  act(advance);
} else {
  $("#rater").value ||= localStorage.rater ?? "";
}
