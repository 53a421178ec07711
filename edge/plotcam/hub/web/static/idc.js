// Sends photos to be rated. File inputs, unlike the camera API, work over plain HTTP.

import { $, ask, refresh, reporting } from "./plotcam.js";

const PHOTO_NAME = /^[^.].*\.(jpe?g|png|tiff?|heic|heif|dng|cr2)$/i;
const HEADER_BYTES = 500_000;
const MAX_PHOTO_BYTES = Number($("#take").dataset.maxBytes);

const device = (localStorage.device ??= crypto.getRandomValues(new Uint32Array(2)).join("-"));
const query = (values) => new URLSearchParams(values).toString();
const upload = async (path, values, body) =>
  (await ask(`/api/v1/idc/${path}?${query(values)}`, { method: "POST", body })).json();
let isBusy = false;

async function rate(file, plot, fresh = false) {
  if (file.size > MAX_PHOTO_BYTES) {
    return { quality: "too_large", detail: `It is over the limit of ${MAX_PHOTO_BYTES / 1e6} MB.` };
  }
  return upload("photos", { name: file.name, plot, device, fresh }, file);
}

function describe({ quality, detail, rating, plot, id, calibrated }) {
  if (quality === "chart") return ["good", detail];
  if (!rating) return ["bad", `Not rated. ${detail}`];
  const rated = id ? `Plot ${plot} rated ${rating}.` : `Rated ${rating}.`;
  if (detail) return ["", `${rated} ${detail}`];
  return ["good", calibrated ? rated : `${rated} No chart corrected its colours.`];
}

function announce(tone, text) {
  Object.assign($("#outcome"), { className: `notice ${tone}`, textContent: text });
}

function moveOn(kept) {
  return refresh(`/idc?${query({ plot: kept.next_plot ?? "", shown: kept.id })}`);
}

async function rateOne(file, fresh) {
  announce("", "Rating…");
  const outcome = await rate(file, $("#plot").value, fresh);
  if (outcome.id) await moveOn(outcome);
  announce(...describe(outcome));
}

/** A chart corrects the photos taken after it, so order matters. */
async function inCaptureOrder(files) {
  const timed = [];
  for (const file of files) {
    const time = await upload("capture-time", { name: file.name }, file.slice(0, HEADER_BYTES));
    timed.push({ file, key: `${time?.slice(0, 19) ?? ""} ${file.name}` });
  }
  timed.sort((a, b) => a.key.localeCompare(b.key, "en", { numeric: true }));
  return timed.map(({ file }) => file);
}

async function rateMany(files) {
  announce("", `Putting ${files.length} photos in order…`);
  const isInOrder = $("#in-order").checked;
  let plot = isInOrder ? $("#plot").value : "";
  const outcomes = [];
  for (const file of await inCaptureOrder(files)) {
    announce("", `Rating photo ${outcomes.length + 1} of ${files.length}…`);
    const outcome = await rate(file, plot);
    outcomes.push(outcome);
    if (isInOrder && !["chart", "bad_chart"].includes(outcome.quality)) plot = outcome.next_plot ?? "";
    $("#progress").value = outcomes.length / files.length;
    listOutcome(file, outcome);
  }
  const kept = outcomes.filter(({ id }) => id);
  const charts = outcomes.filter(({ quality }) => quality === "chart").length;
  const lost = files.length - kept.length - charts;
  if (kept.length) await moveOn(kept.at(-1));
  announce(lost ? "" : "good", `Kept: ${kept.length}. Charts: ${charts}. Not kept: ${lost}.`);
}

function listOutcome(file, outcome) {
  const [tone, text] = describe(outcome);
  const name = Object.assign(document.createElement("b"), { textContent: file.name });
  const item = Object.assign(document.createElement("li"), { className: tone });
  item.append(name, text);
  $("#batch").append(item);
  $("#batch").hidden = false;
}

async function send(files, fresh = false) {
  if (isBusy) return;
  if (!files.length) return announce("bad", "No photos were found there.");
  setBusy(true);
  await reporting(() =>
    (files[1] ? rateMany(files) : rateOne(files[0], fresh)).catch((error) => {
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
  if (busy) $("#batch").replaceChildren();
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

// Leaving in the middle of a batch would lose the rest of it.
addEventListener("beforeunload", (event) => isBusy && event.preventDefault());
