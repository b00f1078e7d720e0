// Line and stacked bar charts over a list of times, drawn at the width that they get.

import { fill, h, svg } from "./dom.js";
import * as format from "./format.js";

const HEIGHT = 176;
const MARGIN = { top: 12, right: 8, bottom: 22, left: 48 };
const TICK_WIDTH = 72;
const REACH = 20;

/** Round values from 0 to at least `top`. */
function scale(top, isWhole) {
  const rough = (top || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const nice = [1, 2, 2.5, 5, 10].map((factor) => factor * power);
  const step = nice.find((step) => step >= rough && (!isWhole || Number.isInteger(step))) ?? 1;
  return Array.from({ length: Math.ceil((top || 1) / step) + 1 }, (_, at) => at * step);
}

/** A label, or none, for each time: where the day changes, or within a day or two the hour. */
export function timeLabels(times) {
  const span = times.at(-1) - times[0];
  if (span <= 2 * 3600) return times.map(format.clock);
  const isLong = span > 2 * 86_400;
  const unit = isLong ? format.day : (time) => new Date(time * 1000).getHours();
  const label = isLong ? format.day : format.clock;
  return times.map((time, at) => (at && unit(time) !== unit(times[at - 1]) ? label(time) : null));
}

/** A path through the values, with a gap where there is none; a value with no neighbour becomes a dot. */
function line(values, x, y, color, hasDots) {
  const point = (value, at) => (value == null ? "" : `${values[at - 1] == null ? "M" : "L"}${x(at)} ${y(value)}`);
  const isDot = (value, at) => value != null && (hasDots || (values[at - 1] == null && values[at + 1] == null));
  return svg(
    `g.${color}`,
    svg("path.line", { d: values.map(point).join("") }),
    values.map((value, at) => isDot(value, at) && svg("circle.dot", { cx: x(at), cy: y(value), r: 3 })),
  );
}

function bars(series, x, y, width) {
  const below = [];
  return series.map(({ values, color }) =>
    values.map((value, at) => {
      if (!value) return null;
      const base = below[at] ?? 0;
      below[at] = base + value;
      return svg(`rect.bar.${color}`, { x: x(at) - width / 2, y: y(below[at]), width, height: y(base) - y(below[at]) });
    }),
  );
}

/**
 * `series`: `{name, color, values}`, with a value or null for each of `labels`. `titleOf(index)` heads the tooltip.
 * `marks`: `{at, text, name}`, for events. `limit`: `{value, name}`, for a threshold.
 * `linkOf(index)` gives `{text, href}` for all of a step's records, and a series' own `linkOf(index)` an address.
 * A click or Enter follows the marked link. A finger is too broad for that, so a tap shows the links to choose from.
 */
export function chart({ title, labels, titleOf, series, show, stacked, top, marks = [], limit, hasDots, linkOf }) {
  const sums = labels.map((_, at) => series.reduce((sum, { values }) => sum + (values[at] ?? 0), 0));
  const highest = Math.max(limit?.value ?? 0, ...(stacked ? sums : series.flatMap(({ values }) => values)));
  const ticks = scale(top ?? highest, stacked);
  const y = (value) => HEIGHT - MARGIN.bottom - ((HEIGHT - MARGIN.top - MARGIN.bottom) * value) / ticks.at(-1);
  const x = (at) => MARGIN.left + (at + 0.5) * slot;
  const picture = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
  const cursor = svg("rect.cursor", { y: MARGIN.top, height: y(0) - MARGIN.top });
  const tip = h("div.tip", { hidden: true, role: "status" });
  let slot = 0;
  const hasData = (at) => series.some(({ values }) => values[at] != null);
  const givenAt = (at) => series.filter(({ values }) => (stacked ? values[at] : values[at] != null));
  let pointed = null;
  let isTouched = false;

  function draw(width) {
    slot = Math.max(0, width - MARGIN.left - MARGIN.right) / labels.length;
    const across = (name, value) => svg(name, { x1: MARGIN.left, x2: width - MARGIN.right, y1: y(value), y2: y(value) });
    let free = 0;
    const labelled = labels.map((label, at) => {
      if (label == null || x(at) < free || x(at) + 3.5 * label.length > width) return null;
      free = x(at) + Math.max(TICK_WIDTH / 2, 7 * label.length + 28);
      return svg("text", { x: x(at), y: HEIGHT - 5, "text-anchor": "middle" }, label);
    });
    fill(
      picture,
      cursor,
      ticks.map((tick) => [
        across("line.grid", tick),
        svg("text", { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" }, show(tick)),
      ]),
      labelled,
      limit && across("line.limit", limit.value),
      stacked
        ? bars(series, x, y, Math.min(28, 0.72 * slot))
        : series.map(({ values, color }) => line(values, x, y, color, hasDots && slot > 8)).reverse(),
      marks.map(({ at }) =>
        svg("g.event", svg("path", { d: `M${x(at)} ${y(0)}V8` }), svg("polygon", { points: `${x(at) - 5},1 ${x(at) + 5},1 ${x(at)},9` })),
      ),
    );
  }

  const markedLink = () => tip.querySelector("a.marked");

  /** `chosen` is the series whose link is marked. Without one, the link to the whole step is. */
  function point(at, chosen) {
    pointed = at === null ? null : Math.max(0, Math.min(labels.length - 1, at));
    tip.hidden = pointed === null;
    cursor.setAttribute("width", tip.hidden ? 0 : slot);
    if (tip.hidden) return fill(tip);
    cursor.setAttribute("x", x(pointed) - slot / 2);
    const exact = stacked ? format.count : show;
    const row = (href, isMarked, ...parts) =>
      href ? h("a", { href, tabindex: -1, class: isMarked && !isTouched && "marked" }, parts) : h("div", parts);
    const whole = linkOf?.(pointed);
    fill(
      tip,
      h("strong", titleOf(pointed)),
      givenAt(pointed).map((it) =>
        row(it.linkOf?.(pointed), it === chosen, h(`i.swatch.${it.color}`), h("span", it.name), h("b", exact(it.values[pointed]))),
      ),
      !hasData(pointed) && h("div.muted", "No data"),
      whole && row(whole.href, !chosen?.linkOf, whole.text),
      marks.filter((mark) => mark.at === pointed).map((mark) => h("p.alarm", mark.text)),
    );
    tip.classList.toggle("touched", isTouched);
    const onLeft = x(pointed) > plot.clientWidth / 2;
    const left = onLeft ? x(pointed) - tip.offsetWidth - 12 : x(pointed) + 12;
    tip.style.left = `${Math.max(0, Math.min(plot.clientWidth - tip.offsetWidth, left))}px`;
  }

  /** The part of the bar that is at this height, or the line that is closest to it. */
  function seriesAt(at, height) {
    let sum = 0;
    if (stacked) return givenAt(at).find(({ values }) => y((sum += values[at])) <= height);
    const distance = ({ values }) => Math.abs(y(values[at]) - height);
    return givenAt(at).filter((it) => distance(it) < REACH).sort((one, other) => distance(one) - distance(other))[0];
  }

  function atPointer({ clientX, clientY }) {
    const { left, top } = plot.getBoundingClientRect();
    const distance = (at) => Math.abs(x(at) - (clientX - left));
    const places = [...labels.keys()].sort((one, other) => distance(one) - distance(other));
    const at = (isTouched ? places.find((at) => distance(at) < REACH && hasData(at)) : null) ?? places[0];
    point(at, seriesAt(at, clientY - top));
  }

  function onkeydown(event) {
    const across = { ArrowLeft: -1, ArrowRight: 1, Home: -labels.length, End: labels.length }[event.key];
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const links = [...tip.querySelectorAll("a")];
    isTouched = false;
    if (across) point((pointed ?? 0) + across);
    else if (event.key === "Enter") markedLink()?.click();
    else if (down && links.length) {
      const next = links.at((links.indexOf(markedLink()) + down) % links.length);
      for (const link of links) link.classList.toggle("marked", link === next);
    } else return;
    event.preventDefault();
  }

  const plot = h(
    "div.plot",
    {
      tabindex: 0,
      role: "group",
      "aria-label": `${title}: a chart. The arrow keys read its values${linkOf ? ", and Enter lists their requests" : ""}.`,
      onpointerdown: (event) => (isTouched = event.pointerType !== "mouse"),
      onpointermove(event) {
        if (event.pointerType !== "mouse") return;
        isTouched = false;
        atPointer(event);
      },
      onpointerleave: (event) => event.pointerType === "mouse" && point(null),
      onclick(event) {
        if (tip.contains(event.target)) return;
        atPointer(event);
        markedLink()?.click();
      },
      onfocus: () => plot.matches(":focus-visible") && point(pointed ?? labels.findLastIndex((_, at) => hasData(at))),
      onfocusout: (event) => plot.contains(event.relatedTarget) || point(null),
      onkeydown,
    },
    picture,
    tip,
  );
  new ResizeObserver(() => draw(plot.clientWidth)).observe(plot);
  const keys = [
    ...series.map(({ name, color }) => [`swatch.${color}`, name]),
    ...[...new Set(marks.map(({ name }) => name))].map((name) => ["key-event", name]),
    ...(limit ? [["key-limit", limit.name]] : []),
  ];
  const legend = h("ul.legend", keys.map(([key, name]) => h("li", { title: name }, h(`i.${key}`), h("span", name))));
  return h("section.card.chart", h("h2", title), plot, legend);
}

/** Scores from 0 to 1, small enough for a table's cell. */
export function sparkline(values, color) {
  const x = (at) => 3 + (values.length > 1 ? (90 * at) / (values.length - 1) : 90);
  return svg("svg.spark", { width: 96, height: 22, "aria-hidden": "true" }, line(values, x, (value) => 19 - 16 * value, color));
}

/** A bar of `[count, color]` parts. */
export function meter(...parts) {
  const pieces = parts.map(([count, color]) => {
    const piece = h(`i.${color}`);
    piece.style.flexGrow = count;
    return count > 0 && piece;
  });
  return h("span.meter", { "aria-hidden": "true" }, pieces);
}
