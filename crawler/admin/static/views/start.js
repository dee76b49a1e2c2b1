// Starting a crawl: first the job, then its few options. With `extend` in the address, the form changes a crawl.

import { get, post } from "../api.js";
import { declared, optionNamed } from "../declared.js";
import { h } from "../dom.js";
import { number, phrase, t } from "../i18n.js";
import { live } from "../live.js";
import { area, field, form, heading, input, panel, toast } from "../parts.js";
import { go, route, to } from "../route.js";
import { changesIn, controlOf, optionField } from "./option-fields.js";

const MAX_FILE_MIB = 32;
const NAMED_BAD_SEEDS = 3;

/** A job shows the options in `asks`, and starts with those in `preset`. */
const jobs = () => ({
  contacts: {
    title: t("Contacts from a list"),
    about: t("A list of sites becomes a sheet with each one's address and phone."),
    asks: ["max_pages_per_host", "documents"],
    preset: { focus: "contacts", until_address: true, max_pages_per_host: "10" },
  },
  records: {
    title: t("Records from a site"),
    about: t("Products, prices or listings become the rows of a table."),
    asks: ["item", "field", "include", "max_pages"],
  },
  articles: {
    title: t("Articles and keywords"),
    about: t("Each article's text, date and author, and how often your keywords come up."),
    asks: ["keyword", "max_pages", "sitemaps"],
    preset: { text: "main" },
  },
  check: {
    title: t("A link check"),
    about: t("Broken links, images and fragments, each with the page that holds it."),
    asks: ["check_links", "exclude"],
    preset: { check_links: "all", retries: "2" },
  },
  watch: {
    title: t("A watch"),
    about: t("A site is crawled again and again, and you see what has changed."),
    asks: ["include", "max_pages", "webhook"],
    repeats: true,
  },
  pages: {
    title: t("A plain crawl"),
    about: t("A site's pages, with their text, links, addresses and words."),
    asks: ["keyword", "scope", "max_pages", "depth", "rate"],
  },
});

const wrong = (name, message) => Object.assign(new Error(message), { field: name, isWorded: true });

function base64Of(file) {
  if (file.size > MAX_FILE_MIB * 2 ** 20) throw wrong("file", t("A file may take {n} MiB. Split it.", { n: MAX_FILE_MIB }));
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

async function submit({ name: typedName = "", seeds, file, seed_column, every }, element, before) {
  if (isTaken(typedName.trim())) throw wrong("name", t("There is a crawl of this name already. Choose another name."));
  const name = route().values.extend ?? (typedName.trim() || freshName(seeds, file));
  const request = { name, seeds, seed_column: seed_column.trim() || null, every, ...changesIn(element, before) };
  const started = await post("crawls/start", { ...request, file: file.size ? await base64Of(file) : "" });
  for (const each of started.notices) toast(each, true);
  if (started.bad_count) {
    const example = (bad) => t("line {line}, “{text}”: {problem}", { ...bad, problem: phrase(bad.problem) });
    const lines = started.bad.slice(0, NAMED_BAD_SEEDS).map(example);
    toast([t("Lines left out: {n}", { n: number(started.bad_count) }), ...lines].join("\n"), true);
  }
  go(to("overview", { crawl: name }));
}

function chooser() {
  const card = ([job, { title, about }]) => h("a.panel.job", { href: to("start", { job }) }, h("strong", title), h("span.muted", about));
  return [heading(t("New crawl"), t("What is the job?")), h("div.jobs.narrow", Object.entries(jobs()).map(card))];
}

/** `before` is the crawl's options, or those of the settings. Only what differs from it is sent. */
function render(before) {
  const { extend, job: chosen } = route().values;
  if (!extend && !Object.hasOwn(jobs(), chosen)) return chooser();
  const job = jobs()[extend ? "pages" : chosen];
  const isOffered = (name) => optionNamed(name)?.commands.includes("crawl");
  const asked = [...new Set([...job.asks, ...(extend ? Object.keys(before).filter(isOffered) : [])])];
  const fields = (names, look) => {
    const [given, isSwitch] = [{ ...job.preset, ...before }, (name) => controlOf(optionNamed(name)) === "switch"];
    const made = (wanted) => names.filter((name) => isSwitch(name) === wanted).map((name) => optionField(name, given));
    return [h(`div${look}`, made(false)), h("div.checks", made(true))];
  };
  const others = declared.options.map(({ name }) => name).filter((name) => isOffered(name) && !asked.includes(name));
  const seeds = h(
    "div.body.stack",
    field(t("Addresses"), area("seeds", 5, { placeholder: "https://example.org\nexample.com/docs/" }), t("One a line. The crawl starts from these.")),
    h(
      "div.fields",
      field(t("Or a file"), input("file", { type: "file" }), t("Text, CSV or Excel, up to {n} MiB.", { n: MAX_FILE_MIB })),
      field(t("Its column of addresses"), input("seed_column", { placeholder: t("automatic") })),
    ),
    !extend && field(t("Name"), input("name", { maxlength: 64, placeholder: t("after the first site") })),
  );
  const every = job.repeats && field(t("How often"), input("every", { value: "1d", required: true }), t("Such as 30m, 6h or 7d. It repeats while the admin or the service runs."));
  return [
    heading(extend ? t("Add to “{name}”", { name: extend }) : job.title, extend ? t("These are its options now. An empty field means the default.") : job.about),
    form(
      ".stack.narrow",
      (values, element) => submit(values, element, before),
      h("div.columns.two.top", panel(t("What to crawl"), null, seeds), panel(t("Options"), null, h("div.body.stack", every, fields(asked, ".stack")))),
      h("details.panel", h("summary", t("More options")), h("div.body.stack", fields(others, ".fields"))),
      h(
        "div.actions",
        h("button.primary", extend ? t("Apply") : t("Start crawl")),
        h("a.button", { href: to(extend ? "overview" : "start") }, t("Back")),
      ),
    ),
  ];
}

const load = () => (route().values.extend ? get("options", { name: route().values.extend }) : get("options/defaults"));

export const start = { subject: () => [route().values.extend, route().values.job], load, render };
