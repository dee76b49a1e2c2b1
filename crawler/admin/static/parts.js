// The pieces that the views are made of.

import { h } from "./dom.js";
import { phrase, t } from "./i18n.js";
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
  h("section.panel", (title || aside) && h("header", h("h2", title), h("div.actions", aside)), body);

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

export const outsideLink = (url) =>
  /^https?:\/\//.test(url) ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, url, " ↗") : url;

/** The text with each of the words in it marked. */
export function marked(text, words) {
  const escaped = words.filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return text;
  return text.split(new RegExp(`(${escaped.join("|")})`, "i")).map((part, at) => (at % 2 ? h("mark", part) : part));
}

export function toast(message, isError = false) {
  const element = h(isError ? "div.toast.bad" : "div.toast", message);
  document.getElementById("toasts").append(element);
  setTimeout(() => element.remove(), isError ? ERROR_TOAST_MS : TOAST_MS);
}

const busy = new WeakSet();

/** Do the work once, however often its control is pressed meanwhile. Say what it returns, or why it failed. */
async function attempt(control, work) {
  if (busy.has(control)) return;
  busy.add(control);
  document.body.classList.add("busy");
  try {
    const message = await work();
    if (message) toast(message);
  } catch (error) {
    toast(phrase(error.message), true);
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

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export const select = (name, choices, chosen, more = {}) =>
  h("select", { name, ...more }, choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));

export const check = (name, label) => h("label.check", h("input", { type: "checkbox", name }), label);

export function confirmed(question, consequence, verb) {
  const choices = [h("button", { autofocus: true }, t("Keep it")), h("button.danger", { value: "yes" }, verb)];
  const dialog = h("dialog", h("h2", question), h("p", consequence), h("form.actions", { method: "dialog" }, choices));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export const menu = (label, ...items) => h("details.menu", h("summary.button", label), h("div", items));

for (const type of ["click", "keydown"]) {
  document.addEventListener(type, (event) => {
    if (type === "keydown" && event.key !== "Escape") return;
    for (const each of document.querySelectorAll("details.menu[open]")) {
      if (type === "keydown" || !each.firstChild.contains(event.target)) each.open = false;
    }
  });
}
