// What every page shares. The server draws everything; this only swaps parts of the page in place.

import "./forms.js";
import { ask, explain } from "./hub.js";
import { carryPlace } from "./place.js";

export { ask, post } from "./hub.js";

const POLL_MS = 1500;

export const $ = (selector) => document.querySelector(selector);

let hubsTrouble = $("#trouble").textContent;

/** Run `action`, and show its failure at the top of the page. Return whether it worked. */
export async function reporting(action) {
  try {
    await action();
    $("#trouble").textContent = hubsTrouble;
    return true;
  } catch (error) {
    explain(error, $("#trouble"));
    return false;
  }
}

/** The user keeps the focus, what they had opened, and how far they had scrolled. */
function swap(part, fresh, isWanted) {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const opened = all(part, "details").map((details) => details.open);
  all(fresh, "details").forEach((details, index) => (details.open = opened[index] ?? details.open));
  if (!isWanted(part, fresh)) return;
  const focused = part.contains(document.activeElement) && document.activeElement.id;
  const scrolled = all(part, ".scroll").map((box) => box.scrollLeft);
  part.replaceChildren(...fresh.childNodes);
  all(part, ".scroll").forEach((box, index) => (box.scrollLeft = scrolled[index] ?? 0));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

let newestRefresh = 0;
let refreshesUnderWay = 0;

/** Replace each [data-part] with its namesake on the page at `url`. */
export async function refresh(url = location.href, isWanted = () => true) {
  const turn = ++newestRefresh;
  refreshesUnderWay++;
  const html = await ask(url)
    .then((response) => response.text())
    .finally(() => refreshesUnderWay--);
  if (turn !== newestRefresh) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  history.replaceState(null, "", url);
  hubsTrouble = page.getElementById("trouble").textContent;
  for (const root of [page, document]) carryPlace(root);
  for (const part of document.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) swap(part, fresh, isWanted);
  }
}

// A page that waits for something looks again for as long as it holds a [data-waiting].
async function poll() {
  const isNews = (part, fresh) => !part.isEqualNode(fresh) && !$("form[aria-busy=true]");
  if ($("[data-waiting]") && !document.hidden && !refreshesUnderWay) {
    await reporting(() => refresh(location.href, isNews));
  }
  setTimeout(poll, POLL_MS);
}

setTimeout(poll, POLL_MS / 3);

document.addEventListener("click", (event) => {
  const href = event.target.closest("[data-in-place] a")?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  reporting(() => refresh(href));
});
