// Calls to the gateway. Paths are relative to the page, so a proxy may serve it under a prefix.

/** The gateway's own address. It leaves out a name and password in the page's URL, which `fetch` refuses. */
export const root = new URL(".", location.origin + location.pathname).href;

export function queryOf(values) {
  const given = Object.entries(values).filter(([, value]) => value !== undefined && value !== null);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** Returns `{response, text, body}`. The `body` is null if the text is not JSON. */
async function send(path, options) {
  try {
    const response = await fetch(root + path, options);
    const text = await response.text();
    return { response, text, body: parsed(text) };
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The gateway does not answer. Is it still running?");
  }
}

export function bodyOf({ response, body }) {
  if (response.ok && body) return body;
  const message = body?.error?.message ?? `The gateway answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, code: body?.error?.code, param: body?.error?.param });
}

const posting = (body, headers) => ({
  method: "POST",
  body: JSON.stringify(body),
  headers: { "Content-Type": "application/json", ...headers },
});

export const get = async (path, query = {}, signal) => bodyOf(await send(path + queryOf(query), { signal }));
export const getRecord = (id, signal) => get(`audit/${encodeURIComponent(id)}`, {}, signal);

/** A cache hit gets `sourceRecord`, the record that holds its samples. That is null if it has been removed. */
export async function getRecordWithSource(id, signal) {
  const record = await getRecord(id, signal);
  if (!record.source) return record;
  const orNull = (error) => (error.status === 404 ? null : Promise.reject(error));
  return { ...record, sourceRecord: await getRecord(record.source, signal).catch(orNull) };
}

/** A `correct` of null removes the label. */
export const label = async (id, correct) => bodyOf(await send("feedback", posting({ id, correct })));

/**
 * For routes whose headers go on to an upstream. A browser would add the admin token and its cookies by itself, so
 * there is always an `Authorization` header of our own, and stored credentials are switched off.
 */
export function postAsClient(path, body, { apiKey, clientKey, signal }) {
  if (/[^\x20-\x7e]/.test(apiKey + clientKey)) throw new Error("A key can hold only plain ASCII characters.");
  const headers = { Authorization: `Bearer ${apiKey || clientKey || "none"}`, "X-Reliability-Agent": "playground" };
  if (clientKey) headers["X-Reliability-Key"] = clientKey;
  return send(path, { ...posting(body, { ...headers, "Cache-Control": "no-cache" }), credentials: "omit", signal });
}
