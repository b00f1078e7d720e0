// Usage: node converse.js chat|responses streamed|whole QUESTION
// Holds a tool-calling conversation and prints its answer, or the SDK's error, as JSON.
import OpenAI from "openai";

const [api, delivery, question] = process.argv.slice(2);
const streamed = delivery === "streamed";
const client = new OpenAI();
const tool = {
  name: "weather",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};
const weather = (given) => `Sunny in ${JSON.parse(given).city}`;

async function chat() {
  const messages = [{ role: "user", content: question }];
  const { completions } = client.chat;
  for (;;) {
    const body = { model: "m", messages, tools: [{ type: "function", function: tool }] };
    const reply = await (streamed ? completions.stream(body).finalChatCompletion() : completions.create(body));
    const { message } = reply.choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: weather(call.function.arguments) });
    }
  }
}

async function responses() {
  const input = [{ role: "user", content: question }];
  for (;;) {
    const body = { model: "m", input, tools: [{ type: "function", ...tool }] };
    const reply = await (streamed ? client.responses.stream(body).finalResponse() : client.responses.create(body));
    const calls = reply.output.filter((item) => item.type === "function_call");
    if (!calls.length) return reply.output_text;
    input.push(...calls);
    for (const call of calls) {
      input.push({ type: "function_call_output", call_id: call.call_id, output: weather(call.arguments) });
    }
  }
}

try {
  console.log(JSON.stringify({ answer: await { chat, responses }[api]() }));
} catch (error) {
  if (!(error instanceof OpenAI.APIError)) throw error;
  console.log(JSON.stringify({ code: error.code, status: error.status ?? null }));
}
