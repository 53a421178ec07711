// What every page shares. The server draws everything; this only swaps parts of the page in place.

import "./forms.js";
import { ask, explain } from "./hub.js";

export { ask, post } from "./hub.js";

const POLL_MS = 1500;

export const $ = (selector) => document.querySelector(selector);

/** Run `action`, and show its failure at the top of the page. Return whether it worked. */
export async function reporting(action) {
  try {
    await action();
    $("#trouble").textContent = "";
    return true;
  } catch (error) {
    explain(error, $("#trouble"));
    return false;
  }
}

let newestRefresh = 0;

/** Replace each [data-part] with its namesake on the page at `url`. */
export async function refresh(url = location.href, isWanted = () => true) {
  const turn = ++newestRefresh;
  const html = await (await ask(url)).text();
  if (turn !== newestRefresh) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of document.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (fresh && isWanted(part, fresh)) part.replaceChildren(...fresh.childNodes);
  }
  history.replaceState(null, "", url);
}

// A page that waits for something looks again for as long as it holds a [data-waiting].
async function poll() {
  const isNews = (part, fresh) => !part.isEqualNode(fresh) && !$("form[aria-busy=true]");
  if ($("[data-waiting]") && !document.hidden) await reporting(() => refresh(location.href, isNews));
  setTimeout(poll, POLL_MS);
}

setTimeout(poll, POLL_MS / 3);

// What a form came to is said once, and not again after a reload or Back.
const here = new URL(location);
if (here.searchParams.has("done")) {
  here.searchParams.delete("done");
  history.replaceState(null, "", here);
}
