// The ratio form and the analyst's matrix: keys, slider and live read-back.
// The server does all the parsing, and both work without this.

const UNREAD = "This cannot be read back just now, since the server is not answering. It is not saved yet.";
const CHANGED = "The question has changed since this page was opened. Save, to see how.";

document.querySelectorAll("form.judgment").forEach(enlivenForm);
enlivenMatrix([...document.querySelectorAll(".own-matrix form")]);
document.querySelectorAll(".keys").forEach((keys) => (keys.hidden = false));

function element(name, text) {
  return Object.assign(document.createElement(name), { textContent: text });
}

// Has the server read a form back as it is edited, and lets it be sent only as it was read back.
// `view` shows a reading, or that there is none, and leads to the field at fault. Returns what to call after an edit.
function readBackLive(form, view) {
  const { _read: read, _sure: sure } = form.elements;
  let edition = 0; // counts edits, so that a late reply cannot speak for newer text
  let latest = null; // the reading of the present edition, once it has come
  let timer;
  let cleared = false;

  function showVerdict({ token, extreme }) {
    if (sure.value !== token) sure.checked = false;
    sure.value = read.value = token;
    sure.closest("label").hidden = !extreme;
    sure.closest("label").querySelector("span span").textContent = extreme;
  }

  // Null if the server cannot say.
  async function readBack(insist = false) {
    clearTimeout(timer);
    const asked = edition;
    const reply = await (await sending.post(form, { _do: "read" }))?.json().catch(() => null);
    if (asked !== edition) return insist ? readBack(insist) : null;
    latest = reply?.current ? reply : null;
    if (latest) view.show(latest, insist);
    else view.showNone(reply ? CHANGED : UNREAD);
    showVerdict(latest ?? { token: "", extreme: "" });
    view.element.classList.remove("being-read");
    return latest;
  }

  form.addEventListener("submit", async (event) => {
    if (cleared || (latest?.token && (sure.checked || !latest.extreme))) return;
    event.preventDefault();
    const reply = await readBack(true);
    if (reply && !reply.token) view.focusOnFault(reply);
    else if (reply?.extreme && !sure.checked) sure.focus();
    else {
      // Without a reading the server saves nothing: either it is away, or its next page explains.
      cleared = true;
      form.requestSubmit();
      cleared = false;
    }
  });
  addEventListener("online", () => view.isFilled() && readBack());
  if (view.isFilled()) readBack();

  return function edited() {
    edition += 1;
    latest = null;
    view.element.classList.add("being-read");
    sending.keep(form);
    clearTimeout(timer);
    timer = setTimeout(readBack, 120);
  };
}

