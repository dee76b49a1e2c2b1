// The pieces that the views are made of.

import { h } from "./dom.js";
import { language, phrase, t, withLabels } from "./i18n.js";
import { reload, to } from "./route.js";

const TOAST_MS = 4000;
const ERROR_TOAST_MS = 12000;
const TONES = {
  good: ["running", "fetched", "ready", "alive", "new"],
  bad: ["failed", "dead", "benched", "gone"],
  warn: ["paused", "stopped", "failing", "changed", "queued", "empty: its hosts wait"],
};

export const heading = (title, note, ...actions) =>
  h("header.heading", h("div", h("h1", title), note && h("p.muted", note)), h("div.actions", actions));

export const panel = (title, aside, ...body) =>
  h("section.panel", { "data-key": title }, (title || aside) && h("header", title && h("h2", title), h("div.actions", aside)), body);

export const empty = (title, advice, ...actions) => h("div.empty", h("strong", title), h("p", advice), actions);

export const notice = (tone, ...content) => h(`div.notice.${tone}`, { role: "alert" }, content);

export const link = (address, ...content) => h("a", { href: address }, content);

export const newCrawlButton = () => h("a.button.primary", { href: to("start") }, t("New crawl"));

export function badge(state) {
  const tone = Object.keys(TONES).find((each) => TONES[each].includes(state)) ?? "plain";
  return h(`span.badge.${tone}`, phrase(state));
}

/** A URL as people read it. */
export function readable(url) {
  const short = url.replace(/^https?:\/\//, "");
  try {
    return decodeURI(short);
  } catch {
    return short;
  }
}

export const urlLink = (view, url, text) => h("a.clip", { href: to(view, { url }), title: url }, text || readable(url));

export const outsideLink = (url, text = url) =>
  /^https?:\/\//.test(url) ? h("a.outside", { href: url, target: "_blank", rel: "noreferrer" }, text, " ↗") : text;

const LETTER = "[\\p{sc=Latin}\\p{sc=Greek}\\p{sc=Cyrillic}\\d]";

/** The text with the word marked, but not where it is part of a longer one. */
export function marked(text, word) {
  const escaped = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/\s+/g, "\\s+");
  const edge = `(?:(?<!${LETTER})|(?!${LETTER}))`;
  return text.split(new RegExp(`${edge}(${escaped})${edge}`, "iu")).map((part, at) => (at % 2 ? h("mark", part) : part));
}

/** Text that the server has matched. */
export const pieces = (found) => found.map(({ text, matched }) => (matched ? h("mark", text) : text));

export function toast(message, isError = false) {
  const element = h(isError ? "div.toast.bad" : "div.toast", message);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), isError ? ERROR_TOAST_MS : TOAST_MS);
}

/** What is wrong with a value, without the flag and the value that the server names. */
export function causeOf({ message, isWorded }) {
  if (isWorded) return message;
  const cause = message.match(/^--[a-z-]+ cannot be (?:that|[\d.e+-]+|'.*?'|".*?"): (.+)$/s)?.[1] ?? message;
  const said = withLabels(phrase(cause));
  // The words of a library, such as the parser of a rule, have no translation.
  return language() === "en" || phrase(cause) !== cause ? said : t("This value cannot be used ({cause})", { cause: said });
}

/** The last mistake in a form, which stays beside its field until that is changed. */
let mistake = {};
addEventListener("hashchange", () => (mistake = {}));

function pointOut(error, form) {
  const control = form.elements?.namedItem(error.field);
  const label = control?.labels[0]?.firstChild.textContent ?? control?.ariaLabel;
  if (!label) return toast(withLabels(phrase(error.message)), true);
  const text = t("“{field}”: {cause}", { field: label, cause: causeOf(error) });
  for (let around = control; (around = around.parentElement.closest("details")); ) around.open = true;
  control.focus();
  if (control.labels.length) mistake = { field: `${label} ${control.name}`, text };
  else toast(text, true);
  control.addEventListener("input", () => (mistake = {}), { once: true });
}

const busy = new WeakSet();

/** Do the work once, however often its control is pressed meanwhile. Say what it returns, or why it failed. */
async function attempt(control, work) {
  if (busy.has(control)) return;
  busy.add(control);
  mistake = {};
  document.body.classList.add("busy");
  try {
    const message = await work();
    if (message) toast(message);
  } catch (error) {
    pointOut(error, control);
  }
  busy.delete(control);
  document.body.classList.remove("busy");
  reload();
}

export const button = (label, work, look = "") =>
  h(`button${look}`, { type: "button", onclick: (event) => attempt(event.currentTarget, work) }, label);

/** `work` gets the values of the fields by name, and the form. */
export function form(look, work, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    const element = event.currentTarget;
    attempt(element, () => work(Object.fromEntries(new FormData(element)), element));
  };
  return h(`form${look}`, { onsubmit }, content);
}

export const input = (name, more = {}) => h("input", { name, autocomplete: "off", spellcheck: "false", ...more });

export const area = (name, rows, more = {}, text = "") => h("textarea", { name, rows, spellcheck: "false", ...more }, text);

export function field(label, control, hint) {
  const wrong = mistake.field === `${label} ${control.name}` && mistake.text;
  if (wrong) control.ariaInvalid = "true";
  return h("label.field", h("span", label), control, wrong && h("strong.mistake", { role: "alert" }, wrong), hint && h("small", hint));
}

export const select = (name, choices, chosen, more = {}) =>
  h("select", { name, ...more }, choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

export const check = (name, label, checked, title) => h("label.check", { title }, h("input", { type: "checkbox", name, checked }), label);

export function confirmed(question, consequence, verb) {
  const choices = [h("button", { autofocus: true }, t("Keep it")), h("button.danger", { value: "yes" }, verb)];
  const dialog = h("dialog", { "aria-label": question }, h("h2", question), h("p", consequence), h("form.actions", { method: "dialog" }, choices));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export function menu(label, ...items) {
  const list = h("div", items);
  // An item that has the focus must not turn into another when the menu changes.
  for (const item of list.children) item.dataset.key = item.textContent;
  return h("details.menu", h("summary.button", label), list);
}

/** The focus goes back to the menu's button, before the chosen item acts. */
function closeMenu(open) {
  if (open.contains(document.activeElement)) open.firstChild.focus();
  open.open = false;
}

const openMenus = () => [...document.querySelectorAll("details.menu[open]")];

addEventListener("click", ({ target }) => openMenus().filter((each) => !each.firstChild.contains(target)).forEach(closeMenu), true);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") openMenus().forEach(closeMenu);
  const [step, within] = [{ ArrowDown: 1, ArrowUp: -1 }[event.key], event.target.closest?.("details.menu")];
  if (!step || !within) return;
  event.preventDefault();
  within.open = true;
  const items = [...within.querySelectorAll("summary, a, button")];
  items.at((items.indexOf(event.target) + step) % items.length).focus();
});
