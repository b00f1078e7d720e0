import { get } from "../api.js";
import { meter } from "../chart.js";
import { badge, card, empty, figures, go, h, heading, href, muted, namePicker, preview, refresh, table } from "../dom.js";
import * as format from "../format.js";
import { counted, listOf, rangeOf, rangeTabs } from "../links.js";

const EXAMPLE = `policies:
  default:
    checks:
      contract:
        commitments:
          - name: refund_limit
            terms: Refund at most 100 euros.
            tools: [issue_refund]`;

const OUTCOMES = [
  ["Broken", ["violation", "critical"], "c-block"],
  ["Replaced", ["replaced"], "c3"],
  ["Errors", ["verification_error"], "c-abstain"],
  ["Warnings", ["warning"], "c-flag"],
  ["Kept", ["pass"], "c-pass"],
  ["Skipped", ["skipped"], "c-unverified"],
];

function commitmentTable(commitments, scope) {
  const sum = ({ results }, names) => names.reduce((total, name) => total + (results[name] ?? 0), 0);
  const link = (row, names) => counted({ ...scope, commitment: row.name, commitment_status: names.join(",") }, format.count(sum(row, names)));
  const linkOf = ({ name }) => listOf({ ...scope, commitment: name });
  const columns = [
    ["Commitment", (row) => h("a.plain", { href: linkOf(row) }, row.name), "wide"],
    ["Results", (row) => meter(...OUTCOMES.map(([, names, color]) => [sum(row, names), color])), "spare"],
    ...OUTCOMES.map(([title, names]) => [title, (row) => (sum(row, names) ? link(row, names) : muted("0")), "number"]),
  ];
  return table(columns, commitments, linkOf);
}

function toolTable(tools, scope) {
  const filters = ({ name }) => ({ ...scope, tool: name });
  const columns = [
    ["Tool", ({ name }) => name || muted("Name not recorded"), "wide"],
    ["Calls", ({ calls }) => format.count(calls), "number"],
    ["Answers", (row) => counted(filters(row), format.count(row.answers)), "number"],
  ];
  return tools.length ? table(columns, tools, (row) => listOf(filters(row))) : h("p.muted", "None.");
}

function findingTable(findings) {
  const linkOf = ({ id }) => href(`requests/${id}`);
  const about = ({ commitment, time, reason }) => [h("p.muted.wraps", `${commitment} · ${format.minute(time)}`), reason && h("p.muted", reason)];
  const columns = [
    ["Result", ({ status }) => badge(status)],
    ["Request", (row) => [h("a.plain", { href: linkOf(row) }, preview(row.preview)), about(row)], "wide"],
  ];
  return findings.length ? table(columns, findings, linkOf) : h("p.muted", "No commitment was broken.");
}

export default async function contracts({ query, signal }) {
  const asked = { range: rangeOf(query, "30d"), policy: query.policy };
  const [found, { policies }] = await Promise.all([get("dashboard/api/contracts", asked, signal), get("dashboard/api/setup", {}, signal)]);
  const head = heading(
    "Contracts",
    "How the chosen answers kept their commitments. A cache hit is not checked again, and does not count.",
    (policies.length > 1 || asked.policy) && namePicker("Policy", policies, asked.policy, (policy) => go("contracts", { ...asked, policy })),
    rangeTabs("contracts", asked, asked.range),
    refresh(),
  );
  if (!found.checked && !found.not_run && !found.commitments.length) {
    const how = "No answer in this range was held to a contract. Give a policy commitments, and every answer is held to them:";
    return [head, empty("No contract results", h("p", how), h("pre", EXAMPLE))];
  }
  const scope = { policy: asked.policy, since: found.since, until: found.until };
  const answers = (contract, count) => counted({ ...scope, contract }, format.plural(count, "answer"));
  const read = Math.max(0, found.tool_calls - found.unread_tool_calls);
  const unread = `${format.count(found.unread_tool_calls)} of ${format.plural(found.tool_calls, "call")} unread, in `;
  return [
    head,
    figures(
      ["Checked", format.count(found.checked), [answers("checked", found.checked), found.not_run > 0 && ["; ", answers("not_run", found.not_run), " could not be"]]],
      ["Broken", format.share(found.broken, found.checked), answers("broken", found.broken)],
      ["Tool call coverage", format.share(read, found.tool_calls), [unread, answers("unread_tool_call", found.with_unread_tool_calls)]],
      ["Unread texts", format.count(found.unread_outputs), [answers("unread_output", found.unread_outputs), " whose text no commitment read"]],
    ),
    card(
      "Commitments",
      commitmentTable(found.commitments, scope),
      h("p.muted", "Replaced: a sample broke the commitment, and another was chosen in its place."),
      found.commitments_left_out > 0 && h("p.muted", `${format.count(found.commitments_left_out)} more with fewer failures are not listed.`),
    ),
    h(
      "div.columns",
      card("Latest findings", findingTable(found.findings)),
      card("Calls that no commitment read", toolTable(found.unread_tools, scope)),
    ),
  ];
}
