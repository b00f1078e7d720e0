import { get } from "../api.js";
import { card, empty, field, go, h, heading, href, muted, namePicker, picker, preview, refresh, table } from "../dom.js";
import * as format from "../format.js";
import { FIGURES, namesOf, stateOf } from "../runs.js";

const AGES = [[undefined, "Any time"], ["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"]];
const LOOPED = [[undefined, "Looped or not"], ["true", "Looped"], ["false", "Never looped"]];

const linkOf = (run) => href(`runs/${run.id}`);
const COLUMNS = [
  ["State", (run) => h("span.states", stateOf(run))],
  ["Task", (run) => h("a.plain", { href: linkOf(run), dir: "auto" }, preview(run.task)), "wide"],
  ["Agent and model", (run) => h("span.name", { title: namesOf(run) }, namesOf(run)), "bare"],
  ...FIGURES.map((figure) => [...figure, "number"]),
  ["Last turn", (run) => muted(format.minute(run.time)), "bare"],
];

const isDate = (text = "") => /^\d{4}-/.test(text);

function between(filters) {
  function input(name) {
    const date = new Date(isDate(filters[name]) ? filters[name] : NaN);
    const value = !isNaN(date) && new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
    return h("input", { name, type: "datetime-local", value, max: "9999-12-31T23:59" });
  }
  const [since, until] = ["since", "until"].map(input);
  const timeOf = ({ value }) => (value ? new Date(value).toISOString() : null);
  function onsubmit(event) {
    event.preventDefault();
    go("runs", { ...filters, since: timeOf(since), until: timeOf(until) });
  }
  return h("form.between", { onsubmit }, field("From", since), field("To", until), h("button", { id: "apply" }, "Apply"));
}

function pickersOf(filters, names, isFiltered) {
  const { agent, model, since, until, looped } = filters;
  const set = (name) => (value) => go("runs", { ...filters, [name]: value });
  const range = until || isDate(since) ? "Chosen range" : since;
  return h(
    "div.controls.pickers",
    picker("Time", AGES, range, (age) => go("runs", { ...filters, since: age, until: null })),
    namePicker("Model", names.models, model, set("model")),
    namePicker("Agent", names.agents, agent, set("agent")),
    picker("Looped", LOOPED, looped, set("looped")),
    isFiltered && h("a", { href: href("runs") }, "Clear filters"),
  );
}

export default async function runs({ query: { agent, model, since, until, looped, cursor }, signal }) {
  const filters = { agent, model, since, until, looped };
  const [{ runs, next }, names] = await Promise.all([
    get("dashboard/api/runs", { ...filters, cursor }, signal),
    get("dashboard/api/names", {}, signal),
  ]);
  const isFiltered = Object.values(filters).some((value) => value !== undefined);
  if (!runs.length && !isFiltered && !cursor) {
    const advice = ["A run appears once a model calls a tool through the gateway. Name the agent with the header "];
    return [heading("Agent runs", null, refresh()), empty("No agent runs", h("p", advice, h("code", "X-Reliability-Agent"), "."))];
  }
  return [
    heading("Agent runs", "A run is listed if one of its turns matches. Its figures cover all of its turns.", refresh()),
    between(filters),
    pickersOf(filters, names, isFiltered),
    runs.length ? card(null, h("div.runs", table(COLUMNS, runs, linkOf))) : empty("No run matches", h("p", "Loosen or clear the filters.")),
    h(
      "div.controls.pages",
      runs.length > 0 && muted(`${format.plural(runs.length, "run")}${cursor || next ? " on this page" : ""}`),
      cursor && h("a.button", { href: href("runs", filters) }, "Newest"),
      next && h("a.button", { id: "older", href: href("runs", { ...filters, cursor: next }) }, "Older"),
    ),
  ];
}
