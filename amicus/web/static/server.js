// Talking to the server. A failure is a ServerError whose message can be shown as it is.

const { file: fileKey, requestBytes } = document.documentElement.dataset;

const headers = {
  Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}`,
  "Amicus-File": fileKey,
};

export const NO_ANSWER = 0;
export const GONE = 404;

export class ServerError extends Error {
  uncertain = false; // True for a write that may have been stored all the same.

  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

let lastWrite = Promise.resolve();

export function read(path, query = {}, signal = null) {
  return call(path, query, { signal });
}

/** Writes reach the server one at a time, in order. Each must be harmless to repeat. */
export function write(method, path, query = {}, fields = {}) {
  const body = new Blob([JSON.stringify(fields)], { type: "application/json" });
  const answer = lastWrite.then(() => send(path, query, { method, body }));
  lastWrite = Promise.allSettled([answer]);
  return answer;
}

async function send(path, query, options) {
  // The server would hang up in mid-upload, which a browser reports as a network failure.
  if (options.body.size >= requestBytes) {
    throw new ServerError(`that is over the limit of ${requestBytes / 2 ** 20} MiB`, 413);
  }
  try {
    return await call(path, query, options);
  } catch (error) {
    if (error.status !== NO_ANSWER) throw error;
  }
  // Perhaps only the answer was lost.
  try {
    return await call(path, query, options);
  } catch (error) {
    throw Object.assign(error, { uncertain: true });
  }
}

/** One request, outside the order of the writes. */
export async function call(path, query, options) {
  let response, text;
  try {
    const url = `${path}?${new URLSearchParams(query)}`;
    response = await fetch(url, { ...options, headers });
    text = await response.text();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ServerError("the server does not answer; is amicus ui still running?", NO_ANSWER);
  }
  if (!response.ok) throw new ServerError(text, response.status);
  return text;
}
