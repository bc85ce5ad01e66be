// Shows a run's output as it arrives. It only ever becomes text nodes and http(s) links.

import { refresh } from "./live.js";

const MOST_CHARACTERS = 1_200_000;
const RECONNECT_PAUSE = 2000;
const DRAWING_PAUSE = 150;
const BLOCK_OF_LINES = /(?:[^\n]*\n){1,200}/gy;
const TERMINAL_CODES = /\x1b\[[0-?]*[ -/]*[@-~]/g;
const ADDRESS = /(https?:\/\/[^\s<>"'`\x00-\x1f]+)/;

export async function followOutput(view) {
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    // A proxy may end a quiet stream early, so only the run's own page can say that it is over.
    const whole = await read(view).catch(() => false);
    await refresh();
    if (whole && !document.querySelector("[data-active]")) break;
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_PAUSE));
  }
  view.classList.add("finished");
}

async function read(view) {
  // A browser allows few connections to one site, and tabs in the background must not hold them.
  const leaving = new AbortController();
  document.addEventListener("visibilitychange", () => leaving.abort(), { once: true });
  const response = await fetch(`${view.dataset.source}?follow=true`, { signal: leaving.signal, redirect: "error" });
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
  return (text) => {
    const { scrollTop } = view;
    const atEnd = view.scrollHeight - scrollTop - view.clientHeight < 30;
    if (!started) view.replaceChildren();
    started = true;

    const whole = (openLine + text).slice(-MOST_CHARACTERS);
    let cut = whole.length < openLine.length + text.length;
    const end = whole.lastIndexOf("\n") + 1;
    openLine = whole.slice(end);
    openBlock?.remove();
    for (const lines of whole.slice(0, end).match(BLOCK_OF_LINES) ?? []) {
      size += view.appendChild(block(lines)).textContent.length;
    }
    while (size > MOST_CHARACTERS) {
      size -= view.removeChild(view.firstChild).textContent.length;
      cut = true;
    }
    openBlock = openLine ? view.appendChild(block(openLine)) : null;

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
  const plain = lines.join("\n");
  plain.split(ADDRESS).forEach((part, nth) => element.append(...(nth % 2 ? linked(part) : [part])));
  return element;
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
