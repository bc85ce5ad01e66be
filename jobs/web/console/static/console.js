// Pages work as plain HTML. This adds what only a browser knows or can do.

import { keepFresh, submitInPlace } from "./live.js";
import { followOutput } from "./output.js";
import { previewSchedule } from "./preview.js";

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

document.addEventListener("submit", (event) => {
  const { confirm: question, inPlace } = event.target.dataset;
  if (question && !confirm(question)) {
    event.preventDefault();
  } else if (inPlace !== undefined) {
    event.preventDefault();
    closeMenus(null);
    submitInPlace(event.target, event.submitter);
  }
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.selects) return;
  for (const box of all(`input[name="${target.dataset.selects}"]`)) box.checked = target.checked;
});

document.addEventListener("click", ({ target }) => closeMenus(target));

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "Escape") {
    document.querySelector(".menu[open] summary")?.focus();
    closeMenus(null);
  } else if (event.key === "Enter" && event.target.matches("#selection [type=checkbox]")) {
    event.preventDefault(); // It would press the form's first button, which starts the jobs.
  } else if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// What is imported must be what the preview showed.
document.querySelector("#import")?.addEventListener("input", ({ target }) => {
  document.querySelector("#outcome")?.remove();
  if (target.name === "text" && !target.value) target.form.elements.file_name.value = "";
});

reportZone();
keepFresh();
all("#output").forEach(followOutput);
all("[data-preview]").forEach(previewSchedule);
all("#zones").forEach((list) =>
  list.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone))),
);
document.querySelector("[aria-invalid]")?.focus();
document.querySelector(".side [aria-current=page]")?.scrollIntoView({ block: "nearest", inline: "center" });
