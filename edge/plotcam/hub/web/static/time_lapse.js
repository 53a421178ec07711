// Plays a day's held frames in turn, with a line on the curve at the one in view.

import { $, reporting } from "./plotcam.js";

const FRAME_MS = 300;

const isPlaying = (button) => button.isConnected && button.ariaPressed === "true";

async function show(player, frame) {
  // Loaded aside first, so that the picture never goes blank on a slow network.
  const next = Object.assign(new Image(), { src: frame.dataset.src });
  await next.decode().catch(() => {
    throw new Error("A frame could not be loaded.");
  });
  Object.assign(player.querySelector("img"), { src: next.src, hidden: false });
  player.querySelector("figcaption").textContent = frame.textContent;
  if (!player.isConnected) return;
  const line = { x1: frame.dataset.left, x2: frame.dataset.left, visibility: "visible" };
  for (const [name, value] of Object.entries(line)) $("#playhead").setAttribute(name, value);
}

async function play(button) {
  const player = button.closest("#time-lapse");
  const frames = [...player.querySelectorAll("li")];
  const turn = (button.turn = Symbol());
  for (let index = button.resumesAt ?? 0; index < frames.length; index++) {
    if (!isPlaying(button) || button.turn !== turn) return;
    await show(player, frames[index]);
    button.resumesAt = (index + 1) % frames.length;
    await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
  }
  setPlaying(button, false);
}

function setPlaying(button, isOn) {
  button.dataset.label ??= button.textContent;
  button.ariaPressed = String(isOn);
  button.textContent = isOn ? "Pause" : button.dataset.label;
}

document.addEventListener("click", async ({ target: button }) => {
  if (button.id !== "play") return;
  setPlaying(button, !isPlaying(button));
  if (isPlaying(button) && !(await reporting(() => play(button)))) setPlaying(button, false);
});
