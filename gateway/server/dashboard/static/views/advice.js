import { get } from "../api.js";
import { card, empty, figures, go, h, heading, href, muted, namePicker, refresh, table, tabs } from "../dom.js";
import * as format from "../format.js";

const RANGES = ["24h", "7d", "30d"];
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

function disputeCard({ compared, fields, tools }) {
  const rivals = ({ values }) => values.map(({ value, count }) => `${value} (${count})`).join(" · ");
  const example = (it) => h("p", h("a", { href: href(`requests/${it.id}`) }, rivals(it) || it.id));
  const listed = (title, rows) =>
    rows.length > 0 &&
    table(
      [
        [title, ({ name }) => h("span.name", name)],
        ["Requests", ({ requests }) => `${format.count(requests)} of ${format.count(compared)}`, "number"],
        ["Examples", ({ examples }) => examples.map(example), "wide"],
      ],
      rows,
    );
  const nothing = compared ? "The samples differed on nothing." : "No compared samples have their text stored.";
  return card("Most in dispute", listed("Field", fields) || h("p.muted", nothing), listed("Tool", tools));
}

function application(found) {
  const shown = [...format.VERDICTS, "unknown"].filter((name) => found.verdicts[name] || ["pass", "block"].includes(name));
  const sentOn = found.sent_on > 0 ? `, ${format.share(found.sent_on, 1)} sent on` : "";
  const period = `${format.plural(found.requests, "request")}, ${format.minute(found.since)} to ${format.minute(found.until)}`;
  return h(
    "section.stack",
    h("h2", found.agent || "(no agent)", " ", muted(period)),
    figures(
      ...shown.map((name) => [name[0].toUpperCase() + name.slice(1), format.share(found.verdicts[name], 1), "if enforced"]),
      ["Calls", found.calls_per_request.toFixed(1), `a request${sentOn}`],
    ),
    h("div.columns", disputeCard(found.disputes), costCard(found.cost)),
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
  const { range = "30d", agent } = query;
  const [found, { agents }] = await Promise.all([
    get("dashboard/api/advice", { range, agent }, signal),
    get("dashboard/api/names", {}, signal),
  ]);
  const head = heading(
    "Advice",
    "What enforcing would do to each application, and what it would cost.",
    namePicker("Agent", agents, agent, (agent) => go("advice", { ...query, agent })),
    tabs("Range", RANGES.map((range) => [range, range, href("advice", { ...query, range })]), range),
    refresh(),
  );
  if (!found.applications.length) {
    const how = h("p", "Send traffic through the gateway in shadow mode, which changes no answer:");
    return [head, empty("No requests in this range", how, h("pre", "policies:\n  default:\n    mode: shadow"))];
  }
  return [
    head,
    found.is_cut && h("p.muted", `This covers the latest ${format.plural(found.limit, "request")}. `, h("code", "quorum advise"), " reads them all."),
    found.left_out > 0 && h("p.muted", `${format.plural(found.left_out, "request")} of further applications or models are left out. Pick an agent.`),
    found.applications.map(application),
  ];
}
