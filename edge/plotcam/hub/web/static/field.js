// The map follows the time slider as it moves, one request at a time.

import { $, refresh, reporting } from "./plotcam.js";

const slider = $("#second");
let isLoading = false;

async function follow() {
  const clock = new Date(slider.value * 1000).toISOString().slice(11, 16);
  $("#clock").value = slider.ariaValueText = clock;
  if (isLoading) return;
  isLoading = true;
  const asked = slider.value;
  await reporting(() => refresh(`/?${new URLSearchParams(new FormData(slider.form))}`));
  isLoading = false;
  if (slider.value !== asked) follow();
}

slider?.addEventListener("input", follow);
$("#enlarge")?.addEventListener("change", ({ target }) => {
  $("#map").classList.toggle("enlarged", target.checked);
});
