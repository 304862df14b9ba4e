// Reading a conversation: the highlighted step, jumps between marked steps, and the source of what is rendered.
import { kept, store } from "./storage.js";
import { all, reveal } from "./thrice.js";

const root = document.documentElement;
const highlighted = () => all("[data-step].linked");
const inSight = (element) => element.getBoundingClientRect().bottom > 0 && element.getBoundingClientRect().top < innerHeight;
// Those that are loaded, and a link to the nearest one on either side that is not.
const marked = () => all("[data-marked]").filter((element) => element.checkVisibility());
const follows = (element, other) => element !== other && Boolean(other.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);

function highlight(step) {
  for (const each of highlighted()) each.classList.remove("linked");
  step.classList.add("linked");
  reveal(step);
  for (const fold of all(step.matches(".call") ? ":scope > details" : ".folded", step)) fold.open = true;
  step.tabIndex = -1;
  step.focus({ preventScroll: true });
  step.scrollIntoView();
  // The address names it, so that it can be copied and outlasts a reload.
  const [, position, call] = step.id.match(/^step-(\d+)(?:-(\d+))?$/) ?? [];
  if (position) {
    const url = new URL(location);
    url.searchParams.set("step", position);
    url.searchParams[call ? "set" : "delete"](...(call ? ["call", call] : ["call"]));
    url.hash = step.id;
    history.replaceState(null, "", url);
  }
  showState();
}

// From the highlighted step, unless the reader has scrolled away from it.
function jump(by) {
  const from = highlighted().find(inSight);
  const isAhead = (each) => (from ? each !== from && follows(each, from) === by > 0 : each.getBoundingClientRect().top * by > 0);
  const next = marked().filter(isAhead).at(by > 0 ? 0 : -1);
  if (next?.matches("a")) next.click();
  else if (next) highlight(next);
  else for (const count of all("[data-mark-count]")) count.textContent = `No marked step ${by > 0 ? "after" : "before"} this`;
}

const pencil = () => highlighted().map((step) => step.querySelector(".aside") ?? step.closest(".turn").querySelector(".aside")).find(Boolean);

const toCheck = () => highlighted().map((step) => step.querySelector(".to-check")).find(Boolean);

function showState() {
  root.toggleAttribute("data-source", Boolean(kept.source) && document.querySelector(".reading-tools") !== null);
  for (const tools of all(".reading-tools")) {
    tools.dataset.ready = "";
    tools.querySelector("[data-show-source]").ariaPressed = Boolean(kept.source);
    tools.querySelector(".if-linked").hidden = !pencil();
    tools.querySelector(".if-checkable").hidden = !toCheck();
    tools.querySelector(".if-calls").hidden = !document.querySelector(".call");
    tools.querySelector(".if-marked").hidden = !marked().length;
    const count = tools.querySelector("[data-mark-count]");
    const total = Number(count.dataset.total ?? marked().length);
    count.textContent = `${total} mark${total === 1 ? "" : "s"}`;
  }
}

// The first step in sight stays where it is, however the page above it grows or shrinks.
function keepingPlace(change) {
  const anchor = highlighted().find(inSight) ?? all(".turn").find((turn) => turn.getBoundingClientRect().top > 0 && inSight(turn));
  const top = anchor?.getBoundingClientRect().top;
  change();
  if (anchor && scrollY) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest(".reading-tools button, a[href*='step-']");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey || control.matches("[hx-get]")) return;
  if (control.matches("a")) {
    const here = control.pathname === location.pathname && !event.defaultPrevented;
    const step = here && document.getElementById(control.hash.slice(1))?.closest("[data-step]");
    if (!step) return;
    event.preventDefault();
    highlight(step);
  } else if (control.dataset.jump) {
    jump(Number(control.dataset.jump));
  } else if ("correctLinked" in control.dataset) {
    pencil().click();
  } else if ("checkLinked" in control.dataset) {
    toCheck().click();
  } else if ("unfold" in control.dataset) {
    const open = control.ariaPressed !== "true";
    control.ariaPressed = open;
    keepingPlace(() => all(".call > details").forEach((fold) => (fold.open = open)));
  } else {
    kept.source = !kept.source;
    store();
    keepingPlace(showState);
  }
});

// What is typed while a step's form is on its way belongs in its note, and must not press the page's keys.
let typedAhead = null;
const isPencil = ({ detail }) => detail.elt.matches(".turn .aside, [data-pencil]");
document.addEventListener("htmx:beforeRequest", (event) => isPencil(event) && (typedAhead = ""));
addEventListener("keydown", (event) => {
  if (typedAhead === null || event.ctrlKey || event.metaKey) return;
  if (event.key === "Backspace") typedAhead = typedAhead.slice(0, -1);
  else if ([...event.key].length === 1) typedAhead += event.key;
  else return;
  event.preventDefault();
  event.stopPropagation();
}, true);
document.addEventListener("htmx:afterRequest", (event) => {
  if (!isPencil(event)) return;
  const [note, typed] = [event.detail.target.querySelector("[name=note]"), typedAhead];
  typedAhead = null;
  if (!note?.autofocus) return;
  htmx.process(note.form);
  note.focus({ preventScroll: true });
  note.form.scrollIntoView({ block: "nearest" });
  if (!typed) return;
  note.value += typed;
  note.dispatchEvent(new Event("input", { bubbles: true }));
});

document.addEventListener("htmx:afterSwap", showState);
document.addEventListener("thrice:arrive", () => {
  showState();
  // On a page that shows several runs, a highlight is no reason to scroll.
  const step = highlighted().find(({ id }) => id.startsWith("step-"));
  if (!step || !/^(#step-|$)/.test(location.hash)) return;
  // Or the browser would go on to scroll to the part that the fragment names, and cut the call's name off.
  history.replaceState(null, "", `#${step.id}`);
  step.scrollIntoView();
});
