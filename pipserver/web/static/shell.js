// Small comforts. Every page works without them.

document.querySelector("[data-focus]")?.focus();

// The server shows and reads times in this zone.
document.cookie = `pipserver-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// On a phone each navigation is one row that scrolls. Bring the present page, and the link in focus, into view.
for (const row of document.querySelectorAll(".masthead nav, .tabs, .pills")) {
  const centre = (link) => {
    const [inner, outer] = [link, row].map((element) => element.getBoundingClientRect());
    row.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  };
  row.querySelectorAll("[aria-current]").forEach(centre);
  row.addEventListener("focusin", ({ target }) => target.matches(":focus-visible") && centre(target));
}

// A double click must not send a form twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (event.timeStamp - form.dataset.sent < 1000) event.preventDefault();
  else form.dataset.sent = event.timeStamp;
});

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).textContent);
    button.textContent = "Copied";
  });
}

for (const button of document.querySelectorAll("[data-print]")) button.addEventListener("click", () => print());

// A chart is one stop for the Tab key. The arrow keys move within it, and Escape hides the figures that it shows.
for (const chart of document.querySelectorAll(".plot")) {
  const spots = [...chart.querySelectorAll(".spot[tabindex]")];
  const makeTheStop = (stop) => spots.forEach((spot) => (spot.tabIndex = spot === stop ? 0 : -1));
  makeTheStop(spots[0]);
  chart.addEventListener("keydown", (event) => {
    const at = spots.indexOf(event.target);
    const places = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: spots.length - 1 };
    const next = at >= 0 && spots[places[event.key]];
    if (!next) return;
    event.preventDefault();
    makeTheStop(next);
    next.focus();
  });
  for (const name of ["keydown", "pointermove"]) {
    document.addEventListener(name, (event) => chart.classList.toggle("dismissed", event.key === "Escape"));
  }
}

// A password can be shown while it is typed. It is hidden again as it is sent, so that the browser does not suggest it later.
for (const input of document.querySelectorAll("input[type=password]")) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "btn btn-outline-secondary" });
  const row = Object.assign(document.createElement("div"), { className: "with-reveal" });
  const show = (shown) => {
    input.type = shown ? "text" : "password";
    button.textContent = shown ? "Hide" : "Show";
  };
  show(false);
  Object.assign(input, { spellcheck: false, autocapitalize: "none" });
  button.setAttribute("aria-describedby", (input.labels[0].id ||= `${input.id}-label`));
  button.addEventListener("click", () => show(input.type === "password"));
  input.form.addEventListener("submit", () => show(false));
  input.replaceWith(row);
  row.append(input, button);
}

// Reloading such a page asks for it afresh, since the form that led to it cannot be sent twice.
if (document.querySelector("[data-no-resend]")) history.replaceState(null, "", location.href);
