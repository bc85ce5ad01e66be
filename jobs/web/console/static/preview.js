// Shows what a schedule means while it is being typed.

const TYPING_PAUSE = 200;

export function previewSchedule(form) {
  let timer;
  let asking;

  async function show() {
    asking?.abort();
    asking = new AbortController();
    const body = new URLSearchParams(new FormData(form));
    body.delete("script");
    const options = { method: "POST", body, signal: asking.signal, redirect: "error" };
    try {
      const response = await fetch(form.dataset.preview, options);
      form.querySelector("#preview").innerHTML = response.ok ? await response.text() : "";
    } catch (error) {
      if (error.name !== "AbortError") form.querySelector("#preview").replaceChildren();
    }
  }

  form.addEventListener("input", ({ target }) => {
    // The name decides what H stands for, and the other fields may bound the schedule.
    if (!target.closest("#schedule, [name=name], [name=other]")) return;
    clearTimeout(timer);
    timer = setTimeout(show, TYPING_PAUSE);
  });
  show();
}
