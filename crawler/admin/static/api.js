// Calls to the admin's API, with the token that this origin's storage holds.

import { t } from "./i18n.js";

export const session = {
  get token() {
    return localStorage.getItem("token");
  },
  set token(token) {
    if (token) localStorage.setItem("token", token);
    else localStorage.removeItem("token");
    dispatchEvent(new Event("session"));
  },
};

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function ask(path, options = {}, token = session.token) {
  const headers = { "Content-Type": "application/json", ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error(t("The admin does not answer. Check that it is still running."));
  });
  if (response.ok) return response;
  if (response.status === 401 && token && token === session.token) session.token = null;
  const refusal = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  throw Object.assign(new Error(refusal.error), { field: refusal.field });
}

export const get = async (path, values = {}) => (await ask(path + query(values))).json();

export const post = async (path, body = {}) => (await ask(path, { method: "POST", body: JSON.stringify(body) })).json();

/** For what may take long. The admin works on it for as long as it is asked for, which is until the reader leaves. */
export async function getPatiently(path, values) {
  for (const address = location.hash; address === location.hash; ) {
    const response = await ask(path + query(values), { headers: { Prefer: "respond-async" } });
    if (response.status !== 202) return response.json();
  }
  throw new Error(t("This could not be loaded"));
}

export async function signIn({ token, ticket }) {
  const response = await (ticket ? ask(`token${query({ ticket })}`, {}, null) : ask("declarations", {}, token));
  session.token = ticket ? (await response.json()).token : token;
}

/** The browser saves the stream itself, so a table of any size fits. */
export async function download(values) {
  const { ticket } = await post(`export/ticket${query(values)}`);
  Object.assign(document.createElement("a"), { href: `api/export${query({ ...values, ticket })}`, download: "" }).click();
}

/** Server-sent events, read by hand because `EventSource` cannot send a header. */
export async function* events(values, signal) {
  const response = await ask(`events${query(values)}`, { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let block; !(block = await reader.read()).done; ) {
    const parts = (unread + block.value).split("\n\n");
    unread = parts.pop();
    for (const part of parts) yield JSON.parse(part.slice("data: ".length));
  }
}
