import { get } from "../api.js";
import { chart } from "../chart.js";
import { badge, card, empty, figures, h, heading, href, muted, preview, refresh } from "../dom.js";
import * as format from "../format.js";
import { FIGURES, namesOf, stateOf } from "../runs.js";
import { toolCall } from "../samples.js";

const ACTIONS = { warn: "flagged", nudge: "nudged", reset: "history reset", block: "blocked" };
const ONLY = { loops: "Turns that detected a loop", resets: "Turns that reset the history" };

const loopText = ({ kind, action, evidence }) => `Loop (${format.words(kind)}), ${ACTIONS[action] ?? action}. ${evidence ?? ""}`;
const recordOf = (turn) => href(`requests/${turn.id}`);
const scrollToTurn = (id) => document.getElementById(id)?.scrollIntoView();

function loopList(run, loops) {
  // A link to the address that is open already changes nothing, so it scrolls by itself.
  const link = (words, { id, number }) =>
    h("a", { href: href(`runs/${run.id}`, { turn: id }), onclick: ({ target }) => target.hash === location.hash && scrollToTurn(id) }, `${words} turn ${number}`);
  const item = (loop) =>
    h(
      "li",
      h("p", loopText(loop)),
      h(
        "p.controls",
        link("Began at", loop.began),
        link("Detected at", loop.detected),
        loop.ended.id !== loop.detected.id && link("Last seen at", loop.ended),
        loop.is_over ? badge("recovered") : badge("warn", "not over"),
      ),
    );
  return loops.length > 0 && card("Loops", h("div.scrolls", h("ol.loops", loops.map(item))));
}

const resultOf = ({ name, text }, title = "Result") =>
  h("div.result", muted(title, name && ` of ${name}`), text ? h("p.text", { dir: "auto" }, text) : h("p.muted", text === "" ? "Empty" : "Text not recorded"));

function silenceOf({ delivered, error }) {
  if (delivered === "error") return h("p.alarm", `The request failed${error?.status ? ` with status ${error.status}` : ""}. ${error?.message ?? ""}`);
  return h("p.muted", delivered === "withheld" ? "The answer was withheld, so the agent got none of it." : "An answer without recorded text.");
}

function turnOf(turn, loops, chosen) {
  const { loop, number, tool_calls: calls } = turn;
  const beginning = loops.find(({ began }) => began.number === number);
  const isInLoop = loops.some(({ began, ended }) => began.number <= number && number <= ended.number);
  const facts = [
    loop.steps > 0 && `after step ${loop.steps}`,
    loop.entropy != null && `entropy ${format.score(loop.entropy)}`,
    turn.score != null && `score ${format.score(turn.score)}`,
    format.plural(turn.tokens, "token"),
  ];
  return h(
    isInLoop ? "li.looping" : "li",
    { id: turn.id, "aria-current": turn.id === chosen && "true" },
    h(
      "header",
      h("a", { href: recordOf(turn) }, `Turn ${number}`),
      badge(turn.verdict),
      muted(facts.filter(Boolean).join(" · ")),
      h("span.support", format.second(turn.time)),
    ),
    turn.given.map((result) => resultOf(result, "Earlier result")),
    turn.follow_up && h("div.quote", muted("The user"), h("p.text", { dir: "auto" }, turn.follow_up)),
    beginning && h("p.alarm.began", `A loop began here, with step ${beginning.since}. It was detected at turn ${beginning.detected.number}.`),
    loop.kind && h("p.alarm", loopText(loop)),
    (turn.delivered === "error" || turn.delivered === "withheld" || !(turn.text || calls.length)) && silenceOf(turn),
    turn.text && h("p.text", { dir: "auto" }, turn.text),
    calls.map((call) => h("div.step", toolCall(call), call.result && resultOf({ text: call.result.text }))),
  );
}

function charts(turns, loops) {
  const placeOf = ({ id }) => turns.findIndex((turn) => turn.id === id);
  const marks = loops.map((loop) => ({ at: placeOf(loop.began), name: "A loop began", text: loopText(loop) })).filter(({ at }) => at >= 0);
  const over = {
    labels: turns.map(({ number }) => String(number)),
    titleOf: (at) => `Turn ${turns[at].number}`,
    linkOf: (at) => ({ text: "Open its request", href: recordOf(turns[at]) }),
    marks,
  };
  const entropy = { name: "bits", color: "c0", values: turns.map(({ loop }) => loop.entropy ?? null) };
  const spent = { name: "tokens", color: "c0", values: turns.map((turn) => turn.tokens) };
  const limit = { value: turns.at(-1).entropy_threshold, name: "Threshold" };
  return h(
    "div.grid.two",
    chart({ ...over, title: "Entropy of tool use, by turn", series: [entropy], limit, show: format.score, hasDots: true }),
    chart({ ...over, title: "Tokens, by turn", series: [spent], stacked: true, show: format.compact }),
  );
}

/** `pages` holds the id of each page's first turn. */
function pager(run, { pages, page }, only) {
  const to = (text, at) => at !== page && pages[at] && h("a.button", { href: href(`runs/${run.id}`, { only, turn: pages[at] }) }, text);
  const position = muted(`Page ${page + 1} of ${pages.length}`);
  return pages.length > 1 && h("div.controls.pages", position, to("First", 0), to("Earlier", page - 1), to("Later", page + 1), to("Last", pages.length - 1));
}

export default async function run({ id, query: { turn, only }, signal, kept }) {
  const found = await get(`dashboard/api/runs/${encodeURIComponent(id)}`, { turn, only }, signal);
  const { run, loops, turns } = found;
  if (!run) return empty("No such run", h("p", "Its records may have been deleted. ", h("a", { href: href("runs") }, "See all runs")));
  // After Back, the reader's own place wins.
  if (turn && !kept.wasShown) requestAnimationFrame(() => scrollToTurn(turn));
  kept.wasShown = true;
  const range = turns.length > 0 && muted(`${turns[0].number} to ${turns.at(-1).number} of ${format.count(run.turns)}`);
  return [
    heading("Agent run", namesOf(run), h("a.button", { href: href("requests", { run: id }) }, "Its requests"), refresh()),
    card(null, h("p.text.asked", { dir: "auto" }, preview(run.task)), h("p.states", stateOf(run))),
    figures(...FIGURES.map(([title, value]) => [title, value(run)])),
    loopList(run, loops),
    !only && charts(turns, loops),
    card(
      only ? [ONLY[only], h("a", { href: href(`runs/${id}`) }, "Show all turns")] : ["Turns", range],
      pager(run, found, only),
      turns.length ? h("ol.turns", turns.map((it) => turnOf(it, loops, turn))) : h("p.muted", "There are none."),
      pager(run, found, only),
    ),
  ];
}
