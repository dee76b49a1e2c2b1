// What can be done to a crawl in its present state.

import { download, post } from "../api.js";
import { h } from "../dom.js";
import { t } from "../i18n.js";
import { button, confirmed, link, menu } from "../parts.js";
import { go, route, to } from "../route.js";

const FORMATS = { "excel-csv": "CSV", xlsx: "Excel", jsonl: "JSON Lines" };

export function crawlActions({ name, state, failed, next_round_at }) {
  const order = (verb, done, more) => async () => {
    await post(`crawls/${verb}`, { name, ...more });
    return done;
  };
  const asking = (question, consequence, verb, work) => async () => (await confirmed(question, consequence, verb)) && work();
  const cancel = asking(
    t("Cancel “{name}”?", { name }),
    t("What is pending is skipped, and what was fetched is kept. You can resume it later."),
    t("Cancel crawl"),
    order("cancel", t("Cancelled.")),
  );
  const remove = asking(
    t("Delete “{name}”?", { name }),
    t("Its pages and all that was found in them are removed. This cannot be undone."),
    t("Delete"),
    async () => {
      await post("crawls/delete", { name });
      if (route().values.crawl === name) go(to("crawls", { crawl: null }));
      return t("Deleted.");
    },
  );
  const isOver = state === "finished" || state === "cancelled";
  const again = t("The crawl is visiting its URLs again.");
  return [
    state === "finished"
      ? button(t("Recrawl"), order("recrawl", again))
      : state === "running" || state === "queued"
        ? button(t("Pause"), order("pause", t("Paused.")))
        : button(t("Resume"), order("resume", t("Resumed."))),
    menu(
      t("More"),
      link(to("start", { crawl: name, extend: name }), t("Add seeds or change options")),
      state === "finished" && failed > 0 && button(t("Retry failed URLs"), order("recrawl", again, { failed_only: true })),
      next_round_at && button(t("Stop repeating"), order("stop-repeating", t("It repeats no more."))),
      !isOver && button(t("Cancel crawl"), cancel),
      button(t("Delete"), remove, ".danger"),
    ),
  ];
}

/** `tables` maps the name of each table to its label, and `chosen` to the filter and order of its rows. */
export function downloadMenu(name, tables, chosen = {}) {
  const formats = (table) =>
    Object.entries(FORMATS).map(([format, label]) => button(label, () => download({ name, table, format, ...chosen[table] })));
  const group = ([table, label]) => h("div", { role: "group", "aria-label": label }, h("h3", label), formats(table));
  return menu(t("Download"), Object.entries(tables).map(group));
}
