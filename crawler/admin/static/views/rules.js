// Trying rules on a stored page as they are typed. Its markup is only ever shown as text.

import { get, post } from "../api.js";
import { optionNamed } from "../declared.js";
import { h } from "../dom.js";
import { number, phrase, t, withLabels, worded } from "../i18n.js";
import { area, causeOf, empty, field, form, heading, input, notice, panel } from "../parts.js";
import { redraw, route } from "../route.js";
import { anyCell, table } from "../table.js";
import { helpOf, linesOf } from "./option-fields.js";

const PAUSE_MS = 200;
const SHOWN_ROWS = 100;
const REPLACED = ["item", "field"];

const rulesOf = ({ item, field }) => ({ ...(item.trim() && { item: item.trim() }), field: linesOf(field) });

/** The data is the form's first values, and the latest trial. Loading again would lose that trial, so it is kept. */
let draft = {};

async function load({ name }) {
  const key = `${name} ${route().values.url}`;
  const isInUse = () => draft.key === key && draft.typed;
  if (isInUse()) return draft;
  const [options, first] = await Promise.all([get("options", { name }), get("rows", { name, table: "pages", limit: 1 })]);
  const given = { url: route().values.url ?? first.rows[0]?.url ?? "", item: options.item ?? "", field: options.field?.join("\n") ?? "" };
  const fresh = { key, given };
  await tryRules(fresh, name, given);
  if (!isInUse()) draft = fresh;
  return draft;
}

async function tryRules(state, name, values) {
  const [url, options, turn] = [values.url.trim(), rulesOf(values), (state.turn = Symbol())];
  const found = { url, source: null, trial: null, error: null };
  try {
    found.source = url && (url === state.url && state.source ? state.source : await get("page/source", { name, url }));
    if (url && (options.item || options.field.length)) {
      found.trial = await post("rules/try", { name, url, options, reset: REPLACED, stored_only: true });
    }
  } catch (error) {
    found.error = error;
  }
  // Answers may come in another order than they were asked for.
  if (turn === state.turn) Object.assign(state, found);
}

function outcome({ trial, error }) {
  if (error) {
    const label = optionNamed(error.field)?.label;
    return h("div.body", notice("bad", label ? t("“{field}”: {cause}", { field: worded(label), cause: causeOf(error) }) : phrase(error.message)));
  }
  if (!trial) return empty(t("Type a rule"), t("Its rows appear here. Nothing is fetched, and nothing is kept."));
  const names = [...new Set(trial.rows.flatMap(Object.keys))];
  const columns = names.map((name) => ({ label: name, look: "any", cell: (row) => anyCell(row[name]) }));
  return [
    trial.problems.length > 0 && h("div.body.notices", trial.problems.map((problem) => notice("warn", withLabels(phrase(problem))))),
    trial.rows.length > 0 && table(columns, trial.rows.slice(0, SHOWN_ROWS)),
  ];
}

function render(state, { name }) {
  const { given, typed, trial, source } = state;
  function oninput({ target }) {
    state.typed = Object.fromEntries(new FormData(target.form));
    clearTimeout(state.timer);
    state.timer = setTimeout(() => tryRules(state, name, state.typed).then(redraw), PAUSE_MS);
  }
  async function keep(values) {
    await post("crawls/start", { name, options: rulesOf(values), reset: REPLACED });
    return t("The crawl now has these rules, and reads its stored pages again.");
  }
  const values = typed ?? given;
  const described = (option, control) => field(worded(optionNamed(option).label), control, helpOf(optionNamed(option)));
  const editor = form(
    ".body.stack.code",
    keep,
    field(t("Page"), input("url", { value: values.url, oninput }), t("The address of a page that this crawl has stored.")),
    described("item", input("item", { value: values.item, placeholder: "css:.product", oninput })),
    described("field", area("field", 5, { placeholder: "name=css:h2\nprice:number=css:.price", oninput }, values.field)),
    h("div.actions", h("button.primary", { type: "button", disabled: !trial, onclick: ({ target }) => target.form.requestSubmit() }, t("Use in this crawl"))),
  );
  const count = trial && { n: number(Math.min(SHOWN_ROWS, trial.rows.length)), total: number(trial.rows.length) };
  return [
    heading(t("Try a rule"), t("See what rules make of a stored page, before the whole crawl gets them.")),
    h(
      "div.columns.two.top",
      panel(t("Rules"), null, editor),
      panel(t("Rows"), count && h("span.muted", { role: "status" }, trial.rows.length > SHOWN_ROWS ? t("the first {n} of {total}", count) : count.total), outcome(state)),
    ),
    source && panel(t("The page's source"), !source.is_whole && h("span.muted", t("its start")), h("pre.source", { tabindex: 0 }, source.text)),
  ];
}

export const rules = { needsCrawl: true, subject: () => route().values.url, load, render };
