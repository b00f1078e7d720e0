// Finds what to highlight in samples. A mark is `{start, end, kind, note}`, in UTF-16 units.

import { h } from "./dom.js";

const SHORT_ANSWER_CHARS = 400;
const MANY_WORDS = 4;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|[{}[\],:]|[^\s"{}[\],:]+/gs;
const FILLERS = new Set(
  `a an the is are was were be been it its of in on at to for by with from as and or that this which who has have had
  there their they i you would could about also`.split(/\s+/),
);
const segmenter = Intl.Segmenter && new Intl.Segmenter(undefined, { granularity: "word" });

export const KINDS = {
  value: "Differs between samples",
  disputed: "Contradicted by another sample",
  unsupported: "Unsupported claim",
  contradicted: "Contradicted claim",
};

/** The gateway's offsets count code points. */
export function spanOf(text, { start, end }) {
  let points = 0;
  let units = 0;
  const advance = (to) => {
    for (; points < to && units < text.length; points++) units += text.codePointAt(units) > 0xffff ? 2 : 1;
    return units;
  };
  return { start: advance(start), end: advance(end) };
}

export const claimMarks = (text, claims) =>
  claims
    .filter((claim) => claim.flagged)
    .map((claim) => ({
      ...spanOf(text, claim),
      kind: claim.status === "contradicted" ? "contradicted" : "unsupported",
      note: claim.reason ?? (claim.status === "contradicted" ? claim.passage : null),
    }));

/** The text as nodes. Marks may overlap. */
export function marked(text, marks) {
  const cuts = [...new Set([0, text.length, ...marks.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, at) => {
    const over = marks.filter((mark) => mark.start <= cuts[at] && end <= mark.end);
    const piece = text.slice(cuts[at], end);
    const title = over.map(({ kind, note }) => (note ? `${KINDS[kind]}: ${note}` : KINDS[kind])).join("\n");
    return over.length ? h(`mark.${over.map(({ kind }) => kind).join(".")}`, { title }, piece) : piece;
  });
}

export function legend(marks) {
  const kinds = Object.keys(KINDS).filter((kind) => marks.some((mark) => mark.kind === kind));
  return h("ul.legend", kinds.map((kind) => h("li", h(`i.key-mark.${kind}`), KINDS[kind])));
}

/** The scalars of a JSON document, bare or fenced, with the paths that the scorer gives them. Null for other text. */
export function leaves(text) {
  const fence = /^\s*[[{]/.test(text) ? null : /```[^\n`]*\n(.*?)```/ds.exec(text);
  const [source, offset] = fence ? [fence[1], fence.indices[1][0]] : [text, 0];
  try {
    if (!(JSON.parse(source) instanceof Object)) return null;
  } catch {
    return null;
  }
  const found = [];
  const path = []; // For each open list its index; for each open object its key, or null before one.
  for (const { 0: token, index } of source.matchAll(JSON_TOKEN)) {
    const last = path.length - 1;
    if (token === "{" || token === "[") path.push(token === "[" ? 0 : null);
    else if (token === "}" || token === "]") path.pop();
    else if (token === ",") path[last] = typeof path[last] === "number" ? path[last] + 1 : null;
    else if (path[last] === null) path[last] = JSON.parse(token);
    else if (token !== ":") {
      // A number keeps its digits: a long id would lose some as a double.
      const value = token[0] === '"' ? JSON.stringify(JSON.parse(token)) : token.replace(/\.0+$/, "");
      found.push({ path: path.join("."), value, start: offset + index, end: offset + index + token.length });
    }
  }
  return found;
}

const isUnder = (path, field) => field === "$" || path === field || path.startsWith(`${field}.`);

export const fieldMarks = (text, fields) =>
  (leaves(text) ?? [])
    .filter(({ path }) => fields.some((field) => isUnder(path, field)))
    .map((leaf) => ({ ...leaf, kind: "value", note: leaf.path }));

/** Returns a function from a call to the marks for its `name` and `arguments`: what some other sample does not share. */
export function callDifferences(samples) {
  const parts = (call) => leaves(call.arguments) ?? [{ path: "", value: call.arguments, start: 0, end: call.arguments.length }];
  const key = (call, { path, value }) => JSON.stringify([call.name, path, value]);
  const said = samples.map(({ tool_calls: calls }) => ({
    names: new Set(calls.map((call) => call.name)),
    values: new Set(calls.flatMap((call) => parts(call).map((part) => key(call, part)))),
  }));
  return (call) => {
    const alike = said.filter(({ names }) => names.has(call.name));
    return {
      name: alike.length < said.length ? [{ start: 0, end: call.name.length, kind: "value" }] : [],
      arguments: parts(call)
        .filter((part) => alike.some(({ values }) => !values.has(key(call, part))))
        .map((part) => ({ ...part, kind: "value", note: part.path })),
    };
  };
}

function wordsOf(text) {
  const pieces = segmenter
    ? [...segmenter.segment(text)].filter((piece) => piece.isWordLike).map((piece) => [piece.segment, piece.index])
    : [...text.matchAll(/[\p{L}\p{M}\p{N}]+(?:[.,]\p{N}+)*/gu)].map((match) => [match[0], match.index]);
  return pieces.map(([word, start]) => ({ word, key: word.toLowerCase(), start, end: start + word.length }));
}

/** A map from each short answer to the words and numbers that set its group apart from another group. */
export function wordDifferences(groups, question) {
  const found = new Map();
  const isShort = ({ text }) => text && text.length <= SHORT_ANSWER_CHARS && !leaves(text);
  const compared = groups.filter((group) => group.every(isShort));
  if (compared.length < 2) return found;
  const keysOf = (text) => new Set(wordsOf(text).map(({ key }) => key));
  const asked = keysOf(question.slice(-4000));
  const keys = compared.map((group) => group.map(({ text }) => keysOf(text)));
  const narrowed = (words, keep) => (words.some(keep) ? words.filter(keep) : words);
  compared.forEach((group, at) => {
    for (const sample of group) {
      const isMissingElsewhere = ({ key }) => keys.some((other) => other.every((set) => !set.has(key)));
      let words = wordsOf(sample.text).filter(isMissingElsewhere);
      // Each narrowing is dropped if it leaves nothing: the answer may be one of the question's words, or "A".
      words = narrowed(words, ({ key }) => !FILLERS.has(key));
      words = narrowed(words, ({ key }) => !asked.has(key));
      words = narrowed(words, ({ key }) => keys[at].every((set) => set.has(key)));
      if (words.length > MANY_WORDS) words = words.filter(({ word, start }) => /^\p{N}/u.test(word) || (start && /^\p{Lu}/u.test(word)));
      found.set(sample, joined(sample.text, words));
    }
  });
  return found;
}

function joined(text, words) {
  const marks = [];
  for (const { start, end } of words) {
    const last = marks.at(-1);
    if (last && !text.slice(last.end, start).trim()) last.end = end;
    else marks.push({ start, end, kind: "value" });
  }
  return marks;
}
