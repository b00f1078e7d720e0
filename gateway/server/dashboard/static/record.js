// One record, as the request view, the review queue and the playground show it.

import { checksOf, faultsOf, remediationOf } from "./checks.js";
import { deliveryOf } from "./delivery.js";
import { badge, card, facts, h, href, muted, preview, table, toneOf } from "./dom.js";
import * as format from "./format.js";
import { spanOf } from "./highlight.js";
import { chosenOf, isCorrected, samplesOf, toolCall } from "./samples.js";

const NEVER_KEPT = "No text was recorded: audit.content is none, or the request said no-store.";
const NO_LONGER_KEPT = "The text has passed audit.retention_days or audit.max_bytes. The label and the scores are kept.";

export const labelOf = (correct) => correct != null && badge(correct ? "right" : "wrong");

function sentOn({ cause, model, error }) {
  const why = format.CAUSES[cause] ?? format.words(cause);
  if (error) return h("span", "It was to be sent on to ", h("b", model), ` because ${why}, but got no answer there. ${error}`);
  return h("span", "Sent on to ", h("b", model), ` because ${why}.`);
}

export function verdictOf(report) {
  const figure = (name, value) => value != null && h("div", h("dt", name), h("dd", value));
  const faults = faultsOf(report);
  return h(
    `div.verdict.${toneOf(report.verdict)}`,
    h(
      "div.conclusion",
      h("strong", report.verdict),
      h("span", format.REASONS[report.reason] ?? format.words(report.reason)),
      report.escalation && sentOn(report.escalation),
      faults.length > 0 && h("span", "See below: ", h("b", faults.join(", "))),
      report.fields.length > 0 && h("span", "In dispute: ", h("code", report.fields.join(", "))),
    ),
    h(
      "dl",
      figure("Score", report.score == null ? null : format.score(report.score)),
      figure("Risk", report.risk == null ? null : format.share(report.risk, 1)),
      figure("Agreed", report.agreed),
      figure("Contradiction", report.contradiction?.toFixed(2)),
      figure("Variance", report.variance?.toFixed(2)),
    ),
  );
}

/** What the samples disagree on. `text` is the chosen sample's, if it is at hand. Older records have no evidence. */
export function evidenceOf({ evidence = [] }, text) {
  function subject(item) {
    const span = text && item.start != null && spanOf(text, item);
    const quoted = span && text.slice(span.start, span.end);
    if (!item.field && !quoted) return muted("Part of the answer");
    return [item.field && h("code", item.field), quoted && h("q", { dir: "auto" }, quoted)];
  }
  const rival = ({ value, count }) =>
    h("li", value ? h("bdi", value) : muted(value === null ? "Not shown" : "Empty"), muted(` · ${format.plural(count, "sample")}`));
  const row = (item) => h("li", subject(item), h("ul.rivals", item.values.map(rival)));
  return evidence.length > 0 && [h("h3", "Evidence"), h("ul.evidence", evidence.map(row))];
}

const turn = (who, text) => h("li", h("b", who), text == null ? muted("Text not recorded") : h("p.text", { dir: "auto" }, text));

function conversationOf({ conversation, turns_left_out: leftOut }) {
  const note = leftOut > 0 && h("p.muted", `${format.plural(leftOut, "earlier turn")} not recorded.`);
  if (!conversation?.length) return note;
  const turns = h("ol.conversation", conversation.map(({ role, text }) => turn(role, text)));
  return h("details", { open: conversation.some(({ role }) => role === "assistant") }, h("summary", "The conversation before"), note, turns);
}

const toolResultsOf = ({ tool_results: results }) =>
  results?.length > 0 &&
  h("details", { open: true }, h("summary", "Tool results that came with it"), h("ol.conversation", results.map(({ name, text }) => turn(name ?? "tool", text))));

const failureOf = ({ reason }) =>
  h("div.verdict.bad", h("div.conclusion", h("strong", "failed"), h("span", "The request got no verdict: ", h("code", reason))));

function passedOver({ samples }) {
  const faulty = samples.filter(({ faults }) => faults);
  const results = faulty.flatMap(({ faults }) => faults.contract?.results ?? []);
  const broken = [...new Set(results.filter(({ status }) => toneOf(status) === "bad").map(({ commitment }) => commitment))];
  const why = broken.length ? ["breaking ", h("b", broken.join(", "))] : "failing a check";
  return faulty.length > 0 && h("p.passed-over", `${format.plural(faulty.length, "sample")} passed over for `, why, ".");
}

/** A request that is refused for its form leaves no model or question on record, whatever it held. */
const askedOf = ({ verdict, model }, text) => (verdict === "failed" && !model && text === "" ? muted("Refused before its messages were read") : preview(text));

/** The cache holds the report that the client got, and a block's has no values. The source's record has them. */
function recordedEvidence(record) {
  const holder = record.sourceRecord?.reliability ? record.sourceRecord : record;
  return evidenceOf(holder.reliability, chosenOf(holder)?.text);
}

