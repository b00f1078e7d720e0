// A record's samples side by side, in groups that say the same.

import { sampleFaults } from "./checks.js";
import { badge, h, href, muted } from "./dom.js";
import * as format from "./format.js";
import { callDifferences, claimMarks, fieldMarks, leaves, legend, marked, spanOf, wordDifferences } from "./highlight.js";

export const chosenOf = (record) => record.samples.find((sample) => sample.chosen);

/** A probing may have corrected the answer too, but its client had the first one by then. */
export const isCorrected = (record) => record.delivered === "answer" && !record.probed && Boolean(record.reliability?.checks.claims?.corrected);

/** Older records do not mark the sample that was served. */
const isServed = (sample, { delivered, probed }) => sample.served ?? (delivered === "answer" && (probed ? sample.number === 0 : sample.chosen));

/** A cache hit is shown with the samples of its source, but with what its own client got. */
function withSamples(record) {
  const { sourceRecord: source, delivered } = record;
  // A source counts as failed if its own client left, though others got the answer.
  if (!source || (source.verdict === "failed" && record.samples.length)) return record;
  if (source.delivered === delivered) return source;
  return { ...source, delivered, samples: source.samples.map(({ served, ...sample }) => sample) };
}

/** The sample that a label is about: the one that the client got, or else the one that was withheld. */
export function judgedOf(record) {
  if (record.verdict === "failed") return undefined;
  const holder = withSamples(record);
  return holder.samples.find((sample) => isServed(sample, holder)) ?? chosenOf(holder);
}

export const subjectOf = (record) => ({ withheld: "withheld answer", answer: "served answer" })[record.delivered] ?? "answer";

function fatesOf(copies, record) {
  const [wasServed, wasChosen] = [copies.some((sample) => isServed(sample, record)), copies.some(({ chosen }) => chosen)];
  if (wasChosen && isCorrected(record)) return h("span.badge.accent", "Corrected");
  if (wasServed) return h("span.badge.accent", "Served");
  if (!wasChosen) return copies.some(({ faults }) => faults) && h("span.badge.warn", "Passed over");
  if (record.delivered === "withheld") return h("span.badge.bad", "Withheld");
  return h("span.badge.plain", record.delivered === "answer" ? "Chosen afterwards, not served" : "Chosen");
}

/** The chosen sample's group first, then by size. Samples that had no vote are left out. */
function groupsOf(samples) {
  const groups = new Map();
  for (const sample of samples.filter(({ group }) => group != null)) {
    groups.set(sample.group, [...(groups.get(sample.group) ?? []), sample]);
  }
  const sorted = [...groups.values()].map((group) => group.sort((a, b) => b.chosen - a.chosen));
  return sorted.sort((a, b) => b[0].chosen - a[0].chosen || b.length - a.length);
}

const isStrong = (sample) => sample.origin === "escalation";

/** Samples that are the same to the letter share a card, but the strong model's has its own. */
function copiesOf(samples) {
  const copies = new Map();
  for (const sample of samples) {
    const key = sample.text == null ? sample : JSON.stringify([sample.text, sample.tool_calls, sample.complete, isStrong(sample)]);
    copies.set(key, [...(copies.get(key) ?? []), sample]);
  }
  return [...copies.values()];
}

const numbersOf = (samples) =>
  `Sample${samples.length > 1 ? "s" : ""} ${samples.map(({ number }) => number + 1).sort((a, b) => a - b).join(", ")}`;

function marksOf(sample, record) {
  const { fields, checks } = record.reliability ?? { fields: [], checks: {} };
  const marks = fieldMarks(sample.text, fields);
  for (const dispute of chosenOf(record)?.disputes ?? []) {
    const start = dispute.theirs ? sample.text.indexOf(dispute.theirs) : -1;
    if (sample.chosen) marks.push({ ...spanOf(sample.text, dispute), kind: "disputed", note: dispute.theirs });
    else if (start >= 0) marks.push({ start, end: start + dispute.theirs.length, kind: "disputed" });
  }
  if (!sample.chosen) return marks;
  // After a correction, the sources check has read the corrected text, and its offsets belong to that.
  const sentences = checks.claims?.corrected ? [] : (checks.sources?.sentences ?? []);
  return [...marks, ...claimMarks(sample.text, [...sentences, ...(checks.claims?.claims ?? [])])];
}

