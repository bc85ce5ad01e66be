// Forms work as plain HTML. This makes them easier to fill in, and safe from a double click.

import htmx from "./htmx/htmx.esm.min.js";

const DOUBLE_CLICK_TIME = 600;
const DOUBLE_CLICK_DISTANCE = 5;

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const preview = (selector) => all(selector).forEach((place) => htmx.trigger(place, "preview"));
const leftOut = new Set();
let lastClick = { timeStamp: -Infinity };

// The answer to the first click may have put another button under the pointer already.
function ignoreSecondClick(event) {
  if (!event.detail || !event.target.closest("form[method=post] button, button[form], .menu summary")) return;
  const isNear = Math.hypot(event.x - lastClick.x, event.y - lastClick.y) < DOUBLE_CLICK_DISTANCE;
  if (isNear && event.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_TIME) event.preventDefault();
  lastClick = event;
}

function showWhatApplies() {
  for (const part of all("[data-when]")) {
    const [name, value] = part.dataset.when.split("=");
    part.hidden = part.closest("form").elements[name].value !== value && !part.querySelector(".problem");
    if (part.matches("fieldset")) part.disabled = part.hidden;
  }
  for (const area of all(".numbered textarea")) {
    area.previousElementSibling.textContent = area.value.split("\n").map((_, index) => index + 1).join("\n");
  }
}

function addRowAfter(row) {
  const blank = row.cloneNode(true);
  for (const input of all("[name]", blank)) {
    input.name = input.name.replace(/\.(\d+)\./, (_, number) => `.${Number(number) + 1}.`);
    input[input.type === "checkbox" ? "checked" : "value"] = "";
  }
  row.after(blank);
}

// "Select all" means every job that the filters find, also on other pages, except those unticked since.
function showSelection(changed) {
  const form = document.querySelector("#selection");
  if (!form?.elements.all) return;
  const boxes = all("[name=job][type=checkbox]", form);
  const everything = form.elements.all;
  if (!everything.checked) leftOut.clear();
  else if (changed?.name === "job") leftOut[changed.checked ? "delete" : "add"](changed.value);
  if (changed === everything || everything.checked) boxes.forEach((box) => (box.checked = everything.checked && !leftOut.has(box.value)));
  everything.indeterminate = leftOut.size > 0;
  const count = everything.checked ? form.dataset.total - leftOut.size : boxes.filter((box) => box.checked).length;
  const label = form.querySelector("#selected");
  label.textContent = label.dataset.words.replace("{count}", count.toLocaleString(document.documentElement.lang));
}

export function prepareForms() {
  showWhatApplies();
  showSelection();
  for (const list of all("#zones:empty")) {
    list.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option("", zone)));
  }
  preview("#preview, #graph");
  document.querySelector("[aria-invalid], [data-focus]")?.focus();
}

document.addEventListener("click", ignoreSecondClick, { capture: true });
document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-remove-row]")?.parentElement;
  row?.nextElementSibling.querySelector("input").focus();
  row?.remove();
});
document.addEventListener("input", ({ target }) => {
  showWhatApplies();
  showSelection(target);
  target.closest(".form")?.toggleAttribute("data-unsaved", true);
  if (target.matches("[data-row]:last-child *")) addRowAfter(target.closest("[data-row]"));
  // The name decides what H stands for.
  if (target.closest("#schedule, [name=name]")) preview("#preview");
  if (target.matches("[name=steps], [name=yaml]")) preview("#graph");
  // From now on, the graph's place says what is wrong with the steps.
  if (target.matches("[name=steps]")) all(".problem", target.closest(".field")).forEach((problem) => problem.remove());
  // What is confirmed must be what the preview showed.
  const outdated = target.closest("[data-outdates]")?.dataset.outdates;
  if (outdated) document.querySelector(outdated)?.remove();
});
document.addEventListener("keydown", (event) => {
  // Enter would press the form's first button, which starts the jobs.
  if (event.key === "Enter" && event.target.matches("#selection [type=checkbox]")) event.preventDefault();
});
document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (ctx.sourceElement.id === "preview") ["script", "steps"].forEach((name) => ctx.request.body.delete(name));
  if (ctx.sourceElement.id === "graph") ["script", "kept"].forEach((name) => ctx.request.body.delete(name));
  if (ctx.sourceElement.id === "selection") leftOut.forEach((id) => ctx.request.body.append("except", id));
});
document.addEventListener("htmx:after:swap", () => showSelection());

// A long form asks before it is left, unless it was saved or cancelled.
const letGo = () => document.querySelector(".form")?.removeAttribute("data-unsaved");
addEventListener("beforeunload", (event) => document.querySelector(".form[data-unsaved]") && event.preventDefault());
document.addEventListener("htmx:before:response", ({ detail }) => detail.ctx.response.headers.has("HX-Redirect") && letGo());
document.addEventListener("click", ({ target }) => target.closest(".saving a") && letGo());
