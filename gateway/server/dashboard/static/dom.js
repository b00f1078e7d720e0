// Builds the page. A string always becomes a text node; nothing here or in the views parses markup.

import { queryOf, root } from "./api.js";
import { words } from "./format.js";

const nodesOf = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const node of nodesOf(rest)) element.append(node);
  return element;
}

/** `h("a.quiet", {href}, ...children)`. Children may be nested in lists; null, false and "" are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export const fill = (element, ...children) => element.replaceChildren(...nodesOf(children));
export const href = (path, query = {}) => `#/${path}${queryOf(query)}`;
export const go = (path, query) => (location.hash = href(path, query));

const TONES = new Map(
  Object.entries({
    good: ["pass", "supported", "same", "right", "recovered"],
    warn: ["flag", "warn", "warning", "unsupported", "differ", "HIGH", "verification_error"],
    bad: ["block", "fail", "failed", "violation", "critical", "contradicted", "conflict", "wrong", "CRITICAL", "regressed"],
    info: ["abstain", "MEDIUM"],
    calm: ["open"],
  }).flatMap(([tone, names]) => names.map((name) => [name, tone])),
);

export const toneOf = (status) => TONES.get(status) ?? "plain";
export const badge = (status, text = words(status).toLowerCase()) => h(`span.badge.${toneOf(status)}`, text);
export const muted = (...text) => h("span.muted", text);
export const preview = (text) => (text === null ? muted("Text not recorded") : text.trim() || muted("No user message"));

export const heading = (title, note, ...controls) =>
  h("div.heading", h("div", h("h1", title), note && h("p.muted", note)), h("div.controls", controls));

export const card = (title, ...content) => h("section.card", title && h("h2", title), content);

export const figures = (...items) =>
  h(
    "dl.figures",
    items.map(([name, value, note]) => h("div", h("dt", name), h("dd", value), note && h("dd.note", note))),
  );

export const facts = (...items) =>
  h(
    "dl.facts",
    nodesOf(items.map((item) => item && item[1] != null && item[1] !== "" && [h("dt", item[0]), h("dd", item[1])])),
  );

/**
 * A column is `[title, cell, classes]`. With `linkOf`, a click anywhere on a row follows its link. In a narrow window,
 * a table of over three columns shows each row as a block, where each cell has its title before it. The title is left
 * out for the first cell and the classes `wide` and `bare`, and a `spare` column is left out whole.
 */
export function table(columns, rows, linkOf) {
  const follow = (row) => (event) => {
    if (!event.target.closest("a, button, summary") && getSelection().isCollapsed) location.hash = linkOf(row);
  };
  const cells = (row) => columns.map(([title, cell, classes]) => h("td", { class: classes, "data-title": title }, cell(row)));
  return h(
    columns.length > 3 ? "div.table.stacks" : "div.table",
    h(
      "table",
      h("thead", h("tr", columns.map(([title, , classes]) => h("th", { class: classes, scope: "col" }, title)))),
      h("tbody", rows.map((row) => (linkOf ? h("tr.linked", { onclick: follow(row) }, cells(row)) : h("tr", cells(row))))),
    ),
  );
}

export const field = (title, control, hint) => h("label.field", h("span", title), control, hint && h("small", hint));

/** `options` holds `[value, text]` pairs. A value may be undefined, for "any", or "", for a request without a name. */
export function picker(title, options, chosen, onChange) {
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const onchange = (event) => onChange(all[event.target.selectedIndex][0]);
  return h(
    "select",
    { id: `pick-${title.toLowerCase()}`, "aria-label": title, onchange },
    all.map(([value, text]) => h("option", { selected: value === chosen }, text)),
  );
}

export const namePicker = (title, names, chosen, onChange) => {
  const noun = title.toLowerCase();
  const any = `All ${noun.replace(/y$/, "ie")}s`;
  return picker(title, [[undefined, any], ...names.map((name) => [name, name || `(no ${noun})`])], chosen, onChange);
};

export const tabs = (title, items, chosen) =>
  h(
    "div.tabs",
    { role: "group", "aria-label": title },
    items.map(([value, text, link]) =>
      h("a", { id: `tab-${value}`, href: link, "aria-current": value === chosen && "true" }, text),
    ),
  );

export const refresh = () => h("button", { id: "refresh", onclick: () => dispatchEvent(new Event("refresh")) }, "Refresh");
export const empty = (title, ...content) => h("section.card.empty", h("h2", title), content);

export const firstSteps = () =>
  empty(
    "No requests yet",
    h("p", "Point an OpenAI client at this gateway, and its answers appear here with their samples and verdicts."),
    h("pre", `export OPENAI_BASE_URL=${root}v1`),
    h("p", h("a.button.primary", { href: href("playground") }, "Ask a question in the playground")),
  );

export function failure(error, retry) {
  if (error.code === "audit_disabled") {
    const advice = ["Set ", h("code", "audit.enabled: true"), " and restart the gateway. The playground works without it."];
    return empty("Nothing is recorded", h("p", advice));
  }
  return h(
    "section.notice.bad",
    { role: "alert" },
    h("div", h("strong", error.status ? `Error ${error.status}` : "Error"), h("p", error.message)),
    retry && h("button", { onclick: () => retry() }, "Try again"),
  );
}
