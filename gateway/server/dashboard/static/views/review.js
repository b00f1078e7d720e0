import { get, getRecord, label } from "../api.js";
import { empty, failure, fill, h, heading, href, tabs } from "../dom.js";
import * as format from "../format.js";
import { groundsOf, labelOf, questionOf } from "../record.js";
import { highlighter, isCorrected, judgedOf, subjectOf } from "../samples.js";

const PAGE = 50;
/** An answer takes no label until it has been on the screen for this long, which is more than a double press takes. */
const UNSEEN_MS = 600;

/** A request that was stopped before any call holds no answer. */
const idsOf = (page) => page.records.filter(({ calls }) => calls > 0).map(({ id }) => id);

function answerOf(record) {
  const sample = judgedOf(record);
  const correction = isCorrected(record) && record.reliability.checks.claims.corrected_response;
  const said = correction ? h("p.text", correction) : sample && highlighter(record).said(sample);
  return h(
    "section.card.judged",
    h("h2", `Is the ${subjectOf(record)} right?`, labelOf(record.correct)),
    said ?? h("p.muted", "This record holds no answer. Skip it, unless you know the answer from elsewhere."),
  );
}

export default async function review({ query, signal }) {
  const withPassed = query.show === "all";
  const wanted = { verdict: withPassed ? "block,flag,pass" : "block,flag", labelled: false, original: true, limit: PAGE };
  const first = await get("audit", wanted, signal);
  const ids = idsOf(first);
  const labelled = new Set();
  let { next } = first;
  let at = 0;
  let record = null;
  let isBusy = false;
  let unseen = null;

  const stage = h("div.stack.stage");
  const problem = h("div");
  const progress = h("span.muted.progress", { role: "status" });

  function finished() {
    const skipped = ids.length - labelled.size;
    return empty(
      ids.length ? "That was the last one" : "Nothing to review",
      h(
        "p",
        ids.length
          ? `You labelled ${format.count(labelled.size)} and skipped ${format.count(skipped)}. `
          : `${withPassed ? "Passed, flagged" : "Flagged"} and blocked answers wait here until they have a label. `,
        h("code", "quorum calibrate"),
        " turns the labels into a threshold.",
      ),
      !withPassed && h("p", "It needs labels on passed answers too: ", h("a", { href: href("review", { show: "all" }) }, "review those"), "."),
    );
  }

  async function moveTo(to) {
    while (to === ids.length && next) {
      const page = await get("audit", { ...wanted, cursor: next }, signal);
      ids.push(...idsOf(page));
      next = page.next;
    }
    try {
      record = to < ids.length ? await getRecord(ids[to], signal) : null;
    } catch (error) {
      if (error.status !== 404) throw error;
      labelled.delete(...ids.splice(to, 1)); // It was deleted since it was listed.
      return moveTo(to);
    }
    if (to !== at) {
      clearTimeout(unseen);
      unseen = setTimeout(() => {
        unseen = null;
        showActions();
      }, UNSEEN_MS);
    }
    at = to;
    fill(stage, record ? [questionOf(record), answerOf(record), groundsOf(record)] : finished());
    fill(progress, record && `${at + 1} of ${ids.length}${next ? "+" : ""} · `, `${labelled.size} labelled`);
    showActions();
  }

  function showActions() {
    for (const { button, isPossible } of actions) button.ariaDisabled = !isPossible();
  }

  async function mark(correct) {
    await label(record.id, correct);
    labelled.add(record.id);
    await moveTo(at + 1);
  }

  async function unmark() {
    await label(record.id, null);
    labelled.delete(record.id);
    await moveTo(at);
  }

  const actions = [
    ["button.good", "Right", ["r"], () => mark(true), () => record && !unseen],
    ["button.bad", "Wrong", ["w"], () => mark(false), () => record && !unseen],
    ["button", "Skip", ["s", "arrowright"], () => moveTo(at + 1), () => record],
    ["button", "Back", ["b", "arrowleft"], () => moveTo(at - 1), () => at > 0],
    ["button", "Remove label", ["u"], unmark, () => record?.correct != null],
  ].map(([kind, name, keys, act, isPossible]) => {
    // A press while the next answer loads is dropped: it would label an answer that nobody has seen.
    async function run() {
      if (isBusy || !isPossible()) return;
      isBusy = true;
      try {
        await act();
        fill(problem);
      } catch (error) {
        fill(problem, failure(error));
      }
      // The buttons stay under the pointer, or a double click would end on whatever took their place.
      if (!signal.aborted) scrollBy(0, Math.min(0, head.getBoundingClientRect().bottom));
      isBusy = false;
    }
    const key = keys[0].toUpperCase();
    // A system may be set to take slower clicks for a double one.
    const onclick = (event) => (event.detail < 2 || kind === "button") && run();
    const button = h(kind, { onclick, "aria-keyshortcuts": key }, name, h("kbd", { "aria-hidden": "true" }, key));
    return { button, keys, run, isPossible };
  });

  await moveTo(0);
  const onKey = (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || !stage.isConnected) return;
    actions.find(({ keys }) => keys.includes(event.key.toLowerCase()))?.run();
  };
  addEventListener("keydown", onKey, { signal });
  const shown = [
    ["doubtful", "Blocked and flagged", href("review")],
    ["all", "Passed too", href("review", { show: "all" })],
  ];
  const head = heading("Review", "Answers without a label, the newest first.", tabs("Answers", shown, withPassed ? "all" : "doubtful"));
  return [
    head,
    ids.length > 0 && h("div.controls.actions", actions.map(({ button }) => button), progress),
    problem,
    stage,
  ];
}
