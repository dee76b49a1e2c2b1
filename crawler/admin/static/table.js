// Tables, and the filter, order and paging of a long one.

import { get, getPatiently } from "./api.js";
import { h } from "./dom.js";
import { language, number, t } from "./i18n.js";
import { empty, form, input, link, urlLink } from "./parts.js";
import { go, here, route } from "./route.js";

const PAGE_ROWS = 50;
const BLOCK_ROWS = 250;
/** The store answers for these at once. Any other table is made from all of the crawl's pages. */
const QUICK_TABLES = ["pages", "emails", "keywords", "words", "urls", "hosts", "broken", "link_warnings"];

export const offset = () => Number(route().values.offset) || 0;

/**
 * A column has a `label` and a `cell(row)`. `look` is its class: `num` or `wide`, and for a phone `minor` to hide it
 * or `below` to give it a line of its own. `sort` is the API's name for its order.
 */
export function table(columns, rows, key = () => null) {
  const cells = (row) => columns.map((column) => h("td", { class: column.look }, column.cell(row) ?? ""));
  const body = h("tbody", rows.map((row) => h("tr", { "data-key": key(row) }, cells(row))));
  // A table of unknown width may scroll, which the keyboard must be able to do.
  const tabindex = columns.some(({ look }) => look?.includes("any")) ? 0 : null;
  return h("div.scroll", { tabindex }, h("table", h("thead", h("tr", columns.map(head))), body));
}

function head({ label, look, sort }) {
  if (!sort) return h("th", { class: look, scope: "col" }, label || h("span.unseen", t("Actions")));
  const { values } = route();
  const order = values.sort === sort && (values.descending ? "descending" : "ascending");
  const descending = order ? order === "ascending" : look?.includes("num");
  const address = here({ sort, descending: descending ? "true" : null, offset: null });
  return h("th", { class: look, scope: "col", "aria-sort": order }, link(address, label));
}

export async function loadRows(name, tableName) {
  const { q, sort, descending, reason } = route().values;
  const asked = { name, table: tableName, containing: q, sort, descending, reason };
  if (QUICK_TABLES.includes(tableName)) return get("rows", { ...asked, limit: PAGE_ROWS, offset: offset() });
  // The admin keeps the answer, so that the next screenful comes at once.
  const [start, within] = [offset() - (offset() % BLOCK_ROWS), offset() % BLOCK_ROWS];
  const block = await getPatiently("rows", { ...asked, limit: BLOCK_ROWS, offset: start });
  return { ...block, rows: block.rows.slice(within, within + PAGE_ROWS), more: block.more || block.rows.length > within + PAGE_ROWS };
}

/** A cell of a table whose columns only the server knows. */
export function anyCell(value) {
  if (Array.isArray(value)) return value.map((each) => h("div", anyCell(each)));
  if (typeof value === "number" || value == null) return value?.toLocaleString(language(), { maximumFractionDigits: 20 });
  if (/^https?:\/\/\S+$/.test(value) && typeof value === "string") return urlLink("why", value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return h("span.clip", { title: text.slice(0, 1000) }, text);
}

/** The same filter and order, as a download asks for them. */
export function chosenRows() {
  const { q, sort, descending, reason } = route().values;
  return { containing: q, where: reason && `reason="${reason}"`, sort: sort && (descending ? `${sort}:desc` : sort) };
}

export function searchBox(label, name = "q") {
  const value = route().values[name] ?? "";
  const box = input(name, { type: "search", value, placeholder: label, "aria-label": label, "data-search": true });
  function ask(element) {
    // The address then brings no new value, which would replace what has been typed meanwhile.
    element.defaultValue = element.value;
    go(here({ [name]: element.value, offset: null }));
  }
  box.oninput = ({ target }) => target.value || ask(target);
  return form(".search", (_, element) => ask(element.elements[name]), box, h("button", t("Search")));
}

export function pager({ rows, more, total }, size = PAGE_ROWS) {
  const step = (label, to, enabled) =>
    h("a.button", { href: here(enabled ? { offset: to || null } : {}), "aria-disabled": !enabled && "true" }, label);
  const range = { from: number(offset() + 1), to: number(offset() + rows.length), total: number(total ?? 0) };
  return h(
    "nav.pager",
    { "aria-label": t("Paging") },
    h("span.muted", rows.length > 0 && (total == null ? t("{from}–{to}", range) : t("{from}–{to} of {total}", range))),
    (more || offset() > 0) && [
      step(t("Previous"), Math.max(0, offset() - size), offset() > 0),
      step(t("Next"), offset() + size, more),
    ],
  );
}

/** `whenEmpty` is shown when the table has no rows at all. */
export function pagedTable(columns, listing, whenEmpty, key) {
  if (listing.rows.length) return [table(columns, listing.rows, key), pager(listing)];
  const { q, reason } = route().values;
  if (!q && !reason && !offset()) return whenEmpty;
  const all = h("a.button", { href: here({ q: null, reason: null, offset: null }) }, t("Clear"));
  return empty(t("Nothing matches"), t("Try fewer or shorter words."), all);
}
