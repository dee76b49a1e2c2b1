// The page's words and numbers in the reader's language. English text is its own key.

import { PHRASES, WORDS } from "./chinese.js";
import { declared, optionNamed, reasonOf } from "./declared.js";

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");

export function t(text, values = {}) {
  const template = language() !== "en" && Object.hasOwn(WORDS, text) ? WORDS[text] : text;
  return template.replace(/\{(\w+)\}/g, (hole, name) => values[name] ?? hole);
}

/** One of the server's pairs of English and Chinese. */
export const worded = ([english, chinese]) => (language() === "en" ? english : chinese);

/** A state, reason or warning from the server, which speaks English. One that is not known stays as it is. */
export function phrase(text) {
  if (!text || language() === "en") return text;
  if (Object.hasOwn(WORDS, text)) return WORDS[text];
  if (Object.hasOwn(declared.reasons, text)) return worded(declared.reasons[text].text);
  const advised = Object.values(declared.reasons).find(({ advice }) => advice[0] === text);
  if (advised) return worded(advised.advice);
  const match = PHRASES.find(([pattern]) => pattern.test(text));
  if (!match) return text;
  const parts = text.match(match[0]);
  // `$1` is kept as it is, and `%1` is a phrase itself.
  return match[1].replace(/([$%])(\d)/g, (_, kind, at) => (kind === "%" ? phrase(parts[at]) : parts[at]) ?? "");
}

/** The server's words name options by their flags, and this page by their labels. */
export const withLabels = (text) =>
  text.replace(/(?<![\w/=-])--([a-z][a-z-]*)/g, (flag, name) => {
    const option = optionNamed(name.replaceAll("-", "_"));
    return option ? `“${worded(option.label)}”` : flag;
  });

export const adviceFor = (reason) => (reasonOf(reason) ? withLabels(worded(reasonOf(reason).advice)) : "");

export const number = (value) => value.toLocaleString(language());

export const rate = (value) => value.toLocaleString(language(), { maximumFractionDigits: value < 20 ? 1 : 0 });

export const percent = (share) => share.toLocaleString(language(), { style: "percent", maximumFractionDigits: 1 });

export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString(language(), { hourCycle: "h23" });

export const month = (iso) =>
  new Date(`${iso}-01T00:00Z`).toLocaleDateString(language(), { year: "numeric", month: "short", timeZone: "UTC" });

export const date = (seconds) =>
  new Date(seconds * 1000).toLocaleString(language(), { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  const [m, hours, d] = [60, 3600, 86400].map((unit) => Math.floor(s / unit));
  if (seconds > 0 && seconds < 9.5) return t("{s} s", { s: rate(seconds) });
  if (!m) return t("{s} s", { s });
  if (!hours) return t("{m} min {s} s", { m, s: s % 60 });
  return d < 2 ? t("{h} h {m} min", { h: hours, m: m % 60 }) : t("{d} d {h} h", { d, h: hours % 24 });
}
