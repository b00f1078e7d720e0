// Links from a figure to the records that it counts.

import { h, href, tabs } from "./dom.js";

const RANGES = ["1h", "24h", "7d", "30d"];

export const iso = (time) => (time == null ? null : new Date(time * 1000).toISOString().replace(".000", ""));

/** The period is given by its ends, in seconds, since an age such as `24h` would move on and list other records. */
export const listOf = ({ since, until, ...filters }) => href("requests", { ...filters, since: iso(since), until: iso(until) });

export const counted = (filters, text) => h("a.counted", { href: listOf(filters) }, text);

/** A shared link may name a range that the page does not have. */
export const rangeOf = (query, usual) => (RANGES.includes(query.range) ? query.range : usual);

export const rangeTabs = (view, query, chosen) =>
  tabs("Range", RANGES.map((range) => [range, range, href(view, { ...query, range })]), chosen);
