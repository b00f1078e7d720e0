import { get } from "../api.js";
import { card, empty, firstSteps, go, h, heading, href, muted, namePicker, picker, refresh } from "../dom.js";
import * as format from "../format.js";
import { recordTable } from "../record.js";

const PAGE = 50;
const CHOICES = {
  verdict: ["Verdict", "All verdicts", [["block,flag", "block or flag"], ...format.VERDICTS.map((name) => [name, name])]],
  reason: ["Reason", "All reasons", Object.keys(format.REASONS).map((name) => [name, format.words(name)])],
  max_score: ["Score", "Any score", ["0.85", "0.7", "0.5"].map((limit) => [limit, `At most ${limit}`])],
  labelled: ["Label", "Labelled or not", [["false", "Not labelled"], ["true", "Labelled"]]],
  escalated: ["Escalation", "Sent on or not", [["true", "Sent on"], ["false", "Not sent on"]]],
  since: ["Age", "Any time", [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]]],
};

export default async function requests({ query, signal }) {
  const [{ records, next }, names, { policies }] = await Promise.all([
    get("audit", { ...query, limit: PAGE }, signal),
    get("dashboard/api/names", {}, signal),
    get("dashboard/api/setup", {}, signal),
  ]);
  const { cursor, ...filters } = query;
  const isFiltered = Object.keys(filters).length > 0;
  if (!records.length && !isFiltered && !cursor) return [heading("Requests", null, refresh()), firstSteps()];
  const set = (name) => (value) => go("requests", { ...filters, [name]: value });
  const find = (event) => {
    event.preventDefault();
    go(`requests/${event.target.elements.record.value.trim()}`);
  };
  const byId = { name: "record", placeholder: "Open by id: rel_…", "aria-label": "Open by id", required: true, pattern: "\\s*rel_\\w+\\s*" };
  return [
    heading("Requests", null, h("form", { onsubmit: find }, h("input", byId)), refresh()),
    h(
      "div.controls",
      namePicker("Model", names.models, filters.model, set("model")),
      namePicker("Agent", names.agents, filters.agent, set("agent")),
      (policies.length > 1 || filters.policy) && namePicker("Policy", policies, filters.policy, set("policy")),
      Object.entries(CHOICES).map(([name, [title, any, options]]) => picker(title, [[undefined, any], ...options], filters[name], set(name))),
      isFiltered && h("a", { href: href("requests") }, "Clear filters"),
    ),
    records.length ? card(null, recordTable(records)) : empty("No request matches", h("p", "Loosen or clear the filters.")),
    h(
      "div.controls.pages",
      records.length > 0 && muted(`${format.plural(records.length, "request")}${cursor || next ? " on this page" : ""}`),
      cursor && h("a.button", { href: href("requests", filters) }, "Newest"),
      next && h("a.button", { id: "older", href: href("requests", { ...filters, cursor: next }), onclick: () => scrollTo(0, 0) }, "Older"),
    ),
  ];
}
