import { get, post } from "../api.js";
import { h } from "../dom.js";
import { phrase, t } from "../i18n.js";
import { badge, button, empty, field, form, heading, input, panel, select } from "../parts.js";
import { table } from "../table.js";

const DIRECT = "direct";

const change = (path, done) => async (values, element) => {
  await post(path, values);
  element?.reset();
  return done;
};

function pools(found, crawl) {
  const remove = ({ pool, url }) =>
    button(url ? t("Remove") : t("Remove pool"), () => change("proxies/remove", t("Removed."))({ pool, url }), ".quiet");
  const columns = [
    { label: t("Pool"), cell: (row) => row.pool },
    { label: t("Proxy"), look: "name", cell: (row) => row.url ?? "—" },
    { label: t("Health"), cell: (row) => badge(row.state) },
    { label: t("Last problem"), look: "wide muted minor", cell: (row) => h("span.clip", { title: row.problem }, phrase(row.problem)) },
    { label: "", look: "controls", cell: remove },
  ];
  const rows = found.filter((row) => row.pool !== DIRECT);
  return panel(
    t("Pools"),
    null,
    rows.length
      ? table(columns, rows, (row) => `${row.pool} ${row.url}`)
      : empty(t("No proxies"), t("Requests go straight to each site. To use a proxy, add it below.")),
    form(
      ".body.row",
      change("proxies/add", t("Added.")),
      field(t("Proxy"), input("url", { required: true, placeholder: "socks5://user:password@host:1080" })),
      field(t("Pool"), input("pool", { required: true, value: crawl?.name ?? "default" })),
      h("button.primary", t("Add proxy")),
    ),
  );
}

function routes(found) {
  const label = (pool) => (pool === DIRECT ? t("No proxy") : pool);
  const rows = [...new Map(found.flatMap((row) => row.hosts.map((hosts) => [hosts, row.pool])))];
  const remove = ([hosts]) => button(t("Remove"), () => change("routes/remove", t("Removed."))({ hosts }), ".quiet");
  const columns = [
    { label: t("Hosts"), look: "name", cell: ([hosts]) => hosts },
    { label: t("Go through"), look: "wide", cell: ([, pool]) => label(pool) },
    { label: "", look: "controls", cell: remove },
  ];
  const choices = [...new Set([...found.map((row) => row.pool), DIRECT])].map((pool) => [pool, label(pool)]);
  return panel(
    t("Routes"),
    h("span.muted", t("The most specific route wins.")),
    h("div", rows.length > 0 && table(columns, rows, ([hosts]) => hosts)),
    form(
      ".body.row",
      change("routes/set", t("Added.")),
      field(t("Host or pattern"), input("hosts", { required: true, placeholder: "*.example.org" })),
      field(t("Go through"), select("pool", choices)),
      h("button", t("Add route")),
    ),
  );
}

export const proxies = {
  everyS: () => 2,
  load: () => get("proxies"),
  render: (found, crawl) => [
    heading(t("Proxies"), t("A crawl goes through the pool that has its name, unless a route says otherwise.")),
    pools(found, crawl),
    routes(found),
  ],
};
