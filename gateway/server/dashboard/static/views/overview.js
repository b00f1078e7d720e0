import { get } from "../api.js";
import { chart, meter, sparkline, timeLabels } from "../chart.js";
import { badge, card, empty, figures, firstSteps, go, h, heading, href, namePicker, refresh, table, tabs } from "../dom.js";
import * as format from "../format.js";

const RANGES = ["1h", "24h", "7d", "30d"];
const MAX_LINES = 6;

const fallen = (pair, fall) =>
  `${format.pair(pair)} fell from ${format.score(fall.baseline)} to ${format.score(fall.score)}`;

function charts({ times, step_s: step, steps, pairs }) {
  const over = { labels: timeLabels(times), titleOf: (at) => `${format.minute(times[at])} to ${format.clock(times[at] + step)}` };
  const of = (rows, name) => rows.map((row) => row?.[name] ?? null);
  const stack = (title, ...parts) => {
    const series = parts.map(([key, name, color]) => ({ name, color, values: of(steps, key) }));
    return chart({ ...over, title, series, stacked: true, show: format.compact });
  };
  const lines = (key) => [
    ...pairs.slice(0, MAX_LINES).map((pair, at) => ({ name: format.pair(pair), color: `c${at}`, values: of(pair.steps, key) })),
    ...(pairs.length > MAX_LINES ? [{ name: "All", color: "c-unverified", values: of(steps, key) }] : []),
  ];
  const marks = pairs
    .flatMap((pair) => pair.regressions.map((fall) => ({ at: times.indexOf(fall.time), name: "Regression", text: fallen(pair, fall) })))
    .filter(({ at }) => at >= 0);
  return [
    h(
      "div.grid.two",
      chart({ ...over, title: "Reliability: mean score", series: lines("score"), show: format.score, top: 1, marks }),
      stack("Verdicts", ...format.VERDICTS.map((verdict) => [verdict, verdict, `c-${verdict}`])),
    ),
    h(
      "div.grid.three",
      stack("Tokens", ["prompt_tokens", "prompt", "c0"], ["completion_tokens", "completion", "c1"]),
      stack("Upstream calls", ["calls", "samples and checks", "c0"]),
      chart({ ...over, title: "Mean latency", series: lines("latency_ms"), show: format.duration }),
    ),
  ];
}

function pairTable({ pairs, pairs_left_out: leftOut }, range) {
  const linkOf = ({ model, agent }) => href("requests", { model, agent, since: range });
  const state = ({ regressions }) => regressions.length > 0 && badge(regressions.at(-1).recovered ? "recovered" : "regressed");
  const color = (pair) => (pairs.indexOf(pair) < MAX_LINES ? `c${pairs.indexOf(pair)}` : "c-unverified");
  const columns = [
    ["Agent and model", (pair) => h("a.plain", { href: linkOf(pair) }, format.pair(pair)), "wide"],
    ["", state],
    ["Trend", (pair) => sparkline(pair.steps.map((step) => step?.score), color(pair)), "roomy"],
    ["Score", ({ total }) => format.score(total.score), "number"],
    ["Verdicts", ({ total }) => meter(...format.VERDICTS.map((name) => [total[name], `c-${name}`])), "roomy"],
    ["Requests", ({ total }) => format.count(total.requests), "number roomy"],
    ["Blocked", ({ total }) => format.share(total.block, total.requests), "number roomy"],
    ["Tokens", ({ total }) => format.compact(format.tokens(total)), "number roomy"],
    ["Cost", ({ total }) => [format.usd(total.cost_usd), total.cost_usd != null && total.unpriced > 0 && " or more"], "number roomy"],
    ["Latency", ({ total }) => format.duration(total.latency_ms), "number roomy"],
  ];
  const more = leftOut > 0 && h("p.muted", `${format.count(leftOut)} more are not listed. Pick a model or an agent to see them.`);
  return card("By agent and model", table(columns, pairs, linkOf), more);
}

