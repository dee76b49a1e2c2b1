// The form for a new crawl. With `extend` in the address it adds to a crawl, and an empty field changes nothing.

import { post } from "../api.js";
import { h } from "../dom.js";
import { number, phrase, t } from "../i18n.js";
import { live } from "../live.js";
import { check, field, form, heading, input, panel, select, toast } from "../parts.js";
import { go, route, to } from "../route.js";

const MAX_FILE_MIB = 32;
const NAMED_BAD_SEEDS = 3;
const LISTS = ["keyword", "include", "exclude", "allow_network"];
const SWITCHES = ["sitemaps", "media"];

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

function optionsOf(values) {
  const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
  const read = ([key, text]) => [key, LISTS.includes(key) ? lines(text) : SWITCHES.includes(key) || text.trim()];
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

function render() {
  const { extend } = route().values;
  const area = (name, rows, placeholder) => h("textarea", { name, rows, placeholder, spellcheck: "false" });
  const amount = (name, label, usual, hint) => field(label, input(name, { placeholder: extend ? t("as it is") : usual }), hint);
  const choice = (name, label, usual, others, hint) =>
    field(label, select(name, [["", extend ? t("as it is") : t("Default: {choice}", { choice: usual })], ...others]), hint);
  const scopes = [
    ["host", t("The same site")],
    ["prefix", t("Only the seed's folder")],
    ["domain", t("The site and its subdomains")],
    ["any", t("Any site")],
  ];
  const focuses = [["contacts", t("Contact pages")], ["keywords", t("Pages about the keywords")]];
  const seeds = h(
    "div.body.stack",
    field(t("Addresses"), area("seeds", 7, "https://example.org\nexample.com/docs/"), t("One a line. The crawl starts from these.")),
    h(
      "div.fields",
      field(t("Or a file"), input("file", { type: "file" }), t("Text, CSV or Excel, up to {n} MiB.", { n: MAX_FILE_MIB })),
      field(t("Its column of addresses"), input("seed_column", { placeholder: t("automatic") })),
    ),
    field(t("Keywords"), area("keyword", 3), t("One a line. Each is counted on every page, and shown in context.")),
  );
  const limits = h(
    "div.body.stack",
    !extend && field(t("Name"), input("name", { maxlength: 64, placeholder: t("after the first site") })),
    choice("scope", t("Scope"), scopes[0][1], scopes),
    h(
      "div.fields",
      amount("max_pages", t("Most pages"), t("no limit")),
      amount("max_pages_per_host", t("Most pages a host"), t("no limit")),
      amount("depth", t("Depth"), t("no limit"), t("Links away from a seed.")),
      amount("rate", t("Requests a second"), "2", t("To each host. Be gentle.")),
    ),
    choice("focus", t("Fetch first"), t("The nearest pages"), focuses),
    h("div.checks", check("sitemaps", t("Read sitemaps")), check("media", t("Fetch media and documents"))),
  );
  const more = h(
    "div.body.fields",
    field(t("Only URLs that contain"), area("include", 2, "/docs/"), t("One pattern a line.")),
    field(t("Skip URLs that contain"), area("exclude", 2, "/login"), t("One pattern a line.")),
    field(t("Private networks to allow"), area("allow_network", 2, "10.0.0.0/8"), t("Private addresses are refused unless listed.")),
  );
  return [
    heading(extend ? t("Add to “{name}”", { name: extend }) : t("New crawl"), t("Every crawl obeys robots.txt and keeps to its rate.")),
    form(
      ".stack.narrow",
      submit,
      h("div.columns.two", panel(t("What to crawl"), null, seeds), panel(t("How far and how fast"), null, limits)),
      h("details.panel", h("summary", t("Patterns and private networks")), more),
      h("div.actions", h("button.primary", extend ? t("Apply") : t("Start crawl")), h("a.button", { href: to("crawls") }, t("Back"))),
    ),
  ];
}

export const start = { render };
