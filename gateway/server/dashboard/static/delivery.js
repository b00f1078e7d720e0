// What the client got, which may differ from what the verdict would suggest.

import { h, href } from "./dom.js";
import { isCorrected } from "./samples.js";

function whyServed({ probed, mode, verdict, settings }) {
  if (probed) return "Mode shadow served it unchecked. The verdict was found afterwards, and changed nothing.";
  if (mode === "shadow") return "Mode shadow served it unchecked. It probes only the share of requests that shadow_rate sets, and this one has no probing so far.";
  if (verdict !== "block") return null;
  return settings.on_block === "serve"
    ? "It was served despite the block, because of on_block: serve."
    : "It was streamed live, before the block was known.";
}

function outcomeOf(record) {
  const { delivered, status, error, settings, verdict } = record;
  if (delivered === "answer") return [isCorrected(record) ? "a corrected answer" : "the answer", whyServed(record)];
  if (record.reason === "client_left") return ["no whole answer", "It hung up before the end."];
  const anError = status >= 400 ? `error ${status}` : "an error";
  if (delivered === "error") return [status === 200 ? "a stream that did not finish" : anError, error?.message];
  const isRefusal = status ? status < 400 : verdict === "block" && settings.on_block === "refusal";
  return [isRefusal && settings.on_block === "refusal" ? "a refusal" : anError, "No sample's text reached it."];
}

function repeatOf({ source, sourceRecord, cache }) {
  if (!source) return cache === "hit" && h("span", "It came from the cache.");
  if (sourceRecord === null) return h("span", "It repeats an earlier request, whose record is gone.");
  return h("span", "It repeats ", h("a", { href: href(`requests/${source}`) }, "an earlier request"), ", and shares its samples and label.");
}

export function deliveryOf(record) {
  // A replica of an earlier release wrote this record, and the store has yet to bring it up to date.
  if (!record.delivered) return null;
  const [what, why] = outcomeOf(record);
  return h("div.delivery", h("strong", `The client got ${what}.`), why && h("span", { dir: "auto" }, why), repeatOf(record));
}
