import { getRecord, label } from "../api.js";
import { failure, fill, h, heading, muted } from "../dom.js";
import { groundsOf, questionOf } from "../record.js";
import { fateOf } from "../samples.js";

export default async function request({ id, signal }) {
  const record = await getRecord(id, signal);
  const problem = h("div");
  const buttons = [true, false].map((correct) => {
    async function onclick() {
      try {
        await label(record.id, correct);
        fill(problem);
        for (const other of buttons) other.ariaPressed = other === button;
      } catch (error) {
        fill(problem, failure(error));
      }
    }
    const pressed = String(record.correct === correct);
    const button = h(correct ? "button.good" : "button.bad", { "aria-pressed": pressed, onclick }, correct ? "Right" : "Wrong");
    return button;
  });
  const subject = fateOf(record) === "Withheld" ? "The withheld answer is" : "The served answer is";
  return [heading("Request", null, muted(subject), buttons), problem, questionOf(record), groundsOf(record)];
}
