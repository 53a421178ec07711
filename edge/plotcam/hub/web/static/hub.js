// Talking to the hub. A change that is tried again keeps its key, so the hub makes it only once.

const PAGE_PATIENCE_MS = 30_000;

const unanswered = new Map(); // by URL: the last change that was sent there, and its key

export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Its message is for the user. */
export class SignedOut extends Error {}

/** Text that is the same for two bodies just when they hold the same. */
function fingerprint(body) {
  if (body instanceof Blob) return [body.name, body.size, body.lastModified].join();
  if (body instanceof FormData) return JSON.stringify([...body].map((pair) => pair.map(fingerprint)));
  return String(body);
}

/** Like fetch, but a failure throws an Error that the user can read. */
export async function ask(url, { method = "GET", body, headers } = {}) {
  const isChange = method !== "GET";
  if (isChange) {
    const change = `${method} ${fingerprint(body)}`;
    if (unanswered.get(url)?.change !== change) unanswered.set(url, { change, key: newKey() });
    headers = { ...headers, "idempotency-key": unanswered.get(url).key };
  }
  const signal = isChange ? null : AbortSignal.timeout(PAGE_PATIENCE_MS);
  const response = await fetch(url, { method, body, headers, signal }).catch(() => {
    const advice = isChange ? ": nothing will be done twice" : "";
    throw new Error(`The hub cannot be reached. Check the network, then try again${advice}.`);
  });
  if (response.ok) {
    if (isChange) unanswered.delete(url);
    return response;
  }
  if (response.status === 401) {
    throw new SignedOut(`You are signed out${isChange ? ", so nothing was saved" : ""}.`);
  }
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The hub answered with error ${response.status}.`);
}

export const post = (url, body) =>
  ask(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });

/** Write an error into a notice. Signing in takes another tab, so that this one loses nothing. */
export function explain(error, notice) {
  notice.textContent = error.message;
  if (error instanceof SignedOut) {
    const link = { href: "/sign-in", target: "_blank", textContent: "Sign in" };
    notice.append(" ", Object.assign(document.createElement("a"), link), ", then try again here.");
  }
}
