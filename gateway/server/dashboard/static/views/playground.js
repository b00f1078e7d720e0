import { get, getRecordWithSource, postAsClient } from "../api.js";
import { checksOf, claimList, correction, leftOut, remediationOf } from "../checks.js";
import { card, failure, field, fill, h, heading, href, muted, tabs, toneOf } from "../dom.js";
import * as format from "../format.js";
import { claimMarks, legend, marked } from "../highlight.js";
import { evidenceOf, groundsOf, questionOf, verdictOf } from "../record.js";
import { refusalOf } from "../refusal.js";

const MODES = [["full", "full: every sample"], ["adaptive", "adaptive"], ["standard", "standard"], ["", "the policy's own"]];
const PREVIEW_CHARS = 200;
const MAX_SUGGESTIONS = 6;

const PAUSED = "The upstream recently answered 429, 503 or 529, so no further samples were drawn.";

/** With fewer than two calls there was nothing to score, so the overload was the upstream's and not the gateway's. */
const explained = (report) => (report.reason === "overloaded" && report.usage.calls < 2 ? { ...report, reason: PAUSED } : report);

/** The id has no record if the request was refused at the door, or if nothing is recorded. */
const recordOf = ({ response }, signal) =>
  getRecordWithSource(response.headers.get("X-Reliability-Id"), signal).catch((error) => {
    if (signal.aborted) throw error;
    return { error };
  });

function refused(reply, record) {
  const { title, reason } = refusalOf(reply);
  const link = record?.id && h("a.button", { href: href(`requests/${record.id}`) }, "Open its record");
  return h("section.notice.bad.refusal", { role: "alert" }, h("div", h("strong", title), h("p", reason)), link);
}

async function ask({ question, model, mode, policy }, client) {
  const reliability = { mode: mode || null, policy: policy || null };
  const body = { model: model.trim(), messages: [{ role: "user", content: question.trim() }], reliability };
  const reply = await postAsClient("v1/chat/completions", body, client);
  const record = await recordOf(reply, client.signal);
  // A block is an error to a client, but it has a report like any answer.
  const report = reply.body?.reliability;
  if (!report && !(reply.response.ok && reply.body)) return refused(reply, record);
  if (record.question && record.reliability) {
    return [questionOf({ ...record, reliability: explained(record.reliability) }), groundsOf(record)];
  }
  const answer = reply.body.choices?.[0]?.message?.content ?? reply.body.error?.message;
  // A refusal or a correction is not the text that the evidence's offsets count in.
  const chosen = report?.verdict === "block" || report?.checks.claims?.corrected ? null : answer;
  return [
    card("What the client got", h("p.text", { dir: "auto" }, answer), report && [verdictOf(explained(report)), evidenceOf(report, chosen)]),
    record.error
      ? [h("p.muted", `The samples cannot be shown. ${record.error.message}`), report && [remediationOf(report), checksOf(report)]]
      : groundsOf(record),
  ];
}

async function check({ text, context, model }, client) {
  const body = { text, context: context.trim() ? context : null, model: model.trim() || null };
  const reply = await postAsClient("check", body, client);
  if (!reply.response.ok || !reply.body) return refused(reply);
  const result = reply.body;
  const marks = claimMarks(result.original_response, result.claims);
  const summary = `${format.count(result.flagged_claims.length)} of ${format.plural(result.claims.length, "claim")} flagged.`;
  const figure = (name, value) => h("div", h("dt", name), h("dd", value));
  return [
    h(
      "section.card",
      h("div.bar-title", h("h2", "Text"), legend(marks)),
      h("p.text.asked", { dir: "auto" }, marked(result.original_response, marks)),
      h(
        `div.verdict.${toneOf(result.verdict)}`,
        h("div.conclusion", h("strong", result.verdict), h("span", result.error ?? summary)),
        h(
          "dl",
          figure("Confidence", format.score(result.overall_confidence)),
          figure("Tokens", format.count(result.token_usage.total_tokens)),
          figure("Time", format.duration(result.duration_ms)),
        ),
      ),
    ),
    result.claims.length > 0 &&
      card("Claims", claimList(result.claims), leftOut(result.claims_left_out), correction(result.corrected_response)),
  ];
}

