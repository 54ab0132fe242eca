// What the pages' scripts share.

// Calls the API, and gives its JSON. A refusal is thrown as an Error whose message is in the reader's language.
export async function api(address, { method = "GET", body, signal } = {}) {
  const headers = { "X-CSRF-Token": document.querySelector('meta[name="csrf-token"]').content };
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let response, answer;
  try {
    response = await fetch(address, { method, headers, signal, body: JSON.stringify(body) });
    answer = await response.json();
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error(document.body.dataset.offline);
  }
  if (response.status === 401) location.reload(); // This leads to signing in, and then back here.
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

// Whether a key press belongs to an input method. Safari tells only by the key code.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// Whether a key press may be a shortcut: it is not text being typed, and has no modifier.
export const isShortcut = (event) =>
  !isComposing(event) && !event.ctrlKey && !event.metaKey && !event.altKey && !event.target.closest("input, textarea, select");
