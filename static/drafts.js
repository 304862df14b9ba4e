// Keeps what is typed into any form that posts, until the server has saved it or the person gives it up.
//
// A draft holds the fields that were changed, and every hidden one. So a restored form still has the version that
// it was typed against, and is refused as stale just as if its page had stayed open.
import { kept, saved, store } from "./storage.js";
import { address, all, element, load, reveal } from "./thrice.js";

const FIELDS = "input[name], textarea[name], select[name]";
const TEXT = "textarea[name], input[name]:not([type=hidden], [type=checkbox], [type=radio], [type=file])";
// A field named …_env asks for the name of a variable, and people paste the key itself there.
const NEVER_KEPT = "[type=file], [name=csrfmiddlewaretoken], [name=next], [name$=_env]";

// For each form that is kept: its draft's `key`, a hash of what each field `was` before any typing, and the
// `pending` values of a restored draft whose fields have yet to appear. A `step` only carries another form's text on.
const forms = new WeakMap();
const seen = new WeakSet();
let restoring = false;
// The keys of drafts whose forms have been asked for from the server.
const fetched = new Set();

const page = () => document.querySelector("main").dataset;
const targetOf = (form) => new URL(form.getAttribute("action") ?? address(), location).href;
const keptFields = (form) => all(FIELDS, form).filter((field) => !field.matches(NEVER_KEPT));
const only = (object, test) => Object.fromEntries(Object.entries(object).filter(([name, value]) => test(name, value)));

function hash(values) {
  let sum = 0;
  for (const letter of JSON.stringify(values ?? null)) sum = (Math.imul(sum, 16777619) + letter.codePointAt(0)) | 0;
  return sum;
}

function valuesOf(form) {
  const values = {};
  for (const field of keptFields(form)) {
    values[field.name] ??= [];
    if (field.checked || !field.matches("[type=checkbox], [type=radio]")) values[field.name].push(field.value);
  }
  return values;
}

function setValues(fields, values) {
  fields.forEach((field, position) => {
    if (field.matches("[type=checkbox], [type=radio]")) field.checked = values.includes(field.value);
    else field.value = values[position] ?? "";
  });
}

// data-draft-key names a form that several pages share. Null if the form is not kept.
function keyOf(form) {
  const first = form.querySelector(TEXT);
  if (!first || !page().person || form.matches("[autocomplete=off], :has([type=password])")) return null;
  return form.dataset.draftKey ?? [targetOf(form), form.getAttribute("id"), first.name].join(" ");
}

function noteNewFields(form) {
  const { was } = forms.get(form);
  for (const [name, values] of Object.entries(valuesOf(form))) was[name] ??= hash(values);
}

function record(form) {
  const { key, was, pending } = forms.get(form);
  const [old, values] = [kept.drafts[key], valuesOf(form)];
  const fields = {};
  const labels = only(old?.labels ?? {}, (name) => name in pending);
  for (const field of keptFields(form)) {
    const { name } = field;
    if (field.type !== "hidden" && hash(values[name]) === was[name]) continue;
    fields[name] = values[name];
    if (field.matches(TEXT)) labels[name] = field.labels[0]?.textContent ?? field.ariaLabel ?? name;
  }
  if (!Object.keys(labels).length) return drop(key);
  // data-address says where a form can be found again, if that is not the address of this page.
  const url = form.closest("[data-address]")?.dataset.address || ("answer" in page() && kept.sent?.from) || address();
  const title = form.dataset.draftTitle ?? document.title.replace(/ · Thrice$/, "");
  const whole = form.dataset.redraw && values;
  kept.drafts[key] = { title, ...old, url, target: targetOf(form), was, labels, whole, fields: { ...fields, ...pending } };
  store();
}

function drop(key) {
  delete kept.drafts[key];
  store();
  for (const note of all(".restored")) if (forms.get(note.parentElement)?.key === key) note.remove();
}

