// Why a request from the playground failed. An upstream's error comes through as it is, in whatever form it has.

const MAX_CHARS = 2000;
const ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', "#39": "'", "#x27": "'", nbsp: " " }));
// OpenAI uses the same codes as the gateway's own limits, but only those name a client key.
const OWN_LIMIT = /^The key `/;

/** Reads OpenAI's, Anthropic's and Google's `error.message`, a `detail`, and lists of these. */
function messageIn(value) {
  if (typeof value === "string") return value;
  if (Array.isArray(value)) return value.map(messageIn).filter(Boolean).join("; ");
  const message = [value?.error, value?.message, value?.detail, value?.msg].filter(Boolean).map(messageIn).find(Boolean);
  return message && Array.isArray(value.loc) ? `${value.loc.join(".")}: ${message}` : message;
}

/** The page's content policy allows no parser of markup. What this gives is only ever shown as text. */
const withoutMarkup = (page) =>
  page
    .replace(/<(head|script|style)\b.*?(<\/\1>|$)|<[^<>]*>/gis, " ")
    .replace(/&([#\w]+);/g, (entity, name) => ENTITIES.get(name) ?? entity)
    .replace(/\s+/g, " ");

/** Turns a reply that is no answer into `{title, reason}`. */
export function refusalOf({ response, text, body }) {
  const isPage = body === null && (response.headers.get("Content-Type")?.includes("html") || /^\s*<(!doctype|html)/i.test(text));
  const whole = (messageIn(body) || (isPage ? withoutMarkup(text) : text)).trim() || "No reason was given.";
  const reason = whole.length > MAX_CHARS ? `${whole.slice(0, MAX_CHARS)}…` : whole;
  if (response.status !== 429) return { title: `Error ${response.status}`, reason };
  const wait = response.headers.get("Retry-After");
  const whose = OWN_LIMIT.test(reason) ? "this gateway's limit for the client key" : "the upstream's rate limit or quota";
  return { title: `Error 429: ${whose}${/^\d+$/.test(wait) ? `. Try again in ${wait} s` : ""}`, reason };
}
