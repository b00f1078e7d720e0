"""The same conversation through each client. None is told an address: each reads `OPENAI_BASE_URL`."""

import asyncio
import json
from pathlib import Path

import openai

from tests.clients.conversation import QUESTION, weather

_TOOL = {
    "name": "weather",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


class NodeAPIError(Exception):
    """The Node SDK's `APIError`, with the Python SDK's names for its fields."""

    def __init__(self, code, status):
        super().__init__(code)
        self.code, self.status_code = code, status


async def python_sdk(api, streamed):
    async with openai.AsyncOpenAI() as client:
        return await (_sdk_chat if api == "chat" else _sdk_responses)(client, streamed)


async def _sdk_chat(client, streamed):
    messages = [{"role": "user", "content": QUESTION}]
    while True:
        asked = {"model": "m", "messages": messages, "tools": [{"type": "function", "function": _TOOL}]}
        if streamed:
            async with client.chat.completions.stream(**asked) as events:
                reply = await events.get_final_completion()
        else:
            reply = await client.chat.completions.create(**asked)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.to_dict())
        for call in message.tool_calls:
            result = weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


async def _sdk_responses(client, streamed):
    items = [{"role": "user", "content": QUESTION}]
    while True:
        asked = {"model": "m", "input": items, "tools": [{"type": "function", **_TOOL}]}
        if streamed:
            async with client.responses.stream(**asked) as events:
                reply = await events.get_final_response()
        else:
            reply = await client.responses.create(**asked)
        calls = [item for item in reply.output if item.type == "function_call"]
        if not calls:
            return reply.output_text
        items += [call.to_dict() for call in calls]
        for call in calls:
            result = weather(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": result})


async def node_sdk(api, streamed):
    script = Path(__file__).with_name("node") / "converse.js"
    process = await asyncio.create_subprocess_exec(
        "node", script, api, "streamed" if streamed else "whole", QUESTION, stdout=asyncio.subprocess.PIPE
    )
    try:
        printed, _ = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    assert process.returncode == 0, "node failed; the cause is in the captured stderr"
    result = json.loads(printed)
    if "answer" not in result:
        raise NodeAPIError(**result)
    return result["answer"]


async def langchain(api, streamed):
    from langchain_core.messages import HumanMessage
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    weather_tool, messages = tool(weather), [HumanMessage(QUESTION)]
    # LangChain's own connection pool is global, and would outlive the test's event loop.
    async with openai.DefaultAsyncHttpxClient() as pool:
        model = ChatOpenAI(model="m", use_responses_api=api == "responses", http_async_client=pool)
        bound = model.bind_tools([weather_tool])
        while True:
            if streamed:
                first, *rest = [chunk async for chunk in bound.astream(messages)]
                reply = sum(rest, first)
            else:
                reply = await bound.ainvoke(messages)
            if not reply.tool_calls:
                return reply.text
            messages += [reply, *(weather_tool.invoke(call) for call in reply.tool_calls)]


async def agents_sdk(api, streamed):
    import agents

    # Traces would go to OpenAI whatever the base URL is.
    agents.set_tracing_disabled(True)
    async with openai.AsyncOpenAI() as client:
        model = "m" if api == "responses" else agents.OpenAIChatCompletionsModel("m", client)
        agent = agents.Agent(name="Forecaster", model=model, tools=[agents.function_tool(weather)])
        # The SDK's own connection pool is global, and would outlive the test's event loop.
        config = agents.RunConfig(model_provider=agents.OpenAIProvider(openai_client=client))
        if not streamed:
            return (await agents.Runner.run(agent, QUESTION, run_config=config)).final_output
        run = agents.Runner.run_streamed(agent, QUESTION, run_config=config)
        async for _ in run.stream_events():
            pass
        return run.final_output


DRIVERS = [python_sdk, node_sdk, langchain, agents_sdk]
