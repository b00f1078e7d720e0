import { getRecordWithSource, label } from "../api.js";
import { failure, fill, h, heading, muted } from "../dom.js";
import { groundsOf, questionOf } from "../record.js";
import { judgedOf, subjectOf } from "../samples.js";

function labelling(record, problem) {
  const button = (kind, name, correct) => h(kind, { onclick: () => set(correct) }, name);
  const [right, wrong, remove] = [button("button.good", "Right", true), button("button.bad", "Wrong", false), button("button", "Remove label", null)];
  function show(correct) {
    [right.ariaPressed, wrong.ariaPressed, remove.ariaDisabled] = [correct === true, correct === false, correct === null];
  }
  async function set(correct) {
    try {
      await label(record.id, correct);
      fill(problem);
      show(correct);
    } catch (error) {
      fill(problem, failure(error));
    }
  }
  show(record.correct);
  return [muted(`The ${subjectOf(record)} is`), right, wrong, remove];
}

export default async function request({ id, signal }) {
  const record = await getRecordWithSource(id, signal);
  const problem = h("div");
  const takesLabel = record.correct !== null || judgedOf(record);
  return [heading("Request", null, takesLabel && labelling(record, problem)), problem, questionOf(record), groundsOf(record)];
}
