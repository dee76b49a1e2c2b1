// Tables, and the filter, order and paging of a long one.

import { get } from "./api.js";
import { h } from "./dom.js";
import { number, t } from "./i18n.js";
import { empty, form, input, link } from "./parts.js";
import { go, here, route } from "./route.js";

const PAGE_ROWS = 50;

export const offset = () => Number(route().values.offset) || 0;

/**
 * A column has a `label` and a `cell(row)`. `look` is its class: `num` or `wide`, and for a phone `minor` to hide it
 * or `below` to give it a line of its own. `sort` is the API's name for its order.
 */
export function table(columns, rows, key = () => null) {
  const cells = (row) => columns.map((column) => h("td", { class: column.look }, column.cell(row) ?? ""));
  const body = h("tbody", rows.map((row) => h("tr", { "data-key": key(row) }, cells(row))));
  return h("div.scroll", h("table", h("thead", h("tr", columns.map(head))), body));
}

function head({ label, look, sort }) {
  if (!sort) return h("th", { class: look, scope: "col" }, label);
  const { values } = route();
  const order = values.sort === sort && (values.descending ? "descending" : "ascending");
  const descending = order ? order === "ascending" : look?.includes("num");
  const address = here({ sort, descending: descending ? "true" : null, offset: null });
  return h("th", { class: look, scope: "col", "aria-sort": order }, link(address, label));
}

export function loadRows(name, tableName) {
  const { q, sort, descending, reason } = route().values;
  return get("rows", { name, table: tableName, containing: q, sort, descending, reason, limit: PAGE_ROWS, offset: offset() });
}

/** The same filter and order, as a download asks for them. */
export function chosenRows() {
  const { q, sort, descending, reason } = route().values;
  return { containing: q, where: reason && `reason="${reason}"`, sort: sort && (descending ? `${sort}:desc` : sort) };
}

export function searchBox(label, name = "q") {
  const value = route().values[name] ?? "";
  const box = input(name, { type: "search", value, placeholder: label, "aria-label": label, "data-search": true });
  box.oninput = ({ target }) => target.value || go(here({ [name]: null, offset: null }));
  // The key makes a new box when the address changes, as on Back.
  box.dataset.key = value;
  return form(".search", (values) => void go(here({ ...values, offset: null })), box, h("button", t("Search")));
}

export function pager({ rows, more, total }, size = PAGE_ROWS) {
  const step = (label, to, enabled) =>
    h("a.button", { href: enabled && here({ offset: to || null }), "aria-disabled": !enabled && "true" }, label);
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
