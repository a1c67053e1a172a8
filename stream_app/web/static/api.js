// Requests to the server. The token lives in this tab's session storage and travels in a header, never in a URL.

// `status` is 0 if the server did not answer.
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
};

// A header takes one character for each byte, and the server compares UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

// Names go in the query string: a browser would fold a board called ".." out of a path.
export async function request(path, parameters, { body, patience = 5 } = {}) {
  let response, answer;
  try {
    response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: token.get() ? { Authorization: `Bearer ${asBytes(token.get())}` } : {},
      cache: "no-store",
      signal: AbortSignal.timeout(1000 * patience),
    });
    answer = await response.json(); // a proxy's own error page fails here
  } catch {
    throw new ApiError(0, "The server does not answer.");
  }
  if (!response.ok) throw new ApiError(response.status, answer.error);
  return answer;
}
