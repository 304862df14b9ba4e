// Behaviour that pages ask for with data attributes. Every page also works without it.
import { claim, cookie, kept, store } from "./storage.js";

export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const shown = (element) => element.getClientRects().length > 0;
const typing = (element) => element.matches("input:not([type=checkbox], [type=radio]), textarea, select");

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Opens whatever keeps this out of sight: a fold, a panel, or a section that the form's other choices have put away.
export function reveal(target) {
  for (let each = target.parentElement; each; each = each.parentElement) {
    if (each.matches("details")) each.open = true;
    each.hidden = false;
    if (target.matches(".errorlist, :invalid") && getComputedStyle(each).display === "none") each.classList.add("revealed");
  }
}

function focusEnd(field) {
  field.focus();
  // The nearest patterns will appear under a correction's note, and need the room.
  if (field.matches(".correction [name=note]")) scrollBy(0, Math.max(0, field.getBoundingClientRect().top - innerHeight / 3));
  if (field.value) field.setSelectionRange(field.value.length, field.value.length);
}

// data-key="x" presses a button or link, or focuses a field.
function press(key) {
  const target = all("[data-key]").find((element) => element.dataset.key.split(" ").includes(key) && shown(element));
  if (!target) return false;
  if (typing(target)) focusEnd(target);
  else target.click();
  return true;
}

const titles = () => (document.querySelector(".desk") ? [] : all("main a.title"));
const nextPage = () => document.querySelector(".pager [rel=next]")?.getAttribute("href");

// A cursor only leads on, so the tab remembers which page led to which.
function notePage() {
  if (nextPage()) kept.previous[nextPage()] = address();
  store();
}

function move(by) {
  const links = titles();
  const at = links.indexOf(document.activeElement);
  const beyond = at >= 0 && !links[at + by] && (by > 0 ? nextPage() : kept.previous[address()]);
  if (beyond) load(beyond, {}, () => location.assign(beyond), () => titles().at(by > 0 ? 0 : -1)?.focus());
  else links[Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
  return links.length > 0;
}

function listKeys() {
  const dialog = document.getElementById("keys");
  const keys = all("[data-key]").filter(shown).map((element) => [element.dataset.key, element.dataset.does]);
  if (document.querySelector("main:not(:has(.desk)) a.title")) keys.unshift(["j", "Next in the list"], ["k", "Previous in the list"]);
  if (document.querySelector("form.correction")) keys.push(...correctionKeys());
  keys.push(["Ctrl ↵", "Save the form"], ["Esc", "Leave the field"], ["?", "This list"]);
  const rows = [...new Map(keys)].flatMap(([key, does]) => [element("dt", {}, element("kbd", {}, key)), element("dd", {}, does)]);
  dialog.querySelector("dl").replaceChildren(...rows);
  dialog.showModal();
  return true;
}

// Says whether the key did anything.
function act(event, target) {
  const { key } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.form) {
    const { waitingFor } = target.form;
    const asked = waitingFor?.dataset.needs === target.id ? waitingFor : target.form.querySelector("button:not([type=button])");
    if (!asked?.disabled) target.form.requestSubmit(asked);
    return true;
  }
  if (key === "Escape") return target.blur();
  if (pressChord(event, target)) return true;
  if (typing(target) || event.ctrlKey || event.metaKey || event.altKey) return false;
  const fallback = { "?": listKeys, j: () => move(1), k: () => move(-1) }[key];
  return (!event.repeat && press(key)) || fallback?.();
}

// data-in-place: what a link or form leads to replaces this page's content. A browser drops the keys
// that are pressed between two pages; here they wait, and then act on the page that they were meant for.
let loading = false;
const typedAhead = [];
export const address = () => location.pathname + location.search;
let loaded = address();
addEventListener("popstate", () => address() === loaded || location.reload());

