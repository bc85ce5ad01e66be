// Keeps the parts of a page that are marked data-live up to date, by asking for the page again.

const SHORTEST_PAUSE = 2000;
const LONGEST_PAUSE = 30000;
const PAUSE_AFTER_ACTION = 500;
const TOAST_TIME = 10000;

let newest = 0;
let refreshTimer;
let toastTimer;

export function keepFresh(pause = SHORTEST_PAUSE) {
  clearTimeout(refreshTimer);
  if (!document.querySelector("[data-live]")) return;
  refreshTimer = setTimeout(async () => {
    const start = performance.now();
    if (!document.hidden) await refresh();
    // A page that is costly to make is asked for less often.
    keepFresh(Math.min(Math.max(SHORTEST_PAUSE, 10 * (performance.now() - start)), LONGEST_PAUSE));
  }, pause);
}

export async function refresh() {
  const turn = ++newest;
  const answer = await load(location.href);
  if (!answer || turn !== newest) return;
  if (answer.ok) update(answer.page);
  else if (answer.status < 500) location.reload();
}

export async function submitInPlace(form, button) {
  const url = button?.getAttribute("formaction") ?? form.action;
  const body = new URLSearchParams(new FormData(form, button));
  const answer = await load(url, { method: "POST", body });
  if (!answer) return;
  toast(answer.page.querySelector("#refusal"));
  keepFresh(PAUSE_AFTER_ACTION);
  if (!answer.ok) return;
  newest++;
  update(answer.page);
}

async function load(url, options) {
  const offline = document.querySelector("#offline");
  try {
    const response = await fetch(url, options);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    offline.hidden = response.status < 500;
    if (response.ok && page.body.className !== document.body.className) {
      location.reload(); // The sign-in has ended.
      return null;
    }
    return { ok: response.ok, status: response.status, page };
  } catch {
    offline.hidden = false;
    return null;
  }
}

function toast(notice) {
  const place = document.querySelector("#toast");
  place.replaceChildren(...(notice ? [notice] : []));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => place.replaceChildren(), TOAST_TIME);
}

function update(page) {
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) morph(part, fresh);
  }
}

// This changes only what differs, so that focus, selections and what is being typed stay.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.matches(".menu[open]") || node.isEqualNode(fresh)) return;
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, fresh);
}

// A child with an id is paired by it, so that a checked box never moves to another job's row.
function morphChildren(parent, fresh) {
  const kindOf = (node) => node.id || node.nodeName;
  const unpaired = Map.groupBy(parent.childNodes, kindOf);
  const pairs = [...fresh.childNodes].map((child) => [unpaired.get(kindOf(child))?.shift(), child]);
  for (const gone of [...unpaired.values()].flat()) gone.remove();
  let last = null;
  for (const [old, child] of pairs) {
    const place = last ? last.nextSibling : parent.firstChild;
    last = old ?? child;
    if (last !== place) parent.insertBefore(last, place);
    if (old) morph(old, child);
  }
}
