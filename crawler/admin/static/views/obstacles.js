// What holds a crawl back, each with what to do about it.

import { post } from "../api.js";
import { h } from "../dom.js";
import { clock, number, phrase, t } from "../i18n.js";
import { live } from "../live.js";
import { button, panel, readable, urlLink } from "../parts.js";
import { to } from "../route.js";

const SHOWN_WAITS = 8;

const item = (key, title, facts, advice, action) =>
  h("li.obstacle", { "data-key": key }, h("div", h("strong", title), h("p.muted", facts), h("p", advice)), action);

const order = (path, body, done) => async () => {
  await post(path, body);
  return done;
};

function wait({ kind, subject, cause, since, until, pending }, { name }) {
  const site = readable(subject);
  const skip = button(t("Skip this site"), order("crawls/exclude", { name, patterns: [`${subject}/`] }, t("Its URLs are skipped.")));
  const open = (view, label) => h("a.button", { href: to(view) }, label);
  const [title, advice, ...actions] = {
    away: [t("{site} is away", { site }), t("Nothing is lost. The crawl asks now and then, and goes on when the site is back."), skip],
    blocked: [t("Blocked by {site}", { site }), t("Lower its rate, or ask its owner to let the crawler in."), open("hosts", t("Set rate")), skip],
    rest: [t("{site} asked for a rest", { site }), t("The crawl goes on by itself. A lower rate makes this rarer."), open("hosts", t("Set rate"))],
    proxy: [t("No proxy works in “{pool}”", { pool: subject }), t("Add a proxy that works, or remove the pool."), open("proxies", t("Proxies"))],
    network: [t("No site answers"), t("Check this machine's network. No site is blamed meanwhile.")],
    paused:
      subject === "disk"
        ? [t("The disk is nearly full"), t("Make room, and the crawl goes on by itself.")]
        : [t("The crawl has had its time"), t("Resume gives it as long again.")],
  }[kind];
  const facts = [
    kind !== "paused" && phrase(cause),
    pending && t("URLs waiting: {n}", { n: number(pending) }),
    since && t("since {time}", { time: clock(since) }),
    until > live.now.at && t("next try at {time}", { time: clock(until) }),
  ];
  return item(`${kind} ${subject}`, title, facts.filter(Boolean).join(" · "), advice, h("div.actions", actions));
}

export function waits(crawl) {
  const all = crawl.waiting.filter(({ kind, subject }) => kind !== "paused" || subject);
  const counts = { away: number(crawl.sites_away), blocked: number(crawl.sites_blocked) };
  const aside = crawl.sites_away + crawl.sites_blocked > 0 && h("span.muted", t("Sites away: {away}, blocked: {blocked}", counts));
  return all.length > 0 && panel(t("Waiting"), aside, h("ul.list", all.slice(0, SHOWN_WAITS).map((each) => wait(each, crawl))));
}

export function traps({ name, traps: found }) {
  const trap = ({ pattern, reason, skipped, example }) =>
    item(
      pattern,
      pattern,
      [`${phrase(reason)} · ${t("URLs skipped: {n}", { n: number(skipped) })}`, urlLink("why", example)],
      t("If these are real pages, have them fetched."),
      button(t("Not a trap"), order("crawls/start", { name, options: { not_a_trap: [pattern] } }, t("Its URLs will be fetched."))),
    );
  return found.length > 0 && panel(t("Traps that were cut"), null, h("ul.list", found.map(trap)));
}
