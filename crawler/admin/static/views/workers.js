import { get, post } from "../api.js";
import { h } from "../dom.js";
import { duration, number, phrase, rate, t } from "../i18n.js";
import { live } from "../live.js";
import { badge, button, confirmed, empty, heading, panel } from "../parts.js";
import { table } from "../table.js";

async function load() {
  try {
    const [found, queues] = await Promise.all([get("workers"), get("queues")]);
    // Listing dead letters takes them off their queue for a moment, so it comes after the count.
    return { found, queues, letters: await get("dead-letters") };
  } catch (error) {
    return { problem: error.message };
  }
}

function workerPanel(found) {
  const columns = [
    { label: t("Host"), look: "name", cell: (row) => row.host },
    { label: t("Role"), cell: (row) => phrase(row.role) },
    { label: t("State"), cell: (row) => badge(row.state) },
    { label: t("Waiting for"), look: "wide muted minor", cell: (row) => h("span.clip", { title: row.note }, phrase(row.note)) },
    { label: t("Rate"), look: "num", cell: (row) => rate(row.rate) },
    { label: t("Handled"), look: "num minor", cell: (row) => number(row.handled) },
    { label: t("Memory"), look: "num minor", cell: (row) => `${number(Math.round(row.memory_bytes / 2 ** 20))} MiB` },
    { label: t("Up for"), look: "num minor", cell: (row) => duration(row.seen_at - row.started_at) },
    { label: t("Version"), look: "muted minor", cell: (row) => `${row.version} · pid ${row.pid}` },
  ];
  const none = empty(t("No worker has reported"), t("Start the service with supervisord. Crawls started here run without it too."));
  return panel(t("Workers"), null, found.length ? table(columns, found) : none);
}

function queuePanel(queues) {
  const columns = [
    { label: t("Queue"), look: "name", cell: (row) => row.name },
    { label: t("Holds"), look: "wide muted minor", cell: (row) => h("span.clip", phrase(row.holds)) },
    { label: t("Waiting"), look: "num", cell: (row) => number(row.depth) },
    { label: t("Consumers"), look: "num", cell: (row) => number(row.consumers) },
  ];
  return panel(t("Queues"), null, table(columns, queues));
}

function deadLetterPanel(letters, total) {
  if (!letters.length) {
    return panel(t("Dead letters"), null, empty(t("None so far"), t("A message that no worker can use is kept here.")));
  }
  const replay = (id) => async () => t("Sent back: {n}", { n: number(await post("dead-letters/replay", { id })) });
  const drop = (id) => async () =>
    (await confirmed(id ? t("Delete this dead letter?") : t("Delete all dead letters?"), t("This cannot be undone."), t("Delete"))) &&
    t("Deleted: {n}", { n: number(await post("dead-letters/drop", { id })) });
  const controls = ({ id }) => h("div.actions", button(t("Send back"), replay(id)), button(t("Delete"), drop(id), ".danger"));
  const columns = [
    { label: t("Message"), look: "third", cell: (row) => h("span.clip", { title: row.summary }, phrase(row.summary)) },
    { label: t("Queue"), look: "minor", cell: (row) => row.queue },
    { label: t("Why it died"), look: "half below", cell: (row) => h("span.context", phrase(row.cause)) },
    { label: t("Bytes"), look: "num minor", cell: (row) => number(row.size_bytes) },
    { label: "", look: "controls below", cell: controls },
  ];
  const part = total > letters.length && h("span.muted", t("the first {n} of {total}", { n: number(letters.length), total: number(total) }));
  const all = [part, button(t("Send all back"), replay()), button(t("Delete all"), drop(), ".danger")];
  return panel(t("Dead letters"), all, table(columns, letters, (row) => row.id));
}

function render({ problem, found, queues, letters }) {
  const title = heading(t("Workers and queues"), t("The service's processes, and the work that waits between them."));
  const dead = queues?.find(({ name }) => name.endsWith(".dead"));
  if (!problem) return [title, workerPanel(found), queuePanel(queues), deadLetterPanel(letters, dead.depth)];
  const advice = live.now.service
    ? t("The service waits until the broker is back. Check that RabbitMQ is running.")
    : t("That is fine on one machine: crawls started here need no broker. For a cluster, start RabbitMQ and the service.");
  return [title, panel(null, null, empty(t("No broker answers"), advice, h("small.muted", problem)))];
}

export const workers = { everyS: () => 4, load, render };
