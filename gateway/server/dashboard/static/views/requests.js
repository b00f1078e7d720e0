import { get } from "../api.js";
import { card, empty, firstSteps, h, heading, href, muted, refresh } from "../dom.js";
import { chipsOf, pickersOf, searchOf } from "../filters.js";
import * as format from "../format.js";
import { recordTable } from "../record.js";

const PAGE = 50;

/** A search reads for a limited time, and may have found nothing in the records that it got through. */
const nothing = (next) =>
  next
    ? empty("No match so far", h("p", "Older requests are yet to be searched. Go on with Older, or narrow the time."))
    : empty("No request matches", h("p", "Loosen or clear the filters."));

export default async function requests({ query, signal, kept }) {
  const { cursor, limit, ...filters } = query;
  const [{ records, next }, names, { policies }] = await Promise.all([
    get("audit", { ...filters, cursor: cursor ?? kept.cursor, limit: PAGE }, signal),
    get("dashboard/api/names", {}, signal),
    get("dashboard/api/setup", {}, signal),
  ]);
  // After Back the page starts at the same record, so that newer ones do not push the reader's row away.
  kept.cursor = records[0] && `${records[0].id}0`;
  const head = heading("Requests", null, refresh());
  if (!records.length && !Object.keys(filters).length && !cursor) return [head, firstSteps()];
  return [
    head,
    searchOf(filters),
    pickersOf(filters, { ...names, policies }),
    chipsOf(filters),
    records.length ? card(null, recordTable(records)) : nothing(next),
    h(
      "div.controls.pages",
      records.length > 0 && muted(`${format.plural(records.length, "request")}${cursor || next ? " on this page" : ""}`),
      cursor && h("a.button", { href: href("requests", filters) }, "Newest"),
      next && h("a.button", { id: "older", href: href("requests", { ...filters, cursor: next }) }, "Older"),
    ),
  ];
}
