// The map follows the time slider as it moves, one request at a time.

import { $, refresh, reporting } from "./plotcam.js";

const slider = $("#second");
const enlarge = $("#enlarge");

function label() {
  $("#clock").value = slider.ariaValueText = new Date(slider.value * 1000).toISOString().slice(11, 16);
}

/** The slider's default is the time that the colours show. It returns there if they cannot follow. */
async function follow() {
  label();
  if ($("#map").ariaBusy === "true") return;
  $("#map").ariaBusy = true;
  while (slider.value !== slider.defaultValue) {
    const asked = slider.value;
    const query = new URLSearchParams(new FormData(slider.form));
    if (await reporting(() => refresh(`/?${query}`))) slider.defaultValue = asked;
    else slider.value = slider.defaultValue;
  }
  $("#map").ariaBusy = false;
  label();
}

function resize() {
  $("#map").classList.toggle("enlarged", enlarge.checked);
  localStorage.largePlots = enlarge.checked;
}

slider?.addEventListener("input", follow);
if (enlarge) {
  enlarge.checked = localStorage.largePlots === "true";
  enlarge.addEventListener("change", resize);
  resize();
}

// A browser brings back only the page's own scrolling, and a large map scrolls sideways within it.
const strips = () => [...document.querySelectorAll("#map .scroll")];
addEventListener("pagehide", () => {
  sessionStorage.mapScroll = JSON.stringify(strips().map((strip) => strip.scrollLeft));
});
const scrolled = JSON.parse(sessionStorage.mapScroll ?? "[]");
strips().forEach((strip, index) => (strip.scrollLeft = scrolled[index] ?? 0));
