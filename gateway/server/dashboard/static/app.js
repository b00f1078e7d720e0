// Shows the view that the address names: `#/view/id?query`. A view is an async function that returns its nodes.

import { failure, h } from "./dom.js";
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

const main = document.querySelector("main");
let leaving = new AbortController();
let shownPath = null;

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [first, id] = path.split("/");
  const name = LISTS.has(first) ? first : "overview";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Quorum`;
  }
  main.ariaBusy = "true";
  let nodes;
  try {
    const view = (id && ITEMS.get(name)) || LISTS.get(name);
    nodes = await view({ id, query: Object.fromEntries(new URLSearchParams(query)), signal });
  } catch (error) {
    nodes = failure(error, show);
  }
  if (signal.aborted) return;
  const focused = document.activeElement?.id;
  main.replaceChildren(h("div.view", nodes));
  main.ariaBusy = "false";
  if (path === shownPath) {
    document.getElementById(focused)?.focus();
  } else if (shownPath !== null) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shownPath = path;
}

addEventListener("hashchange", show);
addEventListener("refresh", show);
show();
