// Talking to the server. A failure is a ServerError whose message can be shown as it is.

const { file, requestBytes } = document.documentElement.dataset;

export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function read(path, query = {}, signal = null) {
  return call(path, query, { signal });
}

export async function write(method, path, query = {}, fields = {}) {
  const body = new Blob([JSON.stringify(fields)], { type: "application/json" });
  // The server would hang up in mid-upload, which a browser reports as a network failure.
  if (body.size >= requestBytes) {
    throw new ServerError(`that is over the limit of ${requestBytes / 2 ** 20} MiB`, 413);
  }
  return call(path, query, { method, body });
}

async function call(path, query, options) {
  let response, text;
  try {
    const url = `${path}?${new URLSearchParams(query)}`;
    response = await fetch(url, { ...options, headers: { "Amicus-File": file } });
    text = await response.text();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ServerError("the server does not answer; is amicus ui still running?", 0);
  }
  if (!response.ok) throw new ServerError(text, response.status);
  return text;
}