function askFields(setup, recent) {
  const question = h("textarea", { name: "question", rows: 2, required: true, dir: "auto" });
  const model = h("input", { name: "model", required: true, value: recent[0]?.model, placeholder: "gpt-4o-mini", spellcheck: "false" });
  const whole = recent.filter((record) => record.preview?.trim() && record.preview.length < PREVIEW_CHARS && !record.run);
  const suggestions = [...new Map(whole.map((record) => [record.preview, record])).values()].slice(0, MAX_SUGGESTIONS);
  const suggest = (record) => () => {
    [question.value, model.value] = [record.preview, record.model];
    question.focus();
  };
  const select = (name, options) => h("select", { name }, options.map(([value, text]) => h("option", { value }, text)));
  return {
    texts: [
      field("Question", question),
      suggestions.length > 0 &&
        h("div.chips", muted("Asked recently"), suggestions.map((it) => h("button", { type: "button", onclick: suggest(it) }, it.preview))),
    ],
    options: [
      field("Model", model),
      field("Mode", select("mode", MODES)),
      setup.policies.length > 1 && field("Policy", select("policy", [["", "automatic"], ...setup.policies.map((name) => [name, name])])),
    ],
  };
}

function checkFields(setup) {
  const area = (name, placeholder, required) => h("textarea", { name, placeholder, required, rows: 5, dir: "auto" });
  return {
    texts: h(
      "div.grid.two",
      field("Text", area("text", "The text whose claims are checked", true)),
      field("Context", area("context", "The sources that should bear it out. The local models read them, with no key.")),
    ),
    options: field("Judge model", h("input", { name: "model", placeholder: setup.judge ?? "Needed without a context", spellcheck: "false" })),
  };
}

/** Counts the seconds until `until` is aborted. */
function waiting(text, cancel, until) {
  const [timer, started] = [h("span", { role: "timer" }, "0 s"), performance.now()];
  const ticking = setInterval(() => fill(timer, `${Math.round((performance.now() - started) / 1000)} s`), 1000);
  until.addEventListener("abort", () => clearInterval(ticking));
  return h("p.muted.waiting", text, timer, h("button", { onclick: cancel }, "Cancel"));
}

export default async function playground({ query, signal, kept }) {
  const isCheck = query.tab === "check";
  const [setup, { records }] = await Promise.all([
    get("dashboard/api/setup", {}, signal),
    get("audit", { limit: 50 }, signal).catch(() => ({ records: [] })),
  ]);
  const { texts, options } = isCheck ? checkFields(setup) : askFields(setup, records.filter(({ verdict }) => verdict !== "failed"));
  // Not of type `password`, which a browser would offer to save, or fill in with the admin token.
  const secret = (name, placeholder) => h("input.secret", { name, placeholder, autocomplete: "off", spellcheck: "false", autocapitalize: "off" });
  const button = h("button.primary", { type: "submit" }, isCheck ? "Check" : "Ask");
  const result = (kept.result ??= h("div.stack.outcome", { "aria-live": "polite" }));
  let isBusy = false;

  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    button.ariaDisabled = isBusy = true;
    const asking = new AbortController();
    const ended = AbortSignal.any([signal, asking.signal]);
    fill(result, waiting(isCheck ? "Checking…" : "Drawing samples…", () => asking.abort(), ended));
    const { apiKey, clientKey = "", ...given } = Object.fromEntries(new FormData(form));
    try {
      fill(result, await (isCheck ? check : ask)(given, { apiKey: apiKey.trim(), clientKey: clientKey.trim(), signal: ended }));
    } catch (error) {
      const when = signal.aborted ? " when you left this page" : "";
      fill(result, ended.aborted ? h("p.muted.waiting", `The request was cancelled${when}.`) : failure(error));
    }
    asking.abort();
    button.ariaDisabled = isBusy = false;
  }

  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();
  const form = h(
    "form.card",
    { onsubmit, onkeydown, autocomplete: "off" },
    texts,
    h(
      "div.options",
      options,
      field("API key", secret("apiKey", "Optional, never stored")),
      setup.has_client_keys && field("Client key", secret("clientKey", "This gateway's")),
      button,
    ),
  );
  // Back finds the form as it was left, apart from the keys.
  const fields = [...form.querySelectorAll("[name]:not(.secret)")];
  for (const it of fields) it.value = kept.values?.[it.name] ?? it.value;
  signal.addEventListener("abort", () => (kept.values = Object.fromEntries(fields.map((it) => [it.name, it.value]))));
  const kinds = [
    ["ask", "Ask a question", href("playground")],
    ["check", "Check a text", href("playground", { tab: "check" })],
  ];
  return [heading("Playground", null, tabs("Playground", kinds, isCheck ? "check" : "ask")), form, result];
}
