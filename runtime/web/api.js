// Requests to the daemon. A failure is an Error whose message is fit to show.

import { forThePage } from "./words.js";

const KEY_ITEM = "ragwell-key";

export const storedKey = {
  get: () => sessionStorage.getItem(KEY_ITEM),
  set: (/** @type {string} */ key) => sessionStorage.setItem(KEY_ITEM, key),
  clear: () => sessionStorage.removeItem(KEY_ITEM),
};

export class KeyRefused extends Error {}

export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {Record<string, string | number | undefined>} parameters Empty ones are left out. */
export function withQuery(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  return `${path}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {unknown} cause @returns {never} */
function connectionLost(cause) {
  throw cause instanceof TypeError ? new Error("ragwell cannot be reached. Check that it is running.") : cause;
}

/** @param {string} method @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
async function send(method, path, body, signal) {
  const [key, headers] = [storedKey.get(), new Headers()];
  const isFile = body instanceof Blob;
  if (key) headers.set("Authorization", `Bearer ${key}`);
  if (body) headers.set("Content-Type", isFile ? "application/octet-stream" : "application/json");
  const options = { method, headers, signal, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(path, { ...options, cache: "no-store" }).catch(connectionLost);
  if (response.ok) return response;
  if (response.status === 401) {
    // The key has been removed: a reload drops what it could see, and asks for another.
    if (path !== "/api/me") location.reload();
    throw new KeyRefused("That key is not accepted.");
  }
  const reply = await response.json().catch(() => null);
  const message = reply?.error?.message ?? `The request failed with status ${response.status}.`;
  throw new Refused(forThePage(message), response.status);
}

/**
 * @template Reply
 * @param {string} method @param {string} path @param {object} [body] A file goes as it is, and anything else as JSON.
 * @returns {Promise<Reply>}
 */
export async function request(method, path, body) {
  return (await send(method, path, body)).json().catch(connectionLost);
}

/** A picture's own request could send no key. @param {string} path */
export async function download(path) {
  return (await send("GET", path)).blob().catch(connectionLost);
}

/**
 * Server-sent events. EventSource can send neither a key nor a body.
 * @template Message
 * @param {string} method @param {string} path @param {object | undefined} body @param {AbortSignal} signal
 * @param {(message: Message) => void} onMessage
 */
export async function stream(method, path, body, signal, onMessage) {
  const response = await send(method, path, body, signal);
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (reader) {
    const { done, value } = await reader.read().catch(connectionLost);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const message = JSON.parse(line.slice("data:".length));
      if (message.error) throw new Error(forThePage(message.error.message));
      onMessage(message);
    }
  }
}
