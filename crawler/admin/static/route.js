// Where the reader is. All of it is in the address, so that Back, reloading and bookmarks work.

import { query } from "./api.js";

export function route() {
  const [path, ...search] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: path || "overview", values: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

/** The address of a view, for the same crawl unless `values` names another. */
export const to = (view, values = {}) => `#/${view}${query({ crawl: route().values.crawl, ...values })}`;

/** The present address with some values changed. */
export const here = (changes) => to(route().view, { ...route().values, ...changes });

export const go = (address) => (location.hash === address ? reload() : location.assign(address));

/** Ask for the view's data again. */
export const reload = () => dispatchEvent(new Event("reload"));

/** Draw the view again from the data that it has. */
export const redraw = () => dispatchEvent(new Event("redraw"));
