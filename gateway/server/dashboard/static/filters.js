// The filters of the Requests page: its pickers, its search form, and a chip for each filter that is set.

import { field, go, h, href, namePicker, picker } from "./dom.js";
import * as format from "./format.js";

const named = (names) => names.map((name) => [name, format.words(name)]);
const either = (yes, no) => [["true", yes], ["false", no]];
const AGES = [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];

/** Each filter has a title and words for its values. Those with words for "any" get a picker. */
const FILTERS = new Map(
  Object.entries({
    since: ["Time", AGES, "Any time"],
    verdict: ["Verdict", [["block,flag", "block or flag"], ...named([...format.VERDICTS, "failed"])], "All verdicts"],
    loop: ["Loop", either("In a loop", "Not in a loop"), "In a loop or not"],
    commitment_status: [
      "Commitment result",
      [
        ["violation,critical", "Broken"],
        ["replaced", "Broken by a replaced sample"],
        ["verification_error", "Could not be checked"],
        ["warning", "Warning"],
        ["pass", "Kept"],
        ["skipped", "Skipped"],
      ],
      "Any result",
    ],
    delivered: ["Client got", [["answer", "The answer"], ["withheld", "Answer withheld"], ["error", "A failure"]], "Served or not"],
    reason: ["Reason", named(Object.keys(format.REASONS)), "All reasons"],
    max_score: ["Score", ["0.85", "0.7", "0.5"].map((limit) => [limit, `At most ${limit}`]), "Any score"],
    labelled: ["Label", either("Labelled", "Not labelled"), "Labelled or not"],
    escalated: ["Escalation", either("Sent on", "Not sent on"), "Sent on or not"],
    q: ["Text"],
    min_score: ["Lowest score"],
    contract: [
      "Contract",
      [["not_run", "Could not be checked"], ["unread_output", "No commitment read the text"], ["unread_tool_call", "No commitment read a call"]],
    ],
    tool: ["Unread call to"],
    scored: ["Mean score", either("Counted", "Left out")],
    probed: ["Shadow", either("Probed", "Not probed")],
    spot_result: ["Spot check"],
    compared: ["Strong model alone", either("Estimated", "Not estimated")],
    could_be_sent_on: ["Escalation", either("Could be sent on", "Could not be sent on")],
    priced: ["Cost", either("Known", "Not known")],
    source: ["Repeats"],
    original: ["Cache hits", either("Left out", "Only")],
  }),
);

/** A time in an address is in UTC unless it says otherwise. An age such as `30d` gives null. */
function dateOf(text = "") {
  if (!/^\d{4}-\d\d-\d\d/.test(text)) return null;
  const iso = text.toUpperCase().replace(/^(.{10}) /, "$1T").replace(" ", "+");
  const date = new Date(/T[\d:.]+$/.test(iso) ? `${iso}Z` : iso);
  return isNaN(date) ? null : date;
}

function describe(name, value) {
  const [title = name[0].toUpperCase() + name.slice(1), options = []] = FILTERS.get(name) ?? [];
  const known = options.find(([it]) => it === value)?.[1];
  if (known) return `${title}: ${known}`;
  if (name === "max_score") return `${title}: At most ${value}`;
  if (name !== "since" && name !== "until") return `${title}: ${value || "(none)"}`;
  return `${name === "since" ? "From" : "Before"}: ${dateOf(value) ? format.second(dateOf(value)) : value.replace(/[smhdw]$/, "$& ago")}`;
}

export const chipsOf = (filters) =>
  Object.keys(filters).length > 0 &&
  h(
    "div.chips",
    Object.entries(filters).map(([name, value]) =>
      h("a.chip", { href: href("requests", { ...filters, [name]: null }), title: "Remove this filter" }, describe(name, value)),
    ),
    h("a", { href: href("requests") }, "Clear filters"),
  );

function timeInput(name, text) {
  const date = dateOf(text);
  const local = date && new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  return h("input", { name, id: `filter-${name}`, type: "datetime-local", value: local, max: "9999-12-31T23:59" });
}

export function searchOf(filters) {
  const about = "Search questions and samples, or paste an id";
  const search = h("input", { name: "q", id: "filter-q", type: "search", value: filters.q, maxlength: 200, placeholder: about });
  const [since, until] = ["since", "until"].map((name) => timeInput(name, filters[name]));
  // A field that was not touched keeps the address's value, which may be an age or have seconds.
  const timeOf = ({ name, value, defaultValue }) => (value === defaultValue ? filters[name] : value ? new Date(value).toISOString() : null);
  function onsubmit(event) {
    event.preventDefault();
    const q = search.value.trim();
    if (/^rel_\w+$/.test(q)) go(`requests/${q}`);
    else go("requests", { ...filters, q: q || null, since: timeOf(since), until: timeOf(until) });
  }
  const fields = [field("Text", search), field("From", since), field("To", until)];
  return h("form.search", { onsubmit }, fields, h("button", { id: "search" }, "Search"));
}

export function pickersOf(filters, { models, agents, policies, commitments }) {
  const set = (name) => (value) => go("requests", { ...filters, [name]: value });
  const byName = (title, names, name = title.toLowerCase()) => namePicker(title, names, filters[name], set(name));
  function fixed(name) {
    const [title, options, any] = FILTERS.get(name);
    if (name !== "since") return picker(title, [[undefined, any], ...options], filters[name], set(name));
    const isRange = filters.until || dateOf(filters.since);
    const choose = (since) => go("requests", { ...filters, since, until: null });
    return picker(title, [[undefined, any], ...options], isRange ? "Chosen range" : filters.since, choose);
  }
  return h(
    "div.controls.pickers",
    ["since", "verdict"].map(fixed),
    byName("Model", models),
    byName("Agent", agents),
    policies.length > 1 && byName("Policy", policies),
    commitments.length > 0 && [byName("Commitment", commitments), fixed("commitment_status")],
    ["loop", "delivered", "reason", "max_score", "labelled", "escalated"].map(fixed),
  );
}
