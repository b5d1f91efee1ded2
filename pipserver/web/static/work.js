// The ratio form: keys, slider and live read-back. The server does all the parsing, and the form works without this.

const form = document.querySelector("form.judgment");
if (form) enliven(form);

function enliven(form) {
  const pairs = [...form.querySelectorAll(".pair")].map((pair) => ({
    element: pair,
    sides: [...pair.querySelectorAll(".sides input")],
    times: pair.querySelector(".times input"),
    slider: pair.querySelector(".slider input"),
    words: [...pair.querySelectorAll(".words input")],
    chances: [...pair.querySelectorAll(".chances input")],
    says: pair.querySelector(".says"),
  }));
  const sure = form.elements._sure;
  let edition = 0; // counts edits, so that a late reply cannot speak for newer text
  let latest = null; // the read-back of the present edition, once it has come
  let timer;
  let cleared = false;

  const isFilled = (pair) => pair.times.value.trim() || pair.chances.some((input) => input.value.trim());
  const focusOn = (pair, options) => (pair.sides.find((side) => side.checked) ?? pair.sides[0]).focus(options);

  function setTimes(pair, text) {
    pair.times.value = text;
    for (const word of pair.words) word.checked = word.value === text;
    for (const chance of pair.chances) chance.value = "";
  }

  function edited() {
    edition += 1;
    latest = null;
    clearTimeout(timer);
    timer = setTimeout(readBack, 120);
  }

  // Null if the server cannot say. Sending the form then brings the page that explains why.
  async function readBack(insist = false) {
    clearTimeout(timer);
    const asked = edition;
    const body = new URLSearchParams(new FormData(form));
    body.set("_do", "read");
    let reply;
    try {
      reply = await (await fetch(form.action, { method: "POST", body })).json();
    } catch {
      return null;
    }
    if (asked !== edition) return insist ? readBack(insist) : null;
    if (!reply.current) return null;
    show(reply, insist);
    return (latest = reply);
  }

  function show(reply, insist) {
    reply.rows.forEach((row, place) => showRow(pairs[place], row, insist));
    const implied = form.querySelector(".implied");
    if (implied) {
      implied.hidden = !reply.implied.length;
      implied.querySelector("ul").replaceChildren(...reply.implied.map((sentence) => element("li", sentence)));
    }
    if (sure.value !== reply.token) sure.checked = false;
    sure.value = form.elements._read.value = reply.token;
    sure.closest("label").hidden = !reply.extreme;
    sure.closest("label").querySelector("span span").textContent = reply.extreme;
  }

  function showRow(pair, row, insist) {
    const text = insist || isFilled(pair) ? row.says : "";
    if (pair.says.dataset.text !== text) {
      pair.says.replaceChildren(text, ...row.choices.map((choice) => choiceButton(pair, choice)));
      pair.says.dataset.text = text;
    }
    const wrong = !row.given && (insist || row.choices.length > 0);
    pair.says.className = `says${row.given ? " right" : wrong ? " wrong" : ""}`;
    for (const input of [pair.times, ...pair.chances]) {
      input.setAttribute("aria-invalid", wrong && input.name.startsWith(row.at_fault));
    }
    if (document.activeElement !== pair.slider) pair.slider.value = -row.ln / Math.LN10;
    pair.slider.setAttribute("aria-valuetext", row.given ? row.says : "No answer yet");
  }

  function choiceButton(pair, choice) {
    const button = element("button", `I mean ${choice}`);
    Object.assign(button, { type: "button", className: "btn btn-sm btn-outline-secondary" });
    button.addEventListener("click", () => {
      setTimes(pair, choice);
      pair.times.focus();
      edited();
    });
    return button;
  }

  function onward(pair) {
    const next = pairs.slice(pairs.indexOf(pair) + 1).find((other) => !isFilled(other));
    if (next) focusOn(next);
    else form.requestSubmit();
  }

  function onSideKey(pair, event) {
    const side = { ArrowLeft: pair.sides[0], ArrowRight: pair.sides[1] }[event.key];
    if (side) {
      side.focus();
      side.click();
    } else if (event.key === "=") {
      for (const side of pair.sides) side.checked = false;
      setTimes(pair, "1");
      pair.times.focus();
      edited();
    } else if (/^[0-9.,-]$/.test(event.key)) {
      pair.times.focus();
      pair.times.select();
      return; // and the character lands there
    } else if (event.key.toLowerCase() === "s" && !pairs.some(isFilled)) {
      document.forms.skip?.requestSubmit();
    } else return;
    event.preventDefault();
  }

  for (const pair of pairs) {
    pair.slider.parentElement.hidden = false;
    pair.element.addEventListener("input", ({ target }) => {
      if (target === pair.slider) {
        pair.sides.forEach((side, place) => (side.checked = Math.sign(target.value) === 2 * place - 1));
        setTimes(pair, String(Number((10 ** Math.abs(target.value)).toPrecision(2))));
      } else if (pair.chances.includes(target)) {
        pair.times.value = "";
        for (const choice of [...pair.sides, ...pair.words]) choice.checked = false;
      } else if (!pair.sides.includes(target)) setTimes(pair, target.value);
      edited();
    });
    pair.element.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey || event.target.localName !== "input") return;
      if (event.key === "Enter") {
        event.preventDefault();
        if (event.target === pair.chances[0]) pair.chances[1].focus();
        else if (isFilled(pair)) onward(pair);
        else pair.times.focus();
      } else if (pair.sides.includes(event.target)) onSideKey(pair, event);
    });
  }

  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });

  form.addEventListener("submit", async (event) => {
    if (cleared || (latest?.token && (sure.checked || !latest.extreme))) return;
    event.preventDefault();
    const reply = await readBack(true);
    const faulty = reply?.rows.findIndex((row) => !row.given) ?? -1;
    if (faulty >= 0) {
      const field = form.querySelector(`[name="${reply.rows[faulty].at_fault}_${faulty + 1}"]`);
      field.closest("details")?.setAttribute("open", "");
      field.focus();
    } else if (reply?.extreme && !sure.checked) sure.focus();
    else {
      cleared = true;
      form.requestSubmit();
      cleared = false;
    }
  });

  const keys = document.querySelector(".keys");
  if (keys) keys.hidden = false;
  if (pairs.some(isFilled)) readBack();
  if (!document.querySelector("[data-focus]")) focusOn(pairs[0], { preventScroll: true });
}

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}
