// The season, day, time and trait that the user has chosen go along with every link to another page.

const KEPT = ["season", "day", "second", "trait"];

function currentPlace() {
  const query = new URLSearchParams(location.search);
  if (query.has("show")) query.set("trait", query.get("show")); // the map's name for it
  if (query.get("trait") === "moment") query.delete("trait");
  return KEPT.map((name) => [name, query.get(name)]).filter(([, value]) => value);
}

/** Add to a query, or to a form's fields, what it does not say itself. */
function addPlace(query) {
  for (const [name, value] of currentPlace()) {
    if (!query.has(name) && !(name === "trait" && query.has("show"))) query.set(name, value);
  }
}

export function withPlace(href) {
  const url = new URL(href, location);
  addPlace(url.searchParams);
  return url;
}

/** A link, form or page that is marked [data-afresh] takes nothing along. */
export function carryPlace(root) {
  for (const link of root.querySelectorAll('a[href^="/"]:not([href^="/api"], [data-afresh], [data-afresh] *)')) {
    link.dataset.href ??= link.getAttribute("href");
    const { pathname, search, hash } = withPlace(link.dataset.href);
    link.setAttribute("href", pathname + search + hash);
  }
}

document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.method !== "get" || "afresh" in form.dataset) return;
  addPlace(formData);
  // On the map and a plot's page, a day would lead back to its own season.
  if (form.elements.season?.selectedOptions?.[0].defaultSelected === false) formData.delete("day");
});

carryPlace(document);