function enlivenForm(form) {
  const pairs = [...form.querySelectorAll(".pair")].map((pair) => ({
    element: pair,
    sides: [...pair.querySelectorAll(".sides input")],
    times: pair.querySelector(".times input"),
    slider: pair.querySelector(".slider input"),
    words: [...pair.querySelectorAll(".words input")],
    chances: [...pair.querySelectorAll(".chances input")],
    says: pair.querySelector(".says"),
  }));
  const isFilled = (pair) => pair.times.value.trim() || pair.chances.some((input) => input.value.trim());
  const focusOn = (pair, options) => (pair.sides.find((side) => side.checked) ?? pair.sides[0]).focus(options);
  const meansToSkip = (pair) => document.forms.skip && /^s(kip)?$/i.test(pair.times.value.trim());

  const edited = readBackLive(form, {
    element: form,
    isFilled: () => pairs.some(isFilled),
    show(reply, insist) {
      reply.rows.forEach((row, place) => showRow(pairs[place], row, insist));
      showImplied(reply.implied);
    },
    showNone(why) {
      for (const pair of pairs) say(pair, isFilled(pair) ? why : "", "wrong");
      showImplied([]);
    },
    focusOnFault(reply) {
      const faulty = reply.rows.findIndex((row) => !row.given);
      const field = form.querySelector(`[name="${reply.rows[faulty].at_fault}_${faulty + 1}"]`);
      field.closest("details")?.setAttribute("open", "");
      field.focus();
    },
  });

  function setTimes(pair, text) {
    pair.times.value = text;
    for (const word of pair.words) word.checked = word.value === text;
    for (const chance of pair.chances) chance.value = "";
  }

  function say(pair, text, tone, choices = []) {
    pair.says.className = `says ${text ? tone : ""}`;
    if (pair.says.dataset.text === text) return; // or a screen reader would say it again
    pair.says.replaceChildren(text, ...choices.map((choice) => choiceButton(pair, choice)));
    pair.says.dataset.text = text;
  }

  function showImplied(sentences) {
    const implied = form.querySelector(".implied");
    if (!implied) return;
    implied.hidden = !sentences.length;
    implied.querySelector("ul").replaceChildren(...sentences.map((sentence) => element("li", sentence)));
  }

  function showRow(pair, row, insist) {
    const wrong = !row.given && (insist || row.choices.length > 0);
    if (meansToSkip(pair)) say(pair, "Enter skips this datum for now.", "");
    else say(pair, insist || isFilled(pair) ? row.says : "", row.given ? "right" : wrong ? "wrong" : "", row.choices);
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

  function onEnter(pair, target) {
    const next = pairs.slice(pairs.indexOf(pair) + 1).find((other) => !isFilled(other));
    if (target === pair.chances[0]) pair.chances[1].focus();
    else if (!isFilled(pair)) pair.times.focus();
    else if (meansToSkip(pair)) {
      setTimes(pair, "");
      edited();
      document.forms.skip.requestSubmit();
    } else if (next) focusOn(next);
    else form.requestSubmit();
  }

  function onSideKey(pair, event) {
    const side = { ArrowLeft: pair.sides[0], ArrowRight: pair.sides[1] }[event.key];
    if (side) {
      event.preventDefault();
      side.focus();
      side.click();
    } else if (event.key === "=") {
      event.preventDefault();
      for (const side of pair.sides) side.checked = false;
      setTimes(pair, "1");
      pair.times.focus();
      edited();
    } else if (/^\S$/.test(event.key)) {
      pair.times.focus(); // and the character lands there
      pair.times.select();
    }
  }

  for (const pair of pairs) {
    onSlide(pair.slider, (value) => {
      pair.sides.forEach((side, place) => (side.checked = Math.sign(value) === 2 * place - 1));
      setTimes(pair, String(Number((10 ** Math.abs(value)).toPrecision(2))));
      edited();
    });
    pair.slider.parentElement.hidden = false;
    pair.element.addEventListener("input", ({ target }) => {
      if (target === pair.slider) return;
      if (pair.chances.includes(target)) {
        pair.times.value = "";
        for (const choice of [...pair.sides, ...pair.words]) choice.checked = false;
      } else if (!pair.sides.includes(target)) setTimes(pair, target.value);
      edited();
    });
    pair.element.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey || event.target.localName !== "input") return;
      if (event.key === "Enter") {
        event.preventDefault();
        if (!event.repeat) onEnter(pair, event.target);
      } else if (pair.sides.includes(event.target)) onSideKey(pair, event);
    });
  }

  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  if (!document.querySelector("[data-focus]")) focusOn(pairs[0], { preventScroll: true });
}

