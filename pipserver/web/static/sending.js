// What is typed in a form outlives a dead network or a failing proxy. Every page works without this.
//
// A form that was typed in leaves its page only if the server is there. Should the connection fail after that, the form
// has left a draft, which comes back with it.
// A form that is safe to send twice is marked `data-stays`. It is sent from here, its page stays until the server
// has answered, and its draft is kept from the first keystroke. The mark's value tells its drafts apart.
// Drafts stay in this tab, and go when their author signs out or somebody else signs in.

const sending = (() => {
  const PATIENCE = 20_000; // milliseconds
  const person = document.currentScript.dataset.person;
  const forms = [...document.forms].filter((form) => form.method === "post");
  const stays = (form) => "stays" in form.dataset;
  const fieldsOf = (form) =>
    [...form.elements].filter(({ name, type }) => name && name !== "csrf_token" && !["file", "submit"].includes(type));
  const isChoice = (field) => ["radio", "checkbox"].includes(field.type);
  const valuesOf = (form) =>
    fieldsOf(form).map((field) => [field.name, isChoice(field) ? field.checked : field.value]);
  const typedIn = (form) =>
    JSON.stringify(fieldsOf(form).filter(({ type }) => type !== "hidden").map((field) => [field.value, field.checked]));
  const asServed = new Map(forms.map((form) => [form, typedIn(form)]));
  const hasDraft = (form) => typedIn(form) !== asServed.get(form) && !form.querySelector("[type=password]");
  const notices = new Map();

  function keyOf(form) {
    const nameOf = (one) => [one.getAttribute("action") ?? location.href, one.elements._form?.value, one.dataset.stays].join();
    return `${nameOf(form)},${forms.filter((other) => nameOf(other) === nameOf(form)).indexOf(form)}`;
  }

  // Storage can be switched off or full. Then there are simply no drafts.
  function withDrafts(change) {
    if (!person) return;
    try {
      const stored = JSON.parse(sessionStorage.getItem("drafts"));
      const drafts = stored?.person === person ? stored : { person, forms: {} };
      change(drafts);
      sessionStorage.setItem("drafts", JSON.stringify(drafts));
    } catch {}
  }

  const forget = (form) => withDrafts((drafts) => delete drafts.forms[keyOf(form)]);

  function keep(form) {
    if (!hasDraft(form)) forget(form);
    else withDrafts((drafts) => (drafts.forms[keyOf(form)] = valuesOf(form)));
  }

  function restore(form, values) {
    const fields = fieldsOf(form);
    if (fields.length !== values.length || fields.some((field, place) => field.name !== values[place][0])) return;
    // Hidden fields come back too, so that the server judges the draft by the page on which it was typed.
    fields.forEach((field, place) => {
      const [property, value] = [isChoice(field) ? "checked" : "value", values[place][1]];
      if (field[property] !== value && value) field.closest("details")?.setAttribute("open", "");
      field[property] = value;
    });
    const discard = Object.assign(document.createElement("button"), {
      type: "button",
      className: "btn btn-sm btn-outline-secondary ms-2",
      textContent: "Discard it",
      onclick: () => (forget(form), location.reload()),
    });
    const doubt = stays(form) ? "" : " It was sent, but no answer came, so check whether it arrived.";
    tell(form, "warning", "This is your unsaved draft.", doubt, discard);
  }

  // Shows one notice beside a form's buttons. With no heading, it takes the notice away.
  function tell(form, tone, heading, ...rest) {
    notices.get(form)?.remove();
    if (!heading) return;
    const notice = Object.assign(document.createElement("div"), { className: `alert alert-${tone} unsaved`, role: "alert" });
    notice.append(Object.assign(document.createElement("strong"), { textContent: heading }), ...rest);
    notices.set(form, notice);
    const buttons = form.querySelector(".actions");
    if (buttons) buttons.before(notice);
    else form.append(notice);
    return notice;
  }

  const sayUnsaved = (form, why) =>
    tell(form, "danger", "Not saved.", ` ${why} What you typed is kept here. Try again in a moment.`).scrollIntoView({ block: "nearest" });

  // The server's answer, or null if none came.
  async function post(form, extra = {}) {
    const reply = await fetch(form.getAttribute("action") ?? location.href, {
      method: "POST",
      body: new URLSearchParams([...new FormData(form), ...Object.entries(extra)]),
      headers: { "X-Sent-By-Script": "yes" },
      signal: AbortSignal.timeout(PATIENCE),
    }).catch(() => null);
    return reply?.status < 500 ? reply : null;
  }

  function noteLeaving(form) {
    keep(form);
    withDrafts((drafts) => (drafts.sent = keyOf(form)));
  }

  async function send(form) {
    if (form.ariaBusy === "true") return;
    form.ariaBusy = "true";
    keep(form);
    const reply = await post(form);
    if (!reply) {
      form.ariaBusy = null;
      sayUnsaved(form, "No confirmation came from the server.");
    } else if (reply.status === 204) {
      forget(form);
      tell(form);
      // A page that shows the result itself cancels this event.
      if (form.dispatchEvent(new Event("saved", { cancelable: true }))) location.assign(reply.headers.get("Location"));
    } else {
      // Nothing was stored. Sending it in the ordinary way brings the page that says why.
      noteLeaving(form);
      form.submit();
    }
  }

  // Any other form might do its work twice, so only the browser sends it. This waits for its answer on purpose: the
  // press then stays one ordinary submission, with its button, its files and its place in the history.
  function serverIsAway() {
    const probe = new XMLHttpRequest();
    try {
      probe.open("GET", "/healthz", false);
      probe.send();
      return probe.status >= 500;
    } catch (fault) {
      return fault.name === "NetworkError";
    }
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || !forms.includes(form)) return;
    if (stays(form)) {
      event.preventDefault();
      send(form);
    } else if (form.getAttribute("action") === "/sign-out") {
      withDrafts((drafts) => (drafts.forms = {}));
    } else if (hasDraft(form) && serverIsAway()) {
      event.preventDefault();
      sayUnsaved(form, "The server cannot be reached.");
    } else noteLeaving(form);
  });
  document.addEventListener("input", ({ target }) => target.form && stays(target.form) && keep(target.form));
  addEventListener("pageshow", () => forms.forEach((form) => (form.ariaBusy = null)));

  // The second half of a double click can land on the page that the first half brought.
  let clickedHere = false;
  document.addEventListener("click", (event) => {
    clickedHere ||= event.detail <= 1;
    if (!clickedHere) event.preventDefault();
  }, true);

  withDrafts((drafts) => {
    const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
    const isTheAnswer = document.referrer && !cameBack;
    if (isTheAnswer) delete drafts.forms[drafts.sent];
    delete drafts.sent;
    for (const form of Object.keys(drafts.forms).length ? forms : []) {
      if (drafts.forms[keyOf(form)]) restore(form, drafts.forms[keyOf(form)]);
      if (!stays(form)) delete drafts.forms[keyOf(form)];
    }
  });

  return { post, keep };
})();
