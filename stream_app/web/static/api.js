// Requests to the server. The token lives in this tab's session storage and travels in a header, never in a URL.

const PATIENCE_MS = 8000;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
};

async function request(path, parameters, signal) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { headers, signal });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error);
  return response;
}

// Names go in the query string: a browser would fold a board called ".." out of a path.
export async function get(path, parameters = {}) {
  return (await request(path, parameters, AbortSignal.timeout(PATIENCE_MS))).json();
}

export async function getOrNull(path, parameters) {
  try {
    return await get(path, parameters);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

// A board's ranking changes, until `signal` aborts. EventSource cannot send a token, so this reads the stream itself.
export async function follow(board, recent, signal, onChange) {
  while (!signal.aborted) {
    try {
      const response = await request("events", { board, recent }, signal);
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let pending = "";
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        const frames = (pending + chunk.value).split("\n\n");
        pending = frames.pop();
        for (const frame of frames) {
          const [, data] = frame.split("event: ranking_changed\ndata: ");
          if (data) onChange(JSON.parse(data));
        }
      }
    } catch {
      // The page's own polling reports an outage.
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