// `plainly` has the browser do it, if this fails. `then` comes before the keys that have waited.
export async function load(url, options, plainly, then) {
  loading = true;
  try {
    const response = await fetch(url, options);
    const next = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const fallback of all("noscript", next)) fallback.remove();
    document.title = next.title;
    document.body.replaceChildren(...next.body.children);
    if (!options.body && url === address()) history.replaceState(null, "", response.url);
    else if (response.redirected || !options.body) history.pushState(null, "", response.url);
    loaded = address();
    htmx.process(document.body);
    scrollTo(0, 0);
    arrive();
    then?.();
    if (!response.ok || document.querySelector(".messages .error")) typedAhead.length = 0;
  } catch {
    typedAhead.length = 0;
    plainly();
  }
  loading = false;
  while (typedAhead.length && !loading) replay(typedAhead.shift());
}

function replay(event) {
  const { key } = event;
  const field = document.activeElement;
  // data-look-first: nobody decides on this before they have seen it.
  if (document.querySelector("[data-look-first]") && !["j", "k", "u"].includes(key)) typedAhead.length = 0;
  else if (!field.setRangeText || !typing(field) || key === "Escape" || event.ctrlKey || event.metaKey) act(event, field);
  else if (key === "Enter" && field.matches("input")) field.form.requestSubmit();
  else {
    const from = Math.max(0, field.selectionStart - (key === "Backspace"));
    field.setRangeText({ Backspace: "", Enter: "\n" }[key] ?? key, from, field.selectionEnd, "end");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing || document.querySelector("dialog[open]")) return;
  if (!loading) return act(event, event.target) && event.preventDefault();
  const plain = [...event.key].length === 1 && !(event.ctrlKey || event.metaKey || event.altKey);
  if (!(plain || ["Enter", "Backspace", "Escape"].includes(event.key))) return;
  event.preventDefault();
  if (!event.repeat) typedAhead.push(event);
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-in-place] a[href]");
  if (link?.pathname !== location.pathname || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!loading) load(link.href, {}, () => location.assign(link.href));
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-reveal], [data-hide], [data-copy], [data-keys], [data-focus]");
  if (!button) return;
  if ("keys" in button.dataset) return listKeys();
  if ("focus" in button.dataset) {
    const folded = button.closest("details");
    if (folded?.open && event.isTrusted) return;
    event.preventDefault();
    if (folded) folded.open = true;
    return focusEnd(document.getElementById(button.dataset.focus));
  }
  if ("copy" in button.dataset) {
    getSelection().selectAllChildren(button.previousElementSibling);
    navigator.clipboard?.writeText(button.previousElementSibling.textContent).then(() => (button.textContent = "Copied"));
    return;
  }
  const panel = button.dataset.reveal ? document.getElementById(button.dataset.reveal) : button.closest("[data-panel]");
  if (!panel) return;
  event.preventDefault();
  panel.hidden = "hide" in button.dataset;
  if (!panel.hidden) focusEnd(panel.querySelector("textarea, input:not([type=hidden])"));
});

// data-quote: adds the text before the button to its form's draft.
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-quote]");
  const draft = button?.form?.elements.text;
  if (!draft) return;
  const line = button.previousElementSibling.textContent;
  if (!draft.value.includes(line)) draft.value = `${draft.value.trim()} ${line}`.trim();
  draft.dispatchEvent(new Event("input", { bubbles: true }));
  focusEnd(draft);
});

// data-submits: a choice is sent at once. Arrow keys step through a closed list, so theirs waits for Enter or for leaving it.
function sendChoice(select) {
  select.stepping = select.unsent = false;
  if (!select.selectedOptions[0].defaultSelected) select.form.requestSubmit();
}
document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!target.matches("select[data-submits]")) return;
  if (key === "Enter" && target.unsent) {
    event.preventDefault();
    return sendChoice(target);
  }
  target.stepping = !(key === "Enter" || key === " " || event.altKey);
});
document.addEventListener("pointerdown", ({ target }) => (target.stepping &&= false));
document.addEventListener("focusout", ({ target }) => target.unsent && sendChoice(target));