// Puts back each pending value that its field can take. The others wait, since a preview may yet bring theirs.
function fill(form) {
  const { pending } = forms.get(form);
  const filled = [];
  for (const [name, values] of Object.entries(pending)) {
    const fields = keptFields(form).filter((field) => field.name === name);
    const before = valuesOf(form)[name];
    setValues(fields, values);
    if (hash(valuesOf(form)[name]) !== hash(values)) {
      setValues(fields, before);
      continue;
    }
    delete pending[name];
    if (hash(before) !== hash(values)) filled.push(fields[0]);
  }
  if (filled.length) htmx.process(form);
  restoring = true;
  for (const field of filled.filter((field) => !field.matches("[type=hidden], [type=checkbox]"))) {
    if (field.matches(TEXT)) reveal(field);
    field.dispatchEvent(new Event("input", { bubbles: true }));
    if (field.matches("select:not([data-submits])")) field.dispatchEvent(new Event("change", { bubbles: true }));
  }
  restoring = false;
}

function restore(form, draft, answered) {
  const [state, values] = [forms.get(form), valuesOf(form)];
  const texts = Object.keys(draft.labels);
  const adopted = answered && draft.sent;
  let overtaken = false;
  draft.sent = false;
  if (adopted) {
    // The server has sent the form back, perhaps merged with a newer version. Its values stand, unless it lost a text.
    const lost = (name) => !form.dataset.redraw && texts.includes(name) && (!values[name] || hash(values[name]) === draft.was[name]);
    state.pending = only(draft.fields, lost);
  } else if (draft.whole) {
    return redraw(form, draft);
  } else if (!answered && texts.every((name) => hash(values[name]) === hash(draft.fields[name]))) {
    return drop(state.key);
  } else {
    state.pending = { ...draft.fields };
    overtaken = !answered && texts.some((name) => name in values && state.was[name] !== draft.was[name]);
  }
  Object.assign(state.was, answered ? draft.was : only(draft.was, (name) => name in draft.fields));
  fill(form);
  record(form);
  const wasFetched = fetched.delete(state.key);
  if (wasFetched) form.querySelector("[autofocus]")?.removeAttribute("autofocus");
  if ((adopted && !wasFetched) || !kept.drafts[state.key]) return;
  const said = overtaken ? "This is what you typed earlier. The saved text has changed since." : "This is what you typed earlier. It is not saved yet.";
  form.prepend(element("div", { className: `note small restored${overtaken ? " warning" : ""}`, role: "status" }, element("span", {}, said), discardButton(state.key)));
}

// data-redraw is for a form whose fields come and go. Sent with the field that it names, the form is shown and not saved.
function redraw(form, draft) {
  const { key } = forms.get(form);
  const body = new URLSearchParams({ [form.dataset.redraw]: "redraw", csrfmiddlewaretoken: form.elements.csrfmiddlewaretoken.value });
  for (const [name, values] of Object.entries(draft.whole)) for (const value of values) body.append(name, value);
  draft.sent = true;
  kept.sent = { key, to: draft.target, from: draft.url };
  fetched.add(key);
  setTimeout(() => load(draft.target, { method: "POST", body }, () => location.reload()));
}

// `sent` is the form that this page answers, if any.
function meetForms(sent) {
  const met = all("form[method=post]").filter((form) => !seen.has(form));
  const keys = met.map(keyOf);
  met.forEach((form, position) => {
    const key = keys[position];
    seen.add(form);
    if (sent && !keys.includes(sent.key) && targetOf(form) === sent.to) return forms.set(form, { key: sent.key, step: true });
    if (!key) return;
    // Or going back would have the browser fill it in too, after a save, or over a newer version.
    form.setAttribute("autocomplete", "off");
    forms.set(form, { key, was: {}, pending: {} });
    noteNewFields(form);
    if (kept.drafts[key]) restore(form, kept.drafts[key], sent?.key === key);
  });
  listElsewhere();
}

const formOf = (key) => all("form").find((form) => forms.get(form)?.key === key);

