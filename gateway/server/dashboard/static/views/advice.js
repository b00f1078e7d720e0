import { get } from "../api.js";
import { badge, card, empty, figures, go, h, heading, href, muted, namePicker, preview, refresh, table } from "../dom.js";
import * as format from "../format.js";
import { counted, iso, listOf, rangeOf, rangeTabs } from "../links.js";

const COSTS = [
  ["alone", "One call each"],
  ["now", "As recorded"],
  ["enforced", "Enforcing"],
];

function dollars(usd) {
  if (usd === null) return muted("unknown");
  return usd > 0 && usd < 0.005 ? "<$0.01" : usd.toLocaleString("en", { style: "currency", currency: "USD" });
}

function costCard(cost) {
  const columns = [
    ["", ([, title]) => title, "wide"],
    ["1,000 requests", ([name]) => dollars(cost.per_1000_usd[name]), "number"],
    ["A month", ([name]) => dollars(cost.month_usd[name]), "number"],
  ];
  return card("Cost", table(columns, COSTS), h("p.muted", cost.basis));
}

const rivals = ({ values }) => values.map(({ value, count }) => `${value} (${count})`).join(" · ");

function disputeCard({ compared, fields, tools }, { agent, since, until }) {
  const example = (it) => h("p", h("a", { href: href(`requests/${it.id}`) }, rivals(it) || it.id));
  const listed = (title, rows) => {
    const linkOf = ({ name }) => href("advice", { agent, [title.toLowerCase()]: name, since: iso(since), until: iso(until) });
    const columns = [
      [title, ({ name }) => h("span.name", name)],
      ["Requests", (row) => [h("a", { href: linkOf(row) }, format.count(row.requests)), ` of ${format.count(compared)}`], "number"],
      ["Examples", ({ examples }) => examples.map(example), "wide"],
    ];
    return rows.length > 0 && table(columns, rows, linkOf);
  };
  const nothing = compared ? "The samples differed on nothing." : "No compared samples have their text stored.";
  return card("Most in dispute", listed("Field", fields) || h("p.muted", nothing), listed("Tool", tools));
}

async function disputed({ agent, field, tool, since, until, cursor }, signal) {
  const asked = { agent, field, tool, since, until };
  const { records, next } = await get("dashboard/api/disputes", { ...asked, cursor }, signal);
  const linkOf = ({ id }) => href(`requests/${id}`);
  const about = (row) => h("p.muted.wraps", [format.minute(row.time), rivals(row)].filter(Boolean).join(" · "));
  const columns = [
    ["Verdict", ({ verdict }) => badge(verdict)],
    ["Request", (row) => [h("a.plain", { href: linkOf(row) }, preview(row.preview)), about(row)], "wide"],
  ];
  return [
    heading(`In dispute: ${field ?? tool}`, `${agent || "(no agent)"}, ${format.minute(since)} to ${format.minute(until)}`, h("a.button", { href: href("advice", { agent }) }, "Advice")),
    records.length ? card(null, table(columns, records, linkOf)) : empty("No request matches"),
    next && h("div.controls.pages", h("a.button", { href: href("advice", { ...asked, cursor: next }) }, "Older")),
  ];
}

/** The shares are estimates, scaled up from the probed requests, so each link gives the count that was recorded. */
function application(found, { since, until }) {
  const { agent, recorded } = found;
  const scope = { agent, since, until };
  const shown = [...format.VERDICTS, "unknown"].filter((name) => found.verdicts[name] || ["pass", "block"].includes(name));
  const tile = (name) => {
    const verdict = name === "unknown" ? "unverified" : name;
    const link = counted({ ...scope, verdict }, `${format.count(recorded[verdict] ?? 0)} recorded as ${verdict}`);
    return [name[0].toUpperCase() + name.slice(1), format.share(found.verdicts[name], 1), ["if enforced; ", link]];
  };
  const sentOn = h("a", { href: listOf({ ...scope, escalated: true, original: true }) }, `${format.share(found.sent_on, 1)} sent on`);
  const answered = format.VERDICTS.reduce((sum, name) => sum + (recorded[name] ?? 0), 0);
  const period = [
    counted({ ...scope, verdict: recorded.failed && format.VERDICTS.join(",") }, format.plural(answered, "request")),
    `, ${format.minute(found.since)} to ${format.minute(found.until)}`,
    recorded.failed && ["; ", counted({ ...scope, verdict: "failed" }, `${format.count(recorded.failed)} failed`), " and left out"],
  ];
  return h(
    "section.stack.tiles",
    h("h2", agent || "(no agent)", " ", muted(period)),
    figures(...shown.map(tile), ["Calls", found.calls_per_request.toFixed(1), ["a request", found.sent_on > 0 && [", ", sentOn]]]),
    h("div.columns", disputeCard(found.disputes, scope), costCard(found.cost)),
    card(
      "Policy",
      found.policy
        ? [h("p", "Set these lines in the policy, and keep its others. They hold for every application that uses it."), h("pre", found.policy)]
        : h("p", "The records speak for no change to the policy."),
      found.notes.map((note) => h("p.muted", note)),
    ),
  );
}

export default async function advice({ query, signal }) {
  const { agent, field, tool, since, until } = query;
  if ((field || tool) && since && until && agent != null) return disputed(query, signal);
  const range = rangeOf(query, "30d");
  const [found, { agents }] = await Promise.all([
    get("dashboard/api/advice", { range, agent }, signal),
    get("dashboard/api/names", {}, signal),
  ]);
  const head = heading(
    "Advice",
    "What enforcing would do to each application, and what it would cost.",
    namePicker("Agent", agents, agent, (agent) => go("advice", { range, agent })),
    rangeTabs("advice", { agent }, range),
    refresh(),
  );
  if (!found.applications.length) {
    const how = h("p", "Send traffic through the gateway in shadow mode, which changes no answer:");
    return [head, empty("No requests in this range", how, h("pre", "policies:\n  default:\n    mode: shadow"))];
  }
  return [
    head,
    found.is_cut && h("p.muted", `This covers only the latest requests, since ${format.minute(found.since)}. `, h("code", "quorum advise"), " reads them all."),
    found.left_out > 0 && h("p.muted", `${format.plural(found.left_out, "request")} of further applications or models are left out. Pick an agent.`),
    found.applications.map((it) => application(it, found)),
  ];
}
