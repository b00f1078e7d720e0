// Figures, times and the gateway's codes, in words.

const NONE = "–";
const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const cents = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const smallChange = new Intl.NumberFormat("en", { style: "currency", currency: "USD", minimumSignificantDigits: 2, maximumSignificantDigits: 3 });
const dated = (options) => {
  const format = new Intl.DateTimeFormat("en", { hourCycle: "h23", ...options });
  return (time) => format.format(typeof time === "number" ? time * 1000 : new Date(time));
};

export const count = (value) => (value == null ? NONE : whole.format(value));
export const compact = (value) => (value < 10_000 ? count(value) : short.format(value));
export const score = (value) => (value == null ? NONE : value.toFixed(2));
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const words = (code) => String(code).replaceAll("_", " ");
export const tokens = (usage) => usage.prompt_tokens + usage.completion_tokens;
export const pair = ({ model, agent }) => (agent ? `${agent} · ${model}` : model || "(no model)");

/** A rare case never reads as 0%, nor a common one as 100%. */
export function share(part, total) {
  if (!total) return NONE;
  const percent = (100 * part) / total;
  if (percent > 0 && percent < 0.1) return "<0.1%";
  if (percent > 99.9 && percent < 100) return ">99.9%";
  return `${+percent.toFixed(percent < 10 || percent > 99 ? 1 : 0)}%`;
}

/** A small amount never reads as $0.00, nor does an unknown one. */
export const usd = (value) => (value == null ? NONE : (value && Math.abs(value) < 1 ? smallChange : cents).format(value));

export function duration(ms) {
  if (ms == null) return NONE;
  return ms < 1000 ? `${+ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${+(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
}

// These take seconds since 1970, or an ISO time, and give the reader's local time.
export const day = dated({ month: "short", day: "numeric" });
export const clock = dated({ hour: "2-digit", minute: "2-digit" });
export const minute = dated({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const second = dated({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });

export const VERDICTS = ["pass", "open", "flag", "abstain", "block", "unverified"];

export const CAUSES = {
  differ: "the samples differed",
  abstained: "the asked model declined",
  check_failed: "a check failed",
  below_threshold: "the score was under the calibrated threshold",
};

export const REASONS = {
  agreed: "The samples agree.",
  escalated: "The strong model answered. It passes if a sample of the asked model backs it.",
  many_answers: "Many answers are right, and nothing stated is in dispute.",
  weak_support: "Too few samples support the answer.",
  differ: "The samples differ, but do not conflict.",
  conflict: "The samples conflict, and the answer lacks the support that the policy asks for.",
  contradiction: "Another sample contradicts the answer.",
  below_threshold: "The score is under the policy's calibrated threshold.",
  refused: "The model declined, or does not know.",
  checks_passed: "The checks passed.",
  check_failed: "A check found a fault.",
  check_not_run: "A check could not run.",
  loop: "The agent is in a loop.",
  too_few_samples: "Too few samples came back to compare.",
  scorer_failed: "The scorer failed.",
  overloaded: "It was not verified: the upstream asked for a pause, or the gateway was too busy.",
  read_only: "The turn only reads, so it was served with no probe.",
  not_sampled: "It was forwarded once, with nothing to compare.",
};
