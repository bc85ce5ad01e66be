// Shows a run's output as it arrives. It only ever becomes text nodes and http(s) links.

import { refresh } from "./live.js";

const MOST_CHARACTERS = 1_200_000;
const RECONNECT_PAUSE = 2000;
const DRAWING_PAUSE = 150;
const BLOCK_OF_LINES = /(?:[^\n]*\n){1,200}/gy;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;
const ADDRESS = /(https?:\/\/[^\s<>"'`\x00-\x1f]+)/;
const MOST_LINKS_IN_A_BLOCK = 1000;
const SMALLEST_VIEW = 200;

export async function followOutput(view) {
  fitIntoWindow(view);
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    // A proxy may end a quiet stream early, so only the run's own page can say that it is over.
    const whole = await read(view).catch(() => false);
    await refresh();
    if (whole && document.querySelector("#run[data-settled]")) break;
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_PAUSE));
  }
  view.classList.add("finished");
}

// The newest lines are at the bottom, so that edge has to be inside the window.
function fitIntoWindow(view) {
  const fit = () => {
    const room = innerHeight - (view.getBoundingClientRect().top + scrollY) - 16;
    view.style.maxHeight = `${Math.max(room, SMALLEST_VIEW)}px`;
  };
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(document.querySelector("main"));
  addEventListener("resize", fit);
}

async function read(view) {
  // A browser allows few connections to one site, and tabs in the background must not hold them.
  const leaving = new AbortController();
  document.addEventListener("visibilitychange", () => leaving.abort(), { once: true });
  const address = new URL(view.dataset.source, location);
  address.searchParams.set("follow", "true");
  const response = await fetch(address, { signal: leaving.signal, redirect: "error" });
  if (!response.ok) return false;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const write = writerTo(view);
  // Drawing is the costly part, so what arrives in a burst is drawn once.
  let waiting = "";
  let pause = DRAWING_PAUSE;
  const draw = () => {
    const start = performance.now();
    if (waiting) write(waiting);
    waiting = "";
    pause = DRAWING_PAUSE + 3 * (performance.now() - start);
  };
  try {
    for (let piece; !(piece = await reader.read()).done; ) {
      if (!waiting) setTimeout(draw, pause);
      waiting += piece.value;
    }
  } finally {
    draw();
  }
  return true;
}

function writerTo(view) {
  let openLine = "";
  let openBlock = null;
  let started = false;
  let size = 0;
  const linker = linkerOf(view);
  const append = (text) => {
    const element = view.appendChild(block(text));
    linker.observe(element);
    return element;
  };
  const remove = (element) => {
    linker.unobserve(element);
    return view.removeChild(element);
  };
  return (text) => {
    const { scrollTop } = view;
    const atEnd = view.scrollHeight - scrollTop - view.clientHeight < 30;
    if (!started) view.replaceChildren();
    started = true;

    const whole = (openLine + text).slice(-MOST_CHARACTERS);
    let cut = whole.length < openLine.length + text.length;
    const end = whole.lastIndexOf("\n") + 1;
    openLine = whole.slice(end);
    if (openBlock) remove(openBlock);
    for (const lines of whole.slice(0, end).match(BLOCK_OF_LINES) ?? []) {
      size += append(lines).textContent.length;
    }
    while (size > MOST_CHARACTERS) {
      size -= remove(view.firstChild).textContent.length;
      cut = true;
    }
    openBlock = openLine ? append(openLine) : null;

    if (cut) document.querySelector("#output-cut").hidden = false;
    view.scrollTop = atEnd ? view.scrollHeight : scrollTop;
  };
}

function block(text) {
  // A progress bar redraws its line after each carriage return.
  const lastDrawn = (line) => line.split("\r").findLast(Boolean) ?? "";
  const lines = text.replace(TERMINAL_CODES, "").split("\n").map(lastDrawn);
  const element = document.createElement("span");
  element.style.containIntrinsicHeight = `auto ${lines.length - 1}lh`;
  element.textContent = lines.join("\n");
  return element;
}

// Links are costly to make, so a block gets them only once it comes into view.
function linkerOf(view) {
  const link = (entries, observer) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      const parts = target.textContent.split(ADDRESS);
      const rest = parts.splice(2 * MOST_LINKS_IN_A_BLOCK).join("");
      if (parts.length === 1) continue;
      target.replaceChildren(...parts.flatMap((part, nth) => (nth % 2 ? linked(part) : part)), rest);
    }
  };
  return new IntersectionObserver(link, { root: view, rootMargin: "100%" });
}

// The punctuation of the sentence around an address is no part of it.
function linked(text) {
  const trailing = ".,;:!?}" + (text.includes("(") ? "" : ")") + (text.includes("[") ? "" : "]");
  let end = text.length;
  while (trailing.includes(text[end - 1])) end--;
  const link = document.createElement("a");
  link.href = link.textContent = text.slice(0, end);
  link.rel = "noopener noreferrer";
  link.target = "_blank";
  return [link, text.slice(end)];
}