document.addEventListener("change", ({ target }) => {
  if ("submits" in target.dataset) {
    target.unsent = true;
    if (!target.stepping) sendChoice(target);
  }
  if ("all" in target.dataset) for (const box of all(`[name=${target.dataset.all}]`, target.form)) box.checked = target.checked;
});

// The form key makes a second send harmless; ignoring it here also keeps the first one's answer.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  const needed = document.getElementById(event.submitter?.dataset.needs);
  if (needed && !needed.value.trim()) {
    // Ctrl-Enter in the field then finishes what the button began.
    form.waitingFor = event.submitter;
    needed.focus();
    return event.preventDefault();
  }
  const question = event.submitter?.dataset.confirm;
  if (loading || Date.now() - (form.sentAt ?? 0) < 2000 || (question && !confirm(question))) return event.preventDefault();
  form.sentAt = Date.now();
  form.dispatchEvent(new CustomEvent("thrice:send", { bubbles: true, detail: event.submitter }));
  if ("uploads" in form.dataset) form.querySelector("progress").hidden = false;
  if (!form.closest("[data-in-place]")) return;
  event.preventDefault();
  const { submitter } = event;
  // A field named "action" hides the form's own property.
  load(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) }, () => {
    if (submitter?.name) form.append(element("input", { type: "hidden", name: submitter.name, value: submitter.value }));
    form.submit();
  });
});

// A browser will not send a form with a bad field, and can only say why if the field is in sight.
document.addEventListener("invalid", ({ target }) => reveal(target), true);

// A page that refreshes itself keeps what the reader unfolded and their place in a list. It waits while they select or type.
let unfolded = [];
let place;
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const polling = detail.requestConfig.elt.matches("[hx-trigger^=every]");
  const focused = document.activeElement;
  if (polling && (!getSelection().isCollapsed || (typing(focused) && detail.target.contains(focused)))) detail.shouldSwap = false;
  place = focused.matches("a.title") && focused.href;
  unfolded = all("details[open][id]").map((details) => details.id);
});
document.addEventListener("htmx:afterSwap", () => {
  for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
  if (place) titles().find(({ href }) => href === place)?.focus({ preventScroll: true });
  notePage();
});

// When the session has ended, a preview or a refresh leaves the page as it is, and offers to sign in.
document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  const [href, said] = [xhr.getResponseHeader("Thrice-Sign-In"), document.querySelector(".signed-out")];
  if (successful && !href) said?.remove();
  if (!href || said) return;
  const parts = [element("span", {}, "Your session has ended. What you typed is kept in this tab."), element("a", { className: "button small", href }, "Sign in again")];
  document.querySelector("main").prepend(element("div", { className: "note warning signed-out", role: "alert" }, ...parts));
});
// Signing in again in another tab renews the token. These requests save nothing, so they may take the new one unasked.
document.addEventListener("htmx:configRequest", ({ detail: { formData } }) => {
  if (formData.has("csrfmiddlewaretoken") && cookie("thrice_csrf")) formData.set("csrfmiddlewaretoken", cookie("thrice_csrf"));
});

// The correction form. data-chord="1" is pressed with a modifier, so that it works while a note is typed.
// On a Mac, Alt with a digit types characters such as # and [, so the modifier is Ctrl there.
const modifier = /Mac|iP/.test(navigator.platform) ? "Ctrl" : "Alt";
document.documentElement.dataset.modifier = modifier;

function correctionKeys() {
  const keys = [[`${modifier} 1…7`, "In a correction: same as that pattern or rule"], [`${modifier} 0`, "In a correction: it is new"]];
  if (document.querySelector(".correction [name=make_rule]")) keys.push([`${modifier} R`, "In a correction: make it a rule, or do not"]);
  keys.push([`${modifier} K`, "In a correction: keep the example, or do not"]);
  return keys;
}

