// What each check found.

import { badge, card, h, muted } from "./dom.js";
import * as format from "./format.js";

const TITLES = { sources: "Sources", claims: "Claims", second_model: "Second model", contract: "Contract", loop: "Loop watch" };

const finding = (status, title, ...notes) =>
  h("li", badge(status), h("div", h("p.text", { dir: "auto" }, title), notes.map((note) => note && h("p.muted.text", note))));

/** For a claim that is unsupported, or that a judge decided, the passage is only the nearest one, and may be about something else. */
function passageOf({ status, passage, reason }) {
  if (reason || !passage) return null;
  if (status === "unsupported") return "No passage of the sources bears this out.";
  return `${status === "contradicted" ? "Contradicted by" : "Source"}: ${passage}`;
}

export const claimList = (claims) =>
  h(
    "ul.findings",
    [...claims]
      .sort((a, b) => b.flagged - a.flagged)
      .map((claim) =>
        finding(
          claim.status,
          claim.text ?? muted("Text not recorded"),
          passageOf(claim),
          claim.reason && `Judge: ${claim.reason}`,
          `Confidence ${format.score(claim.confidence)}` +
            (claim.vss_score == null ? "" : `, stability ${format.score(claim.vss_score)}`) +
            (claim.flagged ? ", flagged" : ""),
        ),
      ),
  );

export const correction = (text, title = "Suggested correction") =>
  text && h("div.quote", h("h3", title), h("p.text", { dir: "auto" }, text));

export const leftOut = (count) => count > 0 && h("p.muted", `Not checked: at least ${format.plural(count, "more claim")}.`);

const resultList = (results) =>
  h(
    "ul.findings",
    results.map((it) =>
      finding(it.status, [it.commitment, it.decided_by && muted(` by the ${it.decided_by}`)], it.terms && `Terms: ${it.terms}`, it.reason),
    ),
  );

const BODIES = {
  sources: (check) => claimList(check.sentences ?? []),
  claims: (check, wasCorrected) => [
    claimList(check.claims ?? []),
    leftOut(check.claims_left_out),
    correction(check.corrected_response, check.corrected && wasCorrected ? "Correction, served in its place" : undefined),
  ],
  second_model: (check) =>
    h(
      "ul.findings",
      (check.models ?? []).map(({ model, stance, error }) =>
        finding(stance, model, error, check.answers?.find((answer) => answer.model === model)?.text),
      ),
    ),
  contract({ results = [], unexamined }) {
    const unread = (unexamined?.tool_calls ?? []).map((call) => call.name ?? `call ${call.index + 1}`);
    if (unexamined?.output) unread.push("the text");
    return [
      resultList(results),
      unread.length > 0 && h("p.muted", `No commitment read: ${unread.join(", ")}.`),
    ];
  },
  loop: (check) => [
    check.kind && h("p", h("b", format.words(check.kind)), check.evidence && `: ${check.evidence}`),
    check.steps != null &&
      h(
        "p.muted",
        `${format.plural(check.steps, "step")}, entropy ${format.score(check.entropy)} bits, ${format.plural(check.resets, "reset")}.`,
        check.history_changed && " The upstream got a changed history.",
      ),
  ],
};

const titleOf = (name) => TITLES[name] ?? format.words(name);

export const faultsOf = ({ checks }) =>
  Object.keys(checks)
    .filter((name) => name !== "loop" && ["warn", "fail"].includes(checks[name].status))
    .map(titleOf);

/** Why a sample was passed over. */
export const sampleFaults = (faults) =>
  Object.entries(faults).map(([name, check]) =>
    h(
      "div.faults",
      h("h3", `It failed the check: ${titleOf(name)}`),
      check.error && h("p", check.error),
      check.results ? resultList(check.results.filter(({ status }) => !["pass", "skipped"].includes(status))) : BODIES[name]?.(check),
    ),
  );

export const checksOf = ({ checks }, wasCorrected = true) =>
  Object.entries(checks).map(([name, check]) =>
    card(
      [titleOf(name), badge(check.status), check.action && muted(`action: ${check.action}`)],
      check.error && h("p", check.error),
      BODIES[name]?.(check, wasCorrected),
    ),
  );

export const remediationOf = ({ remediation }) =>
  remediation.length > 0 &&
  card("Remediation", h("ul.findings", remediation.map(({ severity, fix, evidence }) => finding(severity, h("b", fix), evidence))));