function money(total, sentOnLink) {
  const { confirmed, overruled, undecided, interval } = total.spot_checks;
  const unpriced = [
    total.unpriced > 0 && `${format.count(total.unpriced)} of ${format.plural(total.requests, "request")}`,
    total.unpriced_afterwards > 0 && format.plural(total.unpriced_afterwards, "later check"),
  ].filter(Boolean);
  const own = total.cost_usd - total.added_cost_usd;
  const range = interval && `; 95% interval ${interval.map((end) => format.share(end, 1)).join(" to ")}`;
  const tiles = [
    ["Cost", format.usd(total.cost_usd), unpriced.length ? `unpriced and left out: ${unpriced.join(", ")}` : `for ${format.plural(total.requests, "request")}`],
    ["Verifying added", format.usd(total.added_cost_usd), total.cost_usd != null && `to ${format.usd(own)} for one call each`],
    total.could_be_sent_on > 0 && [
      "Sent on",
      format.share(total.sent_on, total.could_be_sent_on),
      h("a", { href: sentOnLink }, `${format.count(total.sent_on)} of ${format.plural(total.could_be_sent_on, "request")}`),
    ],
    total.compared > 0 && [
      "Strong model alone",
      format.usd(total.strong_alone_usd),
      `estimated, for ${format.plural(total.compared, "request")} that cost ${format.usd(total.compared_cost_usd)}`,
    ],
    (interval || undecided > 0) && [
      "Passes overruled",
      format.share(overruled, confirmed + overruled),
      `${format.count(overruled)} of ${format.plural(confirmed + overruled, "spot check")}${range || ""}${undecided ? `; ${format.count(undecided)} more undecided` : ""}`,
    ],
  ];
  return figures(...tiles.filter(Boolean));
}

function alarms({ pairs }) {
  return pairs.flatMap((pair) =>
    pair.regressions
      .filter((fall) => !fall.recovered)
      .map((fall) => {
        const query = { model: pair.model, agent: pair.agent, verdict: "block,flag", since: new Date(fall.time * 1000).toISOString() };
        return h(
          "div.notice.bad",
          h("p", h("strong", "Regression: "), `${fallen(pair, fall)} around ${format.minute(fall.time)}.`),
          h("a", { href: href("requests", query) }, "See the requests"),
        );
      }),
  );
}

export default async function overview({ query, signal }) {
  const { range = "24h", model, agent } = query;
  const trend = await get("dashboard/api/trend", { range, model, agent }, signal);
  const { total } = trend;
  const head = heading(
    "Overview",
    null,
    namePicker("Model", trend.models, model, (model) => go("overview", { ...query, model })),
    namePicker("Agent", trend.agents, agent, (agent) => go("overview", { ...query, agent })),
    tabs("Range", RANGES.map((range) => [range, range, href("overview", { ...query, range })]), range),
    refresh(),
  );
  if (!trend.pairs.length) {
    const { records } = await get("audit", { limit: 1 }, signal);
    if (!records.length) return [heading("Overview", null, refresh()), firstSteps()];
    const advice = `Pick a longer range, or another model or agent. The latest request came on ${format.minute(records[0].time)}.`;
    return [head, empty("No requests in this range", h("p", advice))];
  }
  const verdict = (title, name) => {
    const link = href("requests", { model, agent, verdict: name, since: range });
    return [title, format.share(total[name], total.requests), h("a", { href: link }, format.plural(total[name], "request"))];
  };
  return [
    head,
    alarms(trend),
    figures(
      ["Reliability", format.score(total.score), `mean of ${format.plural(total.scored, "score")}`],
      verdict("Passed", "pass"),
      verdict("Open", "open"),
      verdict("Flagged", "flag"),
      verdict("Blocked", "block"),
      ["Tokens", format.compact(format.tokens(total)), `in ${format.plural(total.calls, "call")}`],
      ["Latency", format.duration(total.latency_ms), `mean of ${format.plural(total.requests, "request")}`],
    ),
    money(total, href("requests", { model, agent, escalated: "true", since: range })),
    charts(trend),
    pairTable(trend, range),
  ];
}
