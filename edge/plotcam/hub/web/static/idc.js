// Sends photos to be rated. File inputs, unlike the camera API, work over plain HTTP.

import { newKey } from "./hub.js";
import { $, ask, refresh, reporting } from "./plotcam.js";
import { noteUnsent, showUnsent } from "./idc_unsent.js";

const PHOTO_NAME = /^[^.].*\.(jpe?g|png|tiff?|heic|heif|dng|cr2)$/i;
const HEADER_BYTES = 500_000;
const MAX_PHOTO_BYTES = Number($("#take").dataset.maxBytes);

const device = (localStorage.device ??= newKey());
const query = (values) => new URLSearchParams(values).toString();
const upload = (path, values, body) =>
  ask(`/api/v1/idc/${path}?${query(values)}`, { method: "POST", body });
const isTooLarge = (file) => file.size > MAX_PHOTO_BYTES;
const TOO_LARGE = `over the limit of ${MAX_PHOTO_BYTES / 1e6} MB`;
let isBusy = false;

function describe({ quality, detail, rating, plot, id }) {
  if (quality === "chart") return ["good", detail];
  if (!rating) return ["bad", `Not rated. ${detail}`];
  const rated = id ? `Plot ${plot} rated ${rating}.` : `Rated ${rating}.`;
  return detail ? ["", `${rated} ${detail}`] : ["good", rated];
}

function announce(tone, text) {
  Object.assign($("#outcome"), { className: `notice ${tone}`, textContent: text });
}

async function rateOne(file, fresh) {
  if (isTooLarge(file)) return announce("bad", `Not rated. It is ${TOO_LARGE}.`);
  announce("", "Rating…");
  const values = { name: file.name, plot: $("#plot").value, device, fresh };
  const outcome = await (await upload("photos", values, file)).json();
  if (outcome.id) await refresh(`/idc?${query({ shown: outcome.id })}`);
  announce(...describe(outcome));
}

/** So that a batch that is cut off has no holes, which would shift the walking order. */
async function inCaptureOrder(files) {
  const timed = [];
  for (const file of files) {
    const answer = await upload("capture-time", { name: file.name }, file.slice(0, HEADER_BYTES));
    timed.push({ file, key: `${(await answer.json())?.slice(0, 19) ?? "undated"} ${file.name}` });
  }
  timed.sort((a, b) => a.key.localeCompare(b.key, "en", { numeric: true }));
  return timed.map(({ file }) => file);
}

/** The hub holds the photos until the user has checked their plots. */
async function sendBatch(files, walkFrom) {
  let unsent = files;
  const note = () =>
    noteUnsent(unsent.map((file) => (isTooLarge(file) ? `${file.name}: ${TOO_LARGE}` : file.name)));
  note();
  $("#unsent").hidden = true;
  try {
    announce("", `Putting ${files.length} photos in order…`);
    unsent = await inCaptureOrder(files);
    for (const [index, file] of unsent.entries()) {
      if (isTooLarge(file)) continue;
      announce("", `Sending photo ${index + 1} of ${files.length}…`);
      await upload("batch", { name: file.name, walk_from: walkFrom, device }, file);
      unsent = unsent.filter((other) => other !== file);
      note();
      $("#progress").value = (index + 1) / files.length;
    }
  } catch (error) {
    showUnsent(() => whileBusy(() => sendBatch(unsent, walkFrom)));
    throw error;
  }
  isBusy = false;
  location.assign(`/idc/batch?${query({ device })}`);
}

function send(files, fresh = false) {
  if (!files.length) return announce("bad", "No photos were found there.");
  const walkFrom = $("#in-order").checked ? $("#plot").value : "";
  whileBusy(() => (files[1] ? sendBatch(files, walkFrom) : rateOne(files[0], fresh)));
}

async function whileBusy(action) {
  if (isBusy) return;
  setBusy(true);
  await reporting(() =>
    action().catch((error) => {
      announce("", "");
      throw error;
    }),
  );
  setBusy(false);
}

function setBusy(busy) {
  isBusy = busy;
  for (const input of document.querySelectorAll("input[type=file]")) input.disabled = busy;
  $("#progress").hidden = !busy;
  $("#progress").removeAttribute("value");
}

/** The files at or below a dropped entry. A folder gives up its entries a batch at a time. */
async function filesOf(entry) {
  if (entry.isFile) return [await new Promise((...settle) => entry.file(...settle))];
  const reader = entry.createReader();
  const files = [];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) {
    for (const child of batch) files.push(...(await filesOf(child)));
  }
  return files;
}

const photosAmong = (files) => files.filter(({ name }) => PHOTO_NAME.test(name));

for (const input of document.querySelectorAll("input[type=file]")) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    send(input.webkitdirectory ? photosAmong(files) : files, input.id === "take");
  });
}

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", async (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  const files = await Promise.all(entries.filter(Boolean).map(filesOf));
  send(photosAmong(files.flat()));
});

showUnsent();

// Leaving in the middle of a batch would lose the rest of it.
addEventListener("beforeunload", (event) => isBusy && event.preventDefault());
