import { get } from "../api.js";
import { chart, meter, sparkline, timeLabels } from "../chart.js";
import { badge, card, empty, figures, firstSteps, go, h, heading, muted, namePicker, refresh, table } from "../dom.js";
import * as format from "../format.js";
import { counted, listOf, rangeOf, rangeTabs } from "../links.js";

const MAX_LINES = 6;
const OUTCOMES = [...format.VERDICTS, "failed"];

/** What became of an answer with the verdict `block`: its key in `blocks`, its name, and the filter that lists it. */
const BLOCKS = [
  ["withheld", "Blocked", { verdict: "block", delivered: "withheld" }],
  ["shadow", "Would have been blocked", { verdict: "block", delivered: "answer", probed: true }],
  ["delivered", "Delivered despite a block", { verdict: "block", delivered: "answer", probed: false }],
];

const requests = (count) => format.plural(count, "request");
const ofPair = (scope, { model, agent }) => ({ ...scope, model, agent });
const ofFall = ({ model, agent }, fall) => ({ model, agent, since: fall.start, until: fall.end });
const fallen = (pair, fall) => `${format.pair(pair)} fell from ${format.score(fall.baseline)} to ${format.score(fall.score)}`;
const fallsOf = (pairs) => pairs.flatMap((pair) => pair.regressions.map((fall) => ({ pair, fall })));

function blockKinds({ blocks }) {
  const found = BLOCKS.filter(([key]) => blocks[key]);
  return found.length ? found : BLOCKS.slice(0, 1);
}

function charts({ times, step_s: step, steps, pairs, total }, scope) {
  const during = (at, filters) => listOf({ ...scope, ...filters, since: times[at], until: times[at] + step });
  const over = {
    labels: timeLabels(times),
    titleOf: (at) => `${format.minute(times[at])} to ${format.clock(times[at] + step)}`,
    linkOf: (at) => steps[at] && { text: requests(steps[at].requests), href: during(at) },
  };
  const of = (rows, name) => rows.map((row) => row?.[name] ?? null);
  const part = (key, name, color) => ({ name, color, values: of(steps, key) });
  const stack = (title, ...series) => chart({ ...over, title, series, stacked: true, show: format.compact });
  const lines = (key, filters) => [
    ...pairs.slice(0, MAX_LINES).map((pair, at) => ({
      name: format.pair(pair),
      color: `c${at}`,
      values: of(pair.steps, key),
      linkOf: (at) => during(at, ofPair(filters, pair)),
    })),
    ...(pairs.length > MAX_LINES ? [{ ...part(key, "All", "c-unverified"), linkOf: (at) => during(at, filters) }] : []),
  ];
  const verdicts = OUTCOMES.map((verdict) => ({
    ...part(verdict, verdict, `c-${verdict}`),
    linkOf: (at) => during(at, { verdict }),
  }));
  const marks = fallsOf(pairs)
    .map(({ pair, fall }) => ({ at: times.findLastIndex((time) => time <= fall.start), name: "Regression", text: fallen(pair, fall) }))
    .filter(({ at }) => at >= 0);
  return [
    h(
      "div.grid.two",
      chart({ ...over, title: "Reliability: mean score", series: lines("score", { scored: true }), show: format.score, top: 1, marks }),
      stack("Verdicts", ...verdicts),
    ),
    h(
      "div.grid.three",
      stack("Tokens", part("prompt_tokens", "prompt", "c0"), part("completion_tokens", "completion", "c1")),
      stack("Upstream calls", part("calls", "samples and checks", "c0")),
      chart({ ...over, title: "Mean latency", series: lines("latency_ms"), show: format.duration }),
    ),
  ];
}

function pairTable({ pairs, pairs_left_out: leftOut, total }, scope) {
  const linkOf = (pair) => listOf(ofPair(scope, pair));
  const link = (pair, filters, text) => h("a", { href: listOf({ ...ofPair(scope, pair), ...filters }) }, text);
  const share = (countOf, filters) => (pair) => {
    const text = format.share(countOf(pair.total), pair.total.requests);
    return countOf(pair.total) ? link(pair, filters, text) : text;
  };
  const state = ({ regressions }) => regressions.length > 0 && badge(regressions.at(-1).end ? "recovered" : "regressed");
  const color = (pair) => (pairs.indexOf(pair) < MAX_LINES ? `c${pairs.indexOf(pair)}` : "c-unverified");
  const columns = [
    ["Agent and model", (pair) => h("a.plain", { href: linkOf(pair) }, format.pair(pair)), "wide"],
    ["", state, "bare"],
    ["Trend", (pair) => sparkline(pair.steps.map((step) => step?.score), color(pair)), "spare"],
    ["Score", (pair) => link(pair, { scored: true }, format.score(pair.total.score)), "number"],
    ["Verdicts", ({ total }) => meter(...OUTCOMES.map((name) => [total[name], `c-${name}`])), "spare"],
    ["Requests", (pair) => counted(ofPair(scope, pair), format.count(pair.total.requests)), "number"],
    ...blockKinds(total).map(([key, name, filters]) => [name, share(({ blocks }) => blocks[key], filters), "number"]),
    ...(total.failed ? [["Failed", share(({ failed }) => failed, { verdict: "failed" }), "number"]] : []),
    ["Tokens", ({ total }) => format.compact(format.tokens(total)), "number"],
    ["Cost", ({ total }) => [format.usd(total.cost_usd), total.cost_usd != null && total.unpriced > 0 && " or more"], "number"],
    ["Latency", ({ total }) => format.duration(total.latency_ms), "number"],
  ];
  const more = leftOut > 0 && h("p.muted", `${format.count(leftOut)} more are not listed. Pick a model or an agent to see them.`);
  return card("By agent and model", table(columns, pairs, linkOf), more);
}