export const questionOf = (record) =>
  h(
    "section.card.question",
    h("p.muted", `${format.pair(record)} · ${format.second(record.time)}`),
    conversationOf(record),
    record.question === null
      ? h("p.muted", record.answer_digest === undefined ? NEVER_KEPT : NO_LONGER_KEPT)
      : h("p.text.asked", { dir: "auto" }, askedOf(record, record.question)),
    toolResultsOf(record),
    deliveryOf(record),
    record.reliability ? [verdictOf(record.reliability), passedOver(record), recordedEvidence(record)] : failureOf(record),
  );

const asJson = (title, value) => h("details", h("summary", title), h("pre", JSON.stringify(value, null, 2)));

const versionOf = (sample) => [sample.model, sample.system_fingerprint].filter(Boolean).join(" · ");

function costOf({ cost_usd: cost, added_cost_usd: added }) {
  if (cost == null) return "Not known";
  if (added < 0) return `${format.usd(cost)}; the cache saved ${format.usd(-added)}`;
  return added ? `${format.usd(cost)}, of which verifying added ${format.usd(added)}` : format.usd(cost);
}

const SPOT_RESULTS = {
  confirmed: "gave the same answer.",
  overruled: "gave another answer.",
  undecided: "declined, or gave another of many right answers.",
};

function spotCheckOf({ result, model, answer, usage }) {
  const cost = usage.cost_usd == null ? "Its cost is not known." : `It cost ${format.usd(usage.cost_usd)} more.`;
  return card(
    "Spot check",
    h("p", badge(result === "overruled" ? "warn" : result === "confirmed" ? "pass" : result, result), " ", h("b", model), ` ${SPOT_RESULTS[result]}`),
    answer.text === undefined ? h("p.muted", "Text not recorded") : answer.text && h("p.text", { dir: "auto" }, answer.text),
    answer.tool_calls.map((call) => toolCall(call)),
    h("p.muted", `This is a model's label, and is kept apart from people's. ${cost}`),
  );
}

function detailsOf(record) {
  const link = (name) => record[name] && h("a", { href: href("requests", { [name]: record[name] }) }, record[name]);
  const spent = `${format.count(record.prompt_tokens)} prompt, ${format.count(record.completion_tokens)} completion`;
  const versions = [...new Set(record.samples.map(versionOf))].filter(Boolean).join(", ");
  return card(
    "Details",
    facts(
      ["Model", link("model")],
      [record.probed && record.answered_by ? "Would be answered by" : "Answered by", record.answered_by ?? versions],
      record.answered_by && ["Model versions", versions],
      ["Agent", link("agent")],
      ["Run", record.run && h("a", { href: href(`runs/${record.run}`) }, "Step by step")],
      ["Client key", record.client],
      ["Policy", [link("policy"), `, mode ${record.mode}`]],
      ["Spend", `${format.plural(record.calls, "call")}; tokens: ${spent}`],
      ["Cost", costOf(record)],
      record.strong_alone_usd != null && ["Strong model alone", `About ${format.usd(record.strong_alone_usd)}`],
      ["Latency", `${format.duration(record.duration_ms)}, cache ${record.cache}`],
      record.reliability?.replaced && ["Chosen", "Not the client's own sample"],
      ["Id", h("code", record.id)],
    ),
    asJson("Policy settings that differ from the defaults", record.settings),
    asJson("Scoring models and versions", { ...record.models, gateway: record.version, scorer: record.scorer_version }),
    record.context && asJson("Context", record.context),
    record.request && asJson("Whole request", record.request),
  );
}

export function groundsOf(record) {
  const spotCheck = record.spot_check && spotCheckOf(record.spot_check);
  const report = record.reliability;
  const findings = [spotCheck, report && [remediationOf(report), checksOf(report, isCorrected(record))]].flat(2).filter(Boolean);
  return [samplesOf(record), h("div.columns", findings.length > 0 && h("div.stack", findings), detailsOf(record))];
}

const asides = ({ loop, reason, cache }) => [loop && reason !== "loop" ? " · loop" : null, cache === "hit" && muted(" · cached")];

/** A block does not say whether the client got the answer, and other verdicts suggest that it did. */
const fateOf = ({ verdict, delivered }) => (delivered === "withheld" ? "withheld" : verdict === "block" && "served");

export function recordTable(records) {
  const linkOf = (record) => href(`requests/${record.id}`);
  return table(
    [
      ["Verdict", (record) => [badge(record.verdict), fateOf(record) && h("span.muted.fate", fateOf(record))]],
      ["Question", (record) => h("a.plain", { href: linkOf(record), dir: "auto" }, askedOf(record, record.preview)), "wide"],
      ["Reason", (record) => [format.words(record.reason), ...asides(record)], "bare"],
      ["Score", (record) => format.score(record.score), "number"],
      ["Agent and model", (record) => h("span.name", { title: format.pair(record) }, format.pair(record)), "bare"],
      ["Tokens", (record) => format.count(format.tokens(record)), "number spare"],
      ["Cost", (record) => format.usd(record.cost_usd), "number spare"],
      ["Latency", (record) => format.duration(record.duration_ms), "number spare"],
      ["Label", (record) => labelOf(record.correct)],
      ["Time", (record) => muted(format.second(record.time)), "bare"],
    ],
    records,
    linkOf,
  );
}
