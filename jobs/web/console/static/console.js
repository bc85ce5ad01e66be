// Pages work as plain HTML. This adds what only a browser knows or can do.

import htmx from "./htmx/htmx.esm.min.js";
import { prepareForms } from "./forms.js";
import { followOutput } from "./output.js";
import "./live.js";

const all = (selector) => [...document.querySelectorAll(selector)];

function reportZone() {
  const { root, zone: shown } = document.documentElement.dataset;
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `jobclock_zone=${zone}`;
  const isSet = () => document.cookie.split("; ").includes(cookie);
  if (isSet()) return;
  const secure = location.protocol === "https:" ? "; secure" : "";
  document.cookie = `${cookie}; path=${root || "/"}; max-age=31536000; samesite=lax${secure}`;
  if (isSet() && shown && shown !== zone && document.querySelector("time")) location.reload();
}

function closeMenus(except) {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(except);
}

function showCurrentStep(graph) {
  const step = graph.querySelector("[aria-current]") ?? graph.querySelector(".awaiting_approval, .running, .failed");
  if (!step) return;
  const [inner, outer] = [step, graph].map((each) => each.getBoundingClientRect());
  graph.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

function preparePage() {
  // A form that comes back is the answer to a POST, whose address must not be reloaded.
  const { address } = document.querySelector("#page").dataset;
  if (address) history.replaceState(null, "", address + location.hash);
  prepareForms();
}

const replacesPage = (ctx) => ctx.sourceElement.matches("form") && !ctx.hx.retarget;

document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
  if (!replacesPage(ctx)) return;
  closeMenus(null);
  // The form that was sent takes the answer's values. Other forms keep what was typed into them.
  const form = ctx.sourceElement;
  const afterSwap = () => {
    form.reset();
    preparePage();
  };
  document.addEventListener("htmx:finally:request", afterSwap, { once: true });
});

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  target.closest("[data-dismiss]")?.parentElement.remove();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "Escape") {
    document.querySelector(".menu[open] summary")?.focus();
    closeMenus(null);
    document.querySelector("#toast").replaceChildren();
  } else if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

htmx.process(document.body);
reportZone();
preparePage();
all("#output").forEach(followOutput);
all(".graph").forEach(showCurrentStep);
document.querySelector(".side [aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "center" });
