// The form for a new crawl. With `extend` in the address it adds to a crawl, and an empty field changes nothing.

import { post } from "../api.js";
import { declared } from "../declared.js";
import { h } from "../dom.js";
import { number, phrase, t, worded } from "../i18n.js";
import { live } from "../live.js";
import { check, field, form, heading, input, panel, select, toast } from "../parts.js";
import { go, route, to } from "../route.js";

const MAX_FILE_MIB = 32;
const NAMED_BAD_SEEDS = 3;
const MAIN_OPTIONS = ["keyword", "scope", "max_pages", "max_pages_per_host", "depth", "rate", "focus", "sitemaps", "media"];

function base64Of(file) {
  if (file.size > MAX_FILE_MIB * 2 ** 20) throw new Error(t("A file may take {n} MiB. Split it.", { n: MAX_FILE_MIB }));
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

const isTaken = (name) => live.now.crawls.some((crawl) => crawl.name === name);

/** Named after the file or the first site, and unlike any crawl that there is. */
function freshName(seeds, file) {
  const source = file.name.replace(/\.\w+$/, "") || seeds.trim().replace(/^\w+:\/\/([^/\s]*@)?/, "");
  const stem = source.match(/[\p{L}\p{N}][\p{L}\p{N}_.-]{0,50}/u)?.[0].replace(/^www\./, "") || "crawl";
  let name = stem;
  for (let count = 2; isTaken(name); count++) name = `${stem}-${count}`;
  return name;
}

const controlOf = ({ kind, repeats }) => (!kind.metavar ? "switch" : kind.choices.length ? "choice" : repeats ? "lines" : "line");

const optionNamed = (name) => declared.options.find((option) => option.name === name);

function optionsOf(values) {
  const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
  const read = ([key, text]) => [key, { lines: lines(text), switch: true }[controlOf(optionNamed(key))] ?? text.trim()];
  return Object.fromEntries(Object.entries(values).filter(([, text]) => text.trim()).map(read));
}

async function submit({ name: typedName = "", seeds, file, seed_column, ...options }) {
  if (isTaken(typedName.trim())) throw new Error(t("There is a crawl of this name already. Choose another name."));
  const name = route().values.extend ?? (typedName.trim() || freshName(seeds, file));
  const request = { name, seeds, seed_column: seed_column.trim() || null, options: optionsOf(options) };
  const started = await post("crawls/start", { ...request, file: file.size ? await base64Of(file) : "" });
  if (started.bad_count) {
    const example = (bad) => t("line {line}, “{text}”: {problem}", { ...bad, problem: phrase(bad.problem) });
    const lines = started.bad.slice(0, NAMED_BAD_SEEDS).map(example);
    toast([t("Lines left out: {n}", { n: number(started.bad_count) }), ...lines].join("\n"), true);
  }
  go(to("overview", { crawl: name }));
}

const area = (name, rows, placeholder) => h("textarea", { name, rows, placeholder, spellcheck: "false" });

function optionField(option) {
  const [{ name, label, help, kind, default: usual }, control] = [option, controlOf(option)];
  if (control === "switch") return check(name, worded(label));
  const labels = kind.choices.map(([value, wording]) => [value, worded(wording)]);
  const usually = usual && t("Default: {choice}", { choice: new Map(labels).get(usual) ?? usual });
  const placeholder = route().values.extend ? t("as it is") : usually;
  if (control === "choice") return field(worded(label), select(name, [["", placeholder], ...labels]), worded(help));
  if (control === "line") return field(worded(label), input(name, { placeholder }), worded(help));
  return field(worded(label), area(name, 2, t("One a line")), worded(help));
}

function render() {
  const { extend } = route().values;
  const fields = (...names) => names.map(optionNamed).map(optionField);
  const others = declared.options.filter(({ name, commands }) => commands.includes("crawl") && !MAIN_OPTIONS.includes(name));
  const seeds = h(
    "div.body.stack",
    field(t("Addresses"), area("seeds", 7, "https://example.org\nexample.com/docs/"), t("One a line. The crawl starts from these.")),
    h(
      "div.fields",
      field(t("Or a file"), input("file", { type: "file" }), t("Text, CSV or Excel, up to {n} MiB.", { n: MAX_FILE_MIB })),
      field(t("Its column of addresses"), input("seed_column", { placeholder: t("automatic") })),
    ),
    fields("keyword"),
  );
  const limits = h(
    "div.body.stack",
    !extend && field(t("Name"), input("name", { maxlength: 64, placeholder: t("after the first site") })),
    fields("scope"),
    h("div.fields", fields("max_pages", "max_pages_per_host", "depth", "rate")),
    fields("focus"),
    h("div.checks", fields("sitemaps", "media")),
  );
  const more = h(
    "div.body.stack",
    h("div.fields", others.filter((option) => controlOf(option) !== "switch").map(optionField)),
    h("div.checks", others.filter((option) => controlOf(option) === "switch").map(optionField)),
  );
  return [
    heading(extend ? t("Add to “{name}”", { name: extend }) : t("New crawl"), t("Every crawl obeys robots.txt and keeps to its rate.")),
    form(
      ".stack.narrow",
      submit,
      h("div.columns.two", panel(t("What to crawl"), null, seeds), panel(t("How far and how fast"), null, limits)),
      h("details.panel", h("summary", t("More options")), more),
      h("div.actions", h("button.primary", extend ? t("Apply") : t("Start crawl")), h("a.button", { href: to("crawls") }, t("Back"))),
    ),
  ];
}

export const start = { render };