// Calls `slid` with the slider's value when it is moved on purpose. Browsers also move it under a finger that lands
// on it to scroll the page, so a touch counts only once it has gone sideways, or has ended as a tap.
function onSlide(slider, slid) {
  const SLOP = 8; // pixels that a tapping finger may stray
  let touch = null;

  slider.addEventListener("pointerdown", ({ pointerType, screenX, screenY }) => {
    touch = pointerType === "mouse" ? null : { screenX, screenY, value: slider.value, kind: "tap" };
  });
  slider.addEventListener("pointermove", ({ screenX, screenY }) => {
    if (touch?.kind !== "tap") return;
    const [across, down] = [Math.abs(screenX - touch.screenX), Math.abs(screenY - touch.screenY)];
    if (Math.max(across, down) > SLOP) touch.kind = across > 2 * down ? "slide" : "scroll";
  });
  slider.addEventListener("pointerup", () => {
    if (touch?.kind === "scroll") slider.value = touch.value;
    else if (touch) {
      if (slider.value !== touch.value) slid(slider.value);
      touch = null;
    }
  });
  slider.addEventListener("pointercancel", () => {
    if (!touch || touch.kind === "slide") return;
    touch.kind = "scroll"; // the browser has taken the gesture for itself
    slider.value = touch.value;
  });
  // The slider can go on moving until the finger is lifted. Later moves come from a key or a screen reader.
  for (const end of ["touchend", "touchcancel"]) slider.addEventListener(end, () => setTimeout(() => (touch = null)));
  slider.addEventListener("input", () => {
    if (!touch || touch.kind === "slide") slid(slider.value);
    else if (touch.kind === "scroll") slider.value = touch.value;
  });
}

// Each unanswered row of the matrix is a form. Enter leads along the row, saves it, and goes on to the next.
function enlivenMatrix(forms) {
  const cellsOf = (form) => [...form.elements].filter((field) => field.name.startsWith("cell_"));
  const unsaved = [...forms];

  function goTo(cell) {
    cell.focus(); // which alone scrolls it into view
    cell.select();
  }

  for (const form of forms) {
    const [row, cells] = [form.closest("tbody"), cellsOf(form)];
    const says = row.querySelector(".says");
    const say = (text, tone) => Object.assign(says, { textContent: text, className: `says ${tone}` });
    const isFilled = () => cells.some((cell) => cell.value.trim());
    const neighbour = (step) => unsaved[unsaved.indexOf(form) + step];

    const edited = readBackLive(form, {
      element: row,
      isFilled,
      show(reply, insist) {
        say(insist || isFilled() ? reply.says : "", reply.token ? "right" : insist ? "wrong" : "");
        for (const cell of cells) cell.setAttribute("aria-invalid", insist && cell.name === reply.at_fault);
      },
      showNone: (why) => say(why, "wrong"),
      focusOnFault: (reply) => goTo(form.elements[reply.at_fault]),
    });
    row.addEventListener("input", ({ target }) => cells.includes(target) && edited());

    row.addEventListener("keydown", (event) => {
      const column = cells.indexOf(event.target);
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (column < 0 || !(step || event.key === "Enter")) return;
      event.preventDefault();
      if (step) neighbour(step) && cellsOf(neighbour(step))[column].focus();
      else if (cells[column + 1]) goTo(cells[column + 1]);
      else if (!event.repeat) form.requestSubmit();
    });

    form.addEventListener("saved", (event) => {
      if (!row.querySelector("template")) return; // the row is alone on its page, and leads back to the matrix
      event.preventDefault();
      const [next, hadFocus] = [neighbour(1) ?? unsaved.find((other) => other !== form), row.matches(":focus-within")];
      const answered = row.querySelector("template").content;
      // Only the latest read-back stays, so that the page is no crib for a repeat.
      document.querySelector(".own-matrix .just-saved")?.remove();
      answered.querySelector(".just-saved").append(says.textContent);
      row.rows[1].remove();
      row.querySelectorAll("td").forEach((cell) => cell.remove());
      row.rows[0].append(answered);
      unsaved.splice(unsaved.indexOf(form), 1);
      const onward = document.querySelector("#onward [rel=next]") ?? document.querySelector("#onward p a");
      if (hadFocus) (next ? cellsOf(next)[0] : onward).focus();
    });
  }
  if (forms.length && !document.querySelector("[data-focus]")) cellsOf(forms[0])[0].focus({ preventScroll: true });

  // Where the matrix scrolls within itself, all of it stays in the window, and so do the hypotheses at its top.
  const sheet = forms[0]?.closest(".sheet");
  sheet?.addEventListener("focusin", ({ target }) => {
    if (target.type !== "text" || sheet.offsetHeight > innerHeight) return;
    requestAnimationFrame(() => sheet.scrollIntoView({ block: "nearest", behavior: "instant" }));
  });
}
