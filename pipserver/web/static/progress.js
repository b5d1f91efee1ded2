// While a form that takes long is on its way, the page that sent it says how far the server is.

{
  const [FIRST_LOOK, NEXT_LOOK] = [1000, 500]; // milliseconds
  const note = Object.assign(document.createElement("div"), { className: "alert alert-info mt-3", role: "status" });
  const words = note.appendChild(document.createElement("div"));
  const bar = note.appendChild(Object.assign(document.createElement("progress"), { className: "w-100" }));
  bar.setAttribute("aria-label", "Progress");
  let timer;

  const show = (form, { label, stage, done, total }) => {
    const text = [label, stage].filter(Boolean).join(": ") + "…";
    if (words.textContent !== text) words.textContent = text; // or a screen reader would say it again
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    if (!note.isConnected) {
      form.after(note);
      note.scrollIntoView({ block: "nearest" });
    }
  };

  const look = async (form) => {
    if (!note.isConnected) show(form, { label: "Working" });
    // Another of the server's workers may answer, which knows nothing of this job.
    const job = await fetch("/progress").then((answer) => answer.json()).catch(() => ({}));
    if (!timer) return;
    if (job.label) show(form, job);
    timer = setTimeout(look, NEXT_LOOK, form);
  };

  const stop = () => {
    timer = clearTimeout(timer);
    note.remove();
  };

  addEventListener("submit", (event) => {
    if (event.defaultPrevented || event.target.method !== "post") return;
    stop();
    timer = setTimeout(look, FIRST_LOOK, event.target);
  });
  addEventListener("pagehide", stop);
  globalThis.navigation?.addEventListener("navigateerror", stop); // the person pressed Stop
}
