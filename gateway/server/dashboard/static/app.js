// Shows the view that the address names: `#/view/id?query`. A view is an async function that returns its nodes.
// It may leave values in `kept`, and finds them there when the reader comes back to the same entry of the history.

import { failure, h, href } from "./dom.js";
import advice from "./views/advice.js";
import contracts from "./views/contracts.js";
import evals from "./views/evals.js";
import overview from "./views/overview.js";
import playground from "./views/playground.js";
import request from "./views/request.js";
import requests from "./views/requests.js";
import review from "./views/review.js";
import run from "./views/run.js";
import runs from "./views/runs.js";

const LISTS = new Map(Object.entries({ overview, requests, review, advice, runs, contracts, evals, playground }));
const ITEMS = new Map(Object.entries({ requests: request, runs: run }));

const MAX_VISITS = 100;

const main = document.querySelector("main");
const visits = new Map();
let leaving = new AbortController();
let shown = null;

/** What is remembered of the history's current entry. */
function currentVisit() {
  if (!history.state?.visit) history.replaceState({ ...history.state, visit: Math.random() }, "");
  const { visit } = history.state;
  if (!visits.has(visit)) visits.set(visit, { kept: {} });
  if (visits.size > MAX_VISITS) visits.delete([...visits.keys()].find((other) => other !== visit));
  return visits.get(visit);
}

const scrollers = () => [document.scrollingElement, ...main.querySelectorAll(".scrolls")];

/** A parameter that the gateway refuses is set aside, so that a shared link still opens. */
async function nodesOf(view, path, given) {
  try {
    return await view(given);
  } catch (error) {
    const isMeant = (name) => error.param === name || error.param?.split(/[.[]/)[0] === name;
    const refused = error.status === 400 ? Object.keys(given.query).find(isMeant) : undefined;
    if (refused === undefined || given.signal.aborted) return failure(error, show);
    const { [refused]: value, ...query } = given.query;
    history.replaceState(history.state, "", href(path, query));
    const note = h("div", h("strong", `The link's ${refused}=${value.slice(0, 100)} was set aside`), h("p", error.message));
    return [h("section.notice.warn.aside", { role: "status" }, note), await nodesOf(view, path, { ...given, query })];
  }
}

async function show(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (shown) shown.visit.tops = scrollers().map((it) => it.scrollTop);
  const visit = currentVisit();
  if (event?.type === "refresh") visit.kept = {};
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [first, id] = path.split("/");
  const name = LISTS.has(first) ? first : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Quorum`;
  }
  main.ariaBusy = "true";
  const query = Object.fromEntries(new URLSearchParams(search));
  const nodes = await nodesOf((id && ITEMS.get(name)) || LISTS.get(name), path, { id, query, signal, kept: visit.kept });
  if (signal.aborted) return;
  const focused = document.activeElement?.id;
  main.replaceChildren(h("div.view", nodes));
  main.ariaBusy = "false";
  const isSamePage = path === shown?.path && query.cursor === shown.cursor;
  if (isSamePage) document.getElementById(focused)?.focus({ preventScroll: true });
  else if (shown) main.focus({ preventScroll: true });
  if (visit.tops) scrollers().forEach((it, at) => (it.scrollTop = visit.tops[at] ?? 0));
  else if (!isSamePage) scrollTo(0, 0);
  shown = { path, cursor: query.cursor, visit };
}

// The browser would restore the place before the view has loaded.
history.scrollRestoration = "manual";
addEventListener("hashchange", show);
addEventListener("refresh", show);
show();
