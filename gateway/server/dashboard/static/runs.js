// What the list of runs and a run's page both say about a run.

import { badge, h, href } from "./dom.js";
import * as format from "./format.js";

const STATES = { answered: "pass", calling_tools: "plain", looping: "warn", withheld: "block", failed: "fail" };

export const stateOf = (run) => [
  badge(STATES[run.state], format.words(run.state)),
  run.recovered && badge("warn", "looped, recovered"),
  run.loops > 0 && !run.recovered && run.state !== "looping" && badge("warn", "in a loop"),
];

export const namesOf = ({ agent, models }) => format.pair({ agent, model: models.join(", ") });

const requests = (run, filters) => href("requests", { run: run.id, ...filters });
/** Without the loop watch, a count of 0 would read as "no loops". */
const ifWatched = (run, count) => (run.steps === null && !count ? null : count);
const linked = (value, link, show = format.count) => (value > 0 ? h("a", { href: link }, show(value)) : format.count(value));

/** Each figure has its title, and a function that gives its value as a link to the records that it counts. */
export const FIGURES = [
  ["Turns", (run) => linked(run.turns, requests(run))],
  ["Steps", (run) => linked(run.steps, href(`requests/${run.steps_at}`))],
  ["Loops", (run) => linked(ifWatched(run, run.loops), href(`runs/${run.id}`, { only: "loops" }))],
  ["Loop detections", (run) => linked(ifWatched(run, run.looping_turns), requests(run, { loop: true }))],
  ["Resets", (run) => linked(run.resets, href(`runs/${run.id}`, { only: "resets" }))],
  ["Failed turns", (run) => linked(run.failed_turns, requests(run, { verdict: "failed" }))],
  ["Tokens", (run) => linked(run.tokens, requests(run), format.compact)],
];
