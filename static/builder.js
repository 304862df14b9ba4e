// The check's form. The server draws it again after every choice, and only what differs is changed on the page,
// so that the focus, an open list and a text's undo history all stay.
import { all } from "./thrice.js";

const inputs = () => document.querySelector(".check-form #inputs");
const state = (form) => JSON.stringify([...new FormData(form)].filter(([name]) => !/^(back_test|csrf)/.test(name)));
// What the builder's buttons have asked for, until an answer that includes it has been shown.
let asked = [];
let sent;
let timer;
let afterwards;

function redraw(delay = 0) {
  clearTimeout(timer);
  inputs().ariaBusy = true;
  timer = setTimeout(() => htmx.trigger(inputs(), "redraw"), delay);
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  // What a person has unfolded stays so.
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const { value, checked } = fresh;
  if (!old.matches("textarea")) patchChildren(old, fresh);
  if (old.matches("[type=checkbox], [type=radio]")) old.checked = checked;
  else if (old.matches("select, textarea, input:not(:focus)") && old.value !== value) old.value = value;
}

function patchChildren(parent, fresh) {
  const wanted = [...fresh.childNodes];
  const same = (one, other) => one.nodeName === other.nodeName && one.id === other.id;
  let old = parent.firstChild;
  for (const node of wanted) {
    while (old?.id && !wanted.some((each) => same(old, each))) [old] = [old.nextSibling, old.remove()];
    let match = old;
    while (node.id && match && !same(match, node)) match = match.nextSibling;
    if (!match || !same(match, node)) {
      parent.insertBefore(node, old);
      continue;
    }
    while (old !== match) [old] = [old.nextSibling, old.remove()];
    patch(match, node);
    old = match.nextSibling;
  }
  while (old) [old] = [old.nextSibling, old.remove()];
}

function drawn(form) {
  inputs().ariaBusy = false;
  (form.querySelector("[data-fresh]") ?? document.getElementById(afterwards))?.focus();
  [asked, afterwards] = [[], undefined];
  // The back-test and the kept draft follow what the server has filled in.
  if (sent.state !== state(form)) form.elements.kind.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "drawn" }));
}

htmx.defineExtension("patch", {
  handleSwap(style, target, fragment) {
    if (style !== "patch") return false;
    patchChildren(target, fragment);
    queueMicrotask(() => drawn(target.closest("form")));
    return [];
  },
});

document.addEventListener("input", ({ target, detail }) => {
  if (detail === "drawn" || !inputs()?.contains(target) || target.name === "text") return;
  redraw(target.matches("select, [type=checkbox], [type=radio]") ? 0 : 250);
});

document.addEventListener("click", (event) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  const button = event.target.closest(".check-form button[name=do]");
  if (!button) return;
  event.preventDefault();
  asked.push(button.value);
  afterwards = button.dataset.then;
  redraw();
});

document.addEventListener("focusin", ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
});

document.addEventListener("htmx:configRequest", ({ detail: { elt, formData } }) => {
  if (elt !== inputs()) return;
  sent = { state: state(elt.closest("form")), asked: asked.length };
  formData.delete("do");
  for (const each of ["redraw", ...asked]) formData.append("do", each);
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  // Something was chosen or typed while this was on its way, and it would undo that. A newer one follows.
  if (detail.target !== inputs() || (sent.state === state(inputs().closest("form")) && sent.asked === asked.length)) return;
  detail.shouldSwap = false;
  redraw(100);
});

// Saving does not depend on a redraw, so one that failed only needs to be said.
document.addEventListener("htmx:afterRequest", ({ detail: { elt, successful } }) => {
  if (elt === inputs()) document.getElementById("not-drawn").hidden = successful;
});
