// What every page shares. The server draws everything; this only swaps parts of the page in place.

export const $ = (selector) => document.querySelector(selector);

/** Like fetch, but a failure throws an Error that the user can read. */
export async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The hub cannot be reached. Check the network, then try again.");
  });
  if (response.status === 401) location.reload();
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    throw new Error(detail ?? `The hub answered with error ${response.status}.`);
  }
  return response;
}

export const post = (url, body) =>
  ask(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

/** Run `action`, and show its failure at the top of the page. */
export async function reporting(action) {
  try {
    await action();
    $("#trouble").textContent = "";
  } catch (error) {
    $("#trouble").textContent = error.message;
  }
}

let newestRefresh = 0;

/** Replace each [data-part] with its namesake on the page at `url`. */
export async function refresh(url = location.href) {
  const turn = ++newestRefresh;
  const html = await (await ask(url)).text();
  if (turn !== newestRefresh) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of document.querySelectorAll("[data-part]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) part.replaceChildren(...fresh.childNodes);
  }
  history.replaceState(null, "", url);
}

for (const form of document.querySelectorAll("form[data-submit-on-change]")) {
  form.addEventListener("change", ({ target }) => {
    // A date that is being typed changes with each digit, so it waits for Enter or for leaving.
    const typed = target.type === "date" && target.dataset.typed;
    if (typed) target.onblur = () => form.requestSubmit();
    else if (target.type !== "range") form.requestSubmit();
  });
  form.addEventListener("keydown", ({ target, key }) => {
    if (key === "Enter") form.requestSubmit();
    else target.dataset.typed = "yes";
  });
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A page that waits for a camera looks again until its [data-waiting] is gone.
async function poll() {
  if (!$("[data-waiting]")) return;
  if (!document.hidden) await reporting(refresh);
  setTimeout(poll, 1500);
}

setTimeout(poll, 500);