function pressChord(event, target) {
  const held = modifier === "Alt" ? event.altKey && !event.ctrlKey : event.ctrlKey && !event.altKey;
  const [, key] = event.code?.match(/^(?:Digit|Key)(\w)$/) ?? [];
  if (!held || !key || event.metaKey || event.shiftKey) return false;
  const form = target.closest("form.correction") ?? all("form.correction").find(shown);
  const input = form?.querySelector(`[data-chord="${key}"]`);
  if (!input) return false;
  if (event.repeat) return true;
  // The key of the present choice takes it back.
  const undoing = input.type === "radio" && input.checked;
  (undoing ? form.querySelector('[name=same_as][value=""]') : input).click();
  return true;
}

const choiceIn = (form) => form.querySelector("[name=same_as]:checked")?.value ?? "";
// The field "wanted" holds the reviewer's own answer to "Make this a rule now". Until they give one, the box follows the draft.
const followsDraft = (form) => !form.elements.wanted.value && !choiceIn(form).includes(":");

function showRuleChoice(form) {
  const { make_rule: box, text, drafted } = form.elements;
  if (!box) return;
  const lacksWords = !text.value.trim() && form.querySelector("[data-draft]") !== null;
  // Words that were drafted from an edit alone wait for the reviewer to tick the box.
  const onlyOffered = form.querySelector("[data-offered]") !== null && text.value === drafted.value;
  if (followsDraft(form)) box.checked = !lacksWords && !onlyOffered;
  else box.checked = choiceIn(form).includes(":") ? choiceIn(form).startsWith("rule:") : form.elements.wanted.value === "yes";
  form.toggleAttribute("data-asking", lacksWords && (followsDraft(form) || box.checked));
}

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form.correction");
  if (!form) return;
  if (target.name === "make_rule") {
    form.elements.wanted.value = target.checked ? "yes" : "no";
    if (choiceIn(form).includes(":")) form.querySelector('[name=same_as][value=""]').checked = true;
  }
  showRuleChoice(form);
  if (target.name !== "make_rule") return;
  if ("asking" in form.dataset) form.elements.text.focus();
  else if (!shown(document.activeElement) || document.activeElement === document.body) focusEnd(form.elements.note);
});

// A form can be sent before its preview has caught up, so the server judges the note that it finally gets.
document.addEventListener("formdata", ({ target: form, formData }) => {
  if (form.matches(".correction") && form.elements.make_rule && followsDraft(form)) formData.set("make_rule", "auto");
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const form = detail.target.closest("form.correction");
  if (!form) return;
  const [sent, now] = [detail.requestConfig.formData, new FormData(form)];
  if (["same_as", "keep_example", "example_task", "example_output"].every((name) => (sent.get(name) ?? "") === (now.get(name) ?? ""))) return;
  // The reviewer chose or typed while this preview was on its way, and it would undo that.
  detail.shouldSwap = false;
  setTimeout(() => htmx.trigger(detail.target, "outdated"));
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const form = target.closest("form.correction");
  const { text, drafted } = form?.elements ?? {};
  if (!text) return;
  // The draft follows the note until the reviewer makes it their own.
  if (text.value === drafted.value) text.value = drafted.value = form.querySelector("[data-draft]")?.dataset.draft ?? "";
  showRuleChoice(form);
});

function arrive() {
  claim(document.querySelector("main").dataset.person);
  notePage();
  document.dispatchEvent(new Event("thrice:arrive"));
  for (const current of all("nav [aria-current]")) {
    const nav = current.closest("nav");
    nav.scrollLeft = current.offsetLeft - nav.offsetLeft - 120;
  }
  const current = document.querySelector(".queue [aria-current]");
  if (current) current.parentElement.scrollTop = current.offsetTop - current.parentElement.offsetTop - 140;
  const linked = document.getElementById(location.hash.slice(1));
  if (linked?.matches("details")) linked.open = true;
  all("form.correction").forEach(showRuleChoice);
  // A refused form opens at what is wrong with it, however far down that is.
  all(".errorlist").forEach(reveal);
  if (!document.querySelector("[role=alert]")) document.querySelector("[aria-invalid=true]")?.focus();
}

document.addEventListener("DOMContentLoaded", arrive);
