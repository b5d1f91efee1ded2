// Small comforts. Every page works without them.

document.querySelector("[data-focus]")?.focus();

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