export function toolCall(call, marks = { name: [], arguments: [] }) {
  if (call.name === undefined) return h("p.muted", "A tool call");
  return h("div.call", h("b", marked(call.name, marks.name)), " ", marked(call.arguments, marks.arguments));
}

/** Returns `{said, shown}`: a function from a sample to its highlighted content, and the marks that it has used. */
export function highlighter(record) {
  const hasText = record.question !== null;
  const groups = groupsOf(record.samples);
  const words = hasText && record.verdict !== "open" ? wordDifferences(groups, record.question) : new Map();
  const differences = hasText && groups.length > 1 ? callDifferences(groups.flat()) : () => undefined;
  const shown = [];
  function said(sample) {
    if (sample.status) return h("p.muted", `The call failed: ${format.words(sample.status)}.`);
    if (!hasText) {
      const calls = sample.tool_calls?.length;
      return h("p.muted", calls ? `${format.plural(calls, "tool call")}, not recorded` : "Text not recorded");
    }
    const marks = [...marksOf(sample, record), ...(words.get(sample) ?? [])];
    const calls = sample.tool_calls.map((call) => [call, differences(call)]);
    shown.push(...marks, ...calls.flatMap(([, found]) => (found ? [...found.name, ...found.arguments] : [])));
    return [
      sample.text && h(leaves(sample.text) ? "p.text.code" : "p.text", { dir: "auto" }, marked(sample.text, marks)),
      calls.map(([call, found]) => toolCall(call, found)),
      !sample.text && !calls.length && h("p.muted", "Empty"),
    ];
  }
  return { said, shown };
}

function whyNoSamples({ cache, source, verdict, calls }) {
  if (source || cache === "hit") return "The verdict is an earlier request's, whose samples are not at hand.";
  return calls || !["block", "failed"].includes(verdict) ? "No sample was kept." : "The request ended before any call.";
}

export function samplesOf(opened) {
  const record = withSamples(opened);
  if (!record.samples.length) return h("section.card", h("h2", "Samples"), h("p.muted", whyNoSamples(record)));
  const { said, shown } = highlighter(record);
  const groups = groupsOf(record.samples);
  const voters = groups.flat().length;
  const others = record.samples.filter(({ group }) => group == null);
  const one = (copies, sample = copies.find(({ chosen }) => chosen) ?? copies[0]) =>
    h(
      sample.chosen ? "article.sample.chosen" : "article.sample",
      h(
        "header",
        muted(record.cache === "hit" ? "From the cache" : numbersOf(copies)),
        isStrong(sample) && h("span.badge.info", { title: sample.asked_model }, "Strong model"),
        fatesOf(copies, record),
        sample.complete === false && badge("warn", "cut off"),
        sample.status && badge("fail", "failed"),
        sample.support != null && h("span.support", `support ${format.score(sample.support)}`),
      ),
      said(sample),
      sampleFaults(copies.find(({ faults }) => faults)?.faults ?? {}),
    );
  const column = (title, note, samples) => h("div.group", h("h3", title, muted(note)), copiesOf(samples).map((copies) => one(copies)));
  const columns = [
    groups.map((group, at) => column(`Group ${at + 1}`, `${group.length} of ${format.plural(voters, "sample")}`, group)),
    others.length > 0 && column(voters ? "No vote" : "Not compared", format.plural(others.length, "sample"), others),
  ];
  return h(
    "section.samples",
    h("div.bar-title", h("h2", "Samples", record !== opened && h("a.muted", { href: href(`requests/${record.id}`) }, "of the earlier request")), legend(shown)),
    h(groups.length === 1 && !others.length ? "div.groups.single" : "div.groups", columns),
  );
}
