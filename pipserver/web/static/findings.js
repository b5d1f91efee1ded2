// Saves each finding without leaving the page, and moves by the keyboard. Every row is a form that works without this.
(() => {
  const list = document.getElementById("findings");
  if (!list) return;
  const unsaved = document.getElementById("unsaved");
  const search = document.getElementById("narrow-down");
  const buttonsOf = (row) => [...row.querySelectorAll("button:enabled")];
  const shownRows = () => [...list.children].filter((row) => !row.hidden && buttonsOf(row).length);
  const rowOf = (name) => [...list.children].find((row) => row.elements.indicator.value === name);
  const buttonFor = (name, result) => buttonsOf(rowOf(name) ?? list).find((button) => button.value === result);
  const focusOn = (row) => row && (row.querySelector("[aria-pressed=true]:enabled") ?? buttonsOf(row)[0])?.focus();

  function narrowDown() {
    const sought = search?.value.trim().toLowerCase() ?? "";
    for (const row of list.children) row.hidden = !row.elements.indicator.value.toLowerCase().includes(sought);
  }

  // Takes the rows and figures of the page that the server answered with, so a colleague's findings show too.
  function show(page) {
    const focused = list.contains(document.activeElement) && document.activeElement;
    list.replaceChildren(...page.getElementById("findings").children);
    document.getElementById("so-far").replaceChildren(...page.getElementById("so-far").childNodes);
    narrowDown();
    if (focused?.form) buttonFor(focused.form.elements.indicator.value, focused.value)?.focus({ preventScroll: true });
  }

  // A failure stays in view until that indicator is saved, since the reader may already be further down.
  const failures = new Map();
  async function save(name, result) {
    const row = rowOf(name);
    const reply = await fetch(row?.getAttribute("action"), {
      method: "POST",
      body: new URLSearchParams([...new FormData(row), ["result", result]]),
      signal: AbortSignal.timeout(20_000),
    }).catch(() => null);
    const page = new DOMParser().parseFromString((await reply?.text().catch(() => "")) ?? "", "text/html");
    const answered = page.getElementById("findings");
    if (answered) show(page);
    else row.ariaBusy = null;
    if (answered && reply.ok) failures.delete(name);
    else {
      const why = page.querySelector(".error-summary p")?.textContent;
      failures.set(name, why ? `“${name}” was not saved. ${why}` : `No confirmation came for “${name}”. Choose it again, or reload the page.`);
    }
    unsaved.textContent = [...failures.values()].join(" ");
    unsaved.hidden = !failures.size;
  }

  // One at a time and in order, so that quick ticking loses none.
  let saving = Promise.resolve();
  let waiting = 0;
  list.addEventListener("submit", (event) => {
    event.preventDefault();
    const [name, result] = [event.target.elements.indicator.value, event.submitter.value];
    event.target.ariaBusy = "true";
    waiting += 1;
    saving = saving.then(() => save(name, result)).catch(() => location.reload()).finally(() => (waiting -= 1));
  });
  addEventListener("beforeunload", (event) => waiting && event.preventDefault());

  function goToBestNext() {
    const best = document.getElementById("best-next");
    if (!best) return;
    if (search) search.value = "";
    narrowDown();
    focusOn(list.querySelector(best.hash));
  }

  list.addEventListener("keydown", (event) => {
    const row = event.target.closest("form");
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const [rows, buttons] = [shownRows(), buttonsOf(row)];
    const below = rows[rows.indexOf(row) + 1];
    const chosen = /^\d$/.test(event.key) && !event.repeat && buttons.at(event.key - 1); // 0 is the last, “not done”
    if (chosen && (event.key === "0" || chosen.value)) {
      row.requestSubmit(chosen);
      below ? focusOn(below) : chosen.focus();
    } else if (event.key === "ArrowDown") focusOn(below);
    else if (event.key === "ArrowUp") focusOn(rows[rows.indexOf(row) - 1]);
    else if (event.key === "ArrowRight") buttons[buttons.indexOf(event.target) + 1]?.focus();
    else if (event.key === "ArrowLeft") buttons[buttons.indexOf(event.target) - 1]?.focus();
    else if (event.key === "n") saving.then(goToBestNext);
    else return;
    event.preventDefault();
  });

  document.getElementById("so-far").addEventListener("click", (event) => {
    if (!event.target.closest("#best-next")) return;
    event.preventDefault();
    goToBestNext();
  });
  search?.addEventListener("input", narrowDown);
  search?.addEventListener("keydown", (event) => {
    if (!["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    focusOn(shownRows()[0]);
  });
  for (const element of document.querySelectorAll(".keys, #narrow-down")) element.hidden = false;
})();
