// Keeps the parts of a page that are marked data-live up to date, and says when it cannot.

import htmx from "./htmx/htmx.esm.min.js";

const SHORTEST_PAUSE = 2000;
const LONGEST_PAUSE = 30000;

const refresher = document.querySelector("#refresher");
let timer;
let began = 0;

export function refresh() {
  began = performance.now();
  htmx.trigger(refresher, "refresh");
  return new Promise((resolve) => refresher.addEventListener("htmx:finally:request", resolve, { once: true }));
}

function refreshIn(pause) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    refreshIn(LONGEST_PAUSE); // A refresh is dropped while a form is being sent.
    if (!document.hidden && document.querySelector("[data-live]:not([data-settled])")) refresh();
  }, pause);
}

function showContact(source, isLost) {
  const notice = document.querySelector(source.matches("form") ? "#unsent" : "#offline");
  notice.hidden = !isLost;
}

// An answer that is not ours, such as a proxy's 502, must not replace the page.
document.addEventListener("htmx:before:response", (event) => {
  const { response, sourceElement } = event.detail.ctx;
  const isLost = response.status >= 400 && !response.headers.has("Jobclock-Page");
  showContact(sourceElement, isLost);
  if (isLost) event.preventDefault();
});
document.addEventListener("htmx:error", ({ detail }) => detail.ctx && showContact(detail.ctx.sourceElement, true));

// A page that is costly to make is asked for less often, and one that has just changed more often.
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  const took = ctx.status === "swapped" ? performance.now() - began : 0;
  const shortest = document.querySelector(".progress") ? SHORTEST_PAUSE / 2 : SHORTEST_PAUSE;
  if (ctx.sourceElement === refresher) refreshIn(Math.min(Math.max(shortest, 10 * took), LONGEST_PAUSE));
  else if (ctx.sourceElement.matches("form")) refreshIn(SHORTEST_PAUSE / 4);
});
document.addEventListener("visibilitychange", () => refreshIn(0));
refreshIn(SHORTEST_PAUSE);
