import { get } from "../api.js";
import { chart, sparkline } from "../chart.js";
import { badge, card, empty, h, heading, muted, refresh, table } from "../dom.js";
import * as format from "../format.js";

const MAX_NAMED = 3;
const MAX_NAME_CHARS = 80;

/** Unknown if any case's score is, since leaving out a weak case would raise the line. */
function mean(results) {
  if (results.some(({ score }) => score == null)) return null;
  return results.reduce((sum, { score }) => sum + score, 0) / results.length;
}

const caseOf = ({ name, results }) => [
  h("p", { title: name, dir: "auto" }, name),
  results.at(-1)?.reasons.map((reason) => h("p.reason", reason)),
];

function change({ results }) {
  const [before, now] = [results.slice(0, -1).findLast((result) => result?.score != null)?.score, results.at(-1)?.score];
  if (before == null || now == null || Math.abs(now - before) < 0.005) return muted("–");
  return h(now < before ? "span.alarm" : "span", `${now < before ? "−" : "+"}${format.score(Math.abs(now - before))}`);
}

function evalOf({ name, target, times, cases }) {
  const inRun = times.map((_, at) => cases.map(({ results }) => results[at]).filter(Boolean));
  const marks = inRun.flatMap((results, at) => {
    const failed = cases.filter((it) => it.results[at]?.passed === false).map(({ name }) => name.slice(0, MAX_NAME_CHARS));
    const named = failed.slice(0, MAX_NAMED).join(" · ") + (failed.length > MAX_NAMED ? " · …" : "");
    const text = `${failed.length} of ${format.plural(results.length, "case")} failed: ${named}`;
    return failed.length ? [{ at, name: "A case failed", text }] : [];
  });
  const hasFailed = ({ results }) => results.at(-1)?.passed === false;
  const columns = [
    ["Latest", (row) => (row.results.at(-1) ? badge(hasFailed(row) ? "fail" : "pass") : badge("not run"))],
    ["Case", caseOf, "wide"],
    ["Trend", ({ results }) => sparkline(results.map((result) => result?.score), "c0")],
    ["Score", ({ results }) => format.score(results.at(-1)?.score), "number"],
    ["Change", change, "number"],
  ];
  return h(
    "section.stack.eval",
    h("h2", name, muted(`${target} · ${format.plural(times.length, "run")}, the last on ${format.minute(times.at(-1))}`)),
    h(
      "div.grid.two",
      chart({
        title: "Consistency, by run",
        labels: times.map(times.at(-1) - times[0] > 86_400 ? format.day : format.clock),
        titleOf: (at) => format.second(times[at]),
        series: [{ name: "Mean of the cases", color: "c0", values: inRun.map(mean) }],
        show: format.score,
        top: 1,
        hasDots: true,
        marks,
      }),
      card(null, h("div.scrolls", table(columns, [...cases].sort((a, b) => hasFailed(b) - hasFailed(a))))),
    ),
  );
}

export default async function evals({ signal }) {
  const { evals, limit } = await get("dashboard/api/evals", {}, signal);
  return [
    heading("Evals", `Up to ${limit} runs of each eval, from this machine's history. A call that failed counts as 0.`, refresh()),
    evals.length
      ? evals.map(evalOf)
      : empty("No eval results", h("p", "Run ", h("code", "quorum eval"), " on this machine, and each case's consistency appears here, run by run.")),
  ];
}