// The page is read again, which also takes the form to the latest version.
function discard(key) {
  const [url, top] = ["answer" in page() ? kept.drafts[key]?.url : address(), scrollY];
  drop(key);
  if (url && formOf(key)) load(url, {}, () => location.assign(url), () => scrollTo(0, top));
  else listElsewhere();
}

const discardButton = (key) => element("button", { type: "button", className: "button small", onclick: () => discard(key) }, "Discard");

// Drafts whose forms are not on this page. Some never will be again, such as that of an item that has been decided.
function listElsewhere() {
  const keys = page().person ? Object.keys(kept.drafts).filter((key) => !formOf(key) && !fetched.has(key)) : [];
  const old = document.querySelector(".unsaved");
  if (old?.listed === keys.join()) return;
  old?.remove();
  if (!keys.length) return;
  const rows = keys.map((key) => {
    const { title, url, labels, fields } = kept.drafts[key];
    const texts = Object.entries(labels).map(([name, label]) => [label, fields[name].join("\n")]);
    const facts = texts.flatMap(([label, text]) => [element("dt", {}, label), element("dd", { className: "text", dir: "auto" }, text)]);
    const summary = element("summary", {}, element("b", {}, "Not saved"), " · ", element("bdi", {}, title), " · ", element("bdi", { className: "muted" }, texts[0][1].slice(0, 200)));
    const open = element("a", { className: "button small", href: url }, "Open");
    return element("div", { className: "note small" }, element("details", {}, summary, element("dl", {}, ...facts)), element("span", { className: "row" }, open, discardButton(key)));
  });
  document.querySelector(".messages").after(element("section", { className: "unsaved", ariaLabel: "Unsaved text", listed: keys.join() }, ...rows.reverse()));
}

document.addEventListener("thrice:arrive", () => {
  for (const [key, draft] of Object.entries(kept.drafts)) {
    if (!saved(draft.fields.form_key?.[0])) continue;
    // What was typed while the form was on its way is still unsaved, and needs a key of its own.
    if (draft.sent) drop(key);
    else for (const values of [draft.fields, draft.whole ?? {}]) delete values.form_key;
  }
  meetForms("answer" in page() ? kept.sent : undefined);
  // A form that a link brings into the page, such as that for one step of a run, is opened again.
  for (const [key, { target }] of Object.entries(kept.drafts)) {
    const link = page().person && !formOf(key) && all("a[hx-get]").find(({ href }) => href === target);
    if (!link) continue;
    fetched.add(key);
    link.click();
  }
  listElsewhere();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const form = target.closest("form");
  // A form that is about to be drawn again is still empty, and must not replace its draft.
  if (forms.get(form)?.was && !fetched.has(forms.get(form).key)) {
    noteNewFields(form);
    fill(form);
    if (kept.drafts[forms.get(form).key]) record(form);
  }
  meetForms();
});

document.addEventListener("input", ({ target: { form, name } }) => {
  const state = forms.get(form);
  if (restoring || !state?.was) return;
  delete state.pending[name];
  if (kept.drafts[state.key]) kept.drafts[state.key].sent = false;
  record(form);
});

document.addEventListener("thrice:send", ({ target: form, detail: submitter }) => {
  // A button with an address of its own, such as "Try it first", does not save the form.
  const state = submitter?.hasAttribute("formaction") ? undefined : forms.get(form);
  const draft = kept.drafts[state?.key];
  const from = draft?.url ?? ("answer" in page() ? kept.sent?.from : address());
  kept.sent = state && { key: state.key, to: targetOf(form), from };
  if (draft) {
    draft.sent = true;
    draft.fields.form_key = [form.elements.form_key.value];
  }
  store();
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("form a.button, form [data-hide]");
  const key = forms.get(control?.closest("form"))?.key;
  if (!kept.drafts[key] || !/^(Cancel|Discard)\b/.test(control.textContent)) return;
  if (event.defaultPrevented) discard(key);
  else drop(key);
});

addEventListener("storage", listElsewhere);