function outcomes({ total, stored }, scope) {
  const tile = (title, count, filters, whole = total.requests) => [title, format.share(count, whole), counted({ ...scope, ...filters }, requests(count))];
  const verdict = (title, name) => tile(title, total[name], { verdict: name });
  const rare = (title, name) => (total[name] ? [verdict(title, name)] : []);
  return figures(
    ["Reliability", format.score(total.score), ["mean of ", counted({ ...scope, scored: true }, format.plural(total.scored, "score"))]],
    verdict("Passed", "pass"),
    verdict("Open", "open"),
    verdict("Flagged", "flag"),
    ...blockKinds(total).map(([key, name, filters]) => tile(name, total.blocks[key], filters, stored)),
    ...rare("Declined", "abstain"),
    ...rare("Unverified", "unverified"),
    ...rare("Failed", "failed"),
  );
}

function spend(total, scope) {
  const link = (filters, text) => counted({ ...scope, ...filters }, text);
  const all = () => link({}, requests(total.requests));
  const { confirmed, overruled, undecided, interval } = total.spot_checks;
  const spotChecks = (result, count) => link({ spot_result: result }, `${format.count(count)} ${result}`);
  const priced = (text) => h("a", { href: listOf({ ...scope, priced: true }) }, text);
  const unpriced = [
    total.unpriced > 0 && link({ priced: false }, `${format.count(total.unpriced)} of ${requests(total.requests)}`),
    total.unpriced_afterwards > 0 && [total.unpriced > 0 && ", ", format.plural(total.unpriced_afterwards, "later check")],
  ].filter(Boolean);
  const tiles = [
    ["Tokens", format.compact(format.tokens(total)), [`in ${format.plural(total.calls, "call")} for `, all()]],
    ["Latency", format.duration(total.latency_ms), ["mean of ", all()]],
    ["Cost", format.usd(total.cost_usd), unpriced.length ? ["unpriced and left out: ", unpriced] : ["for ", all()]],
    [
      "Verifying added",
      format.usd(total.added_cost_usd),
      total.cost_usd != null && ["to ", priced(`${format.usd(total.cost_usd - total.added_cost_usd)} for one call each`)],
    ],
    total.could_be_sent_on > 0 && [
      "Sent on",
      format.share(total.sent_on, total.could_be_sent_on),
      [link({ escalated: true, original: true }, format.count(total.sent_on)), " of ", link({ could_be_sent_on: true }, requests(total.could_be_sent_on))],
    ],
    total.compared > 0 && [
      "Strong model alone",
      format.usd(total.strong_alone_usd),
      ["estimated, for ", link({ compared: true }, requests(total.compared)), ` that cost ${format.usd(total.compared_cost_usd)}`],
    ],
    (interval || undecided > 0) && [
      "Passes overruled",
      format.share(overruled, confirmed + overruled),
      [
        [spotChecks("overruled", overruled), ", ", spotChecks("confirmed", confirmed)],
        undecided > 0 && [", ", spotChecks("undecided", undecided)],
        interval && `; 95% interval ${interval.map((end) => format.share(end, 1)).join(" to ")}`,
      ],
    ],
  ];
  return figures(...tiles.filter(Boolean));
}

const alarm = ({ pair, fall }) =>
  h(
    "div.notice.bad",
    h("p", h("strong", "Regression: "), `${fallen(pair, fall)}, starting ${format.minute(fall.start)}.`),
    h("p", "See the ", counted(ofFall(pair, fall), requests(fall.requests))),
  );

function dipTable(dips) {
  const period = ({ start, end }) => `${format.minute(start)} to ${format.minute(end)}`;
  const columns = [
    ["Dip", ({ pair, fall }) => [h("p", fallen(pair, fall)), muted(period(fall))], "wide wraps"],
    ["Requests", ({ pair, fall }) => counted(ofFall(pair, fall), format.count(fall.requests)), "number"],
  ];
  const latestFirst = dips.toSorted((one, other) => other.fall.start - one.fall.start);
  return dips.length > 0 && card("Recovered regressions", h("div.scrolls", table(columns, latestFirst, ({ pair, fall }) => listOf(ofFall(pair, fall)))));
}

export default async function overview({ query, signal }) {
  const { model, agent } = query;
  const range = rangeOf(query, "24h");
  const asked = { range, model, agent };
  const trend = await get("dashboard/api/trend", asked, signal);
  const { total, times, stored } = trend;
  const head = heading(
    "Overview",
    null,
    namePicker("Model", trend.models, model, (model) => go("overview", { ...asked, model })),
    namePicker("Agent", trend.agents, agent, (agent) => go("overview", { ...asked, agent })),
    rangeTabs("overview", asked, range),
    refresh(),
  );
  if (!trend.pairs.length) {
    const { records } = await get("audit", { limit: 1 }, signal);
    if (!records.length) return [heading("Overview", null, refresh()), firstSteps()];
    const advice = `Pick a longer range, or another model or agent. The latest request came on ${format.minute(records[0].time)}.`;
    return [head, empty("No requests in this range", h("p", advice))];
  }
  const scope = { model, agent, since: times[0], until: times.at(-1) + trend.step_s };
  const falls = fallsOf(trend.pairs);
  const gone = `The records of ${requests(total.requests - stored)} were deleted, or removed to keep to audit.max_bytes.`;
  return [
    head,
    falls.filter(({ fall }) => !fall.end).map(alarm),
    stored < total.requests && h("p.muted", `${gone} The lists and the tiles for blocks lack them, and the other figures count them.`),
    h("div.stack.tiles", outcomes(trend, scope), spend(total, scope)),
    charts(trend, scope),
    dipTable(falls.filter(({ fall }) => fall.end)),
    pairTable(trend, scope),
  ];
}
