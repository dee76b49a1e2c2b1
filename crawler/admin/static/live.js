// The latest overview that the admin has pushed, and the rate of pages that follows from the last few.

import { events } from "./api.js";

const RETRY_MS = 2000;
const SILENCE_MS = 15000;
const SMOOTHING_S = 3.5;

/** `name` is the crawl that `now` was asked for. `rate` is null until a second overview has come. */
export const live = { now: null, name: undefined, lost: false, rate: 0 };

let following = null;
let samples = [];

export function follow(name, onNews) {
  if (following && following.name === name) return;
  unfollow();
  following = { name, stop: new AbortController() };
  listen(name, following.stop.signal, onNews);
}

export function unfollow() {
  following?.stop.abort();
  following = null;
}

async function listen(name, stopped, onNews) {
  while (!stopped.aborted) {
    // A connection can die without a word, and a wall screen would show old figures for ever.
    const silent = new AbortController();
    let watch = setTimeout(() => silent.abort(), SILENCE_MS);
    try {
      for await (const now of events({ name }, AbortSignal.any([stopped, silent.signal]))) {
        clearTimeout(watch);
        watch = setTimeout(() => silent.abort(), SILENCE_MS);
        Object.assign(live, { now, name, lost: false, rate: rateAt(now) });
        onNews();
      }
    } catch {
      silent.abort();
    }
    clearTimeout(watch);
    if (stopped.aborted) return;
    live.lost = true;
    onNews();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function rateAt({ at, chosen }) {
  if (!chosen) return 0;
  samples = samples.filter((each) => each.name === chosen.name && at - each.at <= SMOOTHING_S);
  samples.push({ at, name: chosen.name, pages: chosen.pages });
  if (chosen.state !== "running") return 0;
  return samples.length > 1 ? Math.max(0, chosen.pages - samples[0].pages) / (at - samples[0].at) : null;
}
