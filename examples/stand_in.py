"""The examples' chat model: a stand-in that needs no key, or the real one that MEMKIT_MODEL names.

The stand-in says its script, in order. After that it answers a question by quoting the line of its
prompt that is most like it, so it can only be right about what memkit put there.
"""

import importlib
import os
import re
import uuid

#: LlamaIndex's class for each provider, in the package llama-index-llms-<provider>.
INTEGRATIONS = {"openai": "OpenAI", "anthropic": "Anthropic", "ollama": "Ollama", "deepseek": "DeepSeek"}


def call(tool, **arguments):
    """A step of a script that calls a tool."""
    return {"name": tool, "args": arguments}


def langchain_model(*script):
    """A step of the `script` is a text, a `call()`, or a function from the prompt to either."""
    from langchain.chat_models import BaseChatModel, init_chat_model
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    if name := os.environ.get("MEMKIT_MODEL"):
        return init_chat_model(name)
    steps = iter(script)

    class StandIn(BaseChatModel):
        _llm_type = "stand-in"

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            step = next(steps, quote)
            said = step("\n".join(message.text for message in messages)) if callable(step) else step
            calls = [{**said, "id": uuid.uuid4().hex}] if isinstance(said, dict) else []
            message = AIMessage("" if calls else said, tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return StandIn()


def llamaindex_model():
    from llama_index.core.llms import CompletionResponse, MockLLM

    if name := os.environ.get("MEMKIT_MODEL"):
        provider, _, model = name.partition(":")
        if provider not in INTEGRATIONS:
            raise SystemExit(f"MEMKIT_MODEL must be provider:model, with one of {', '.join(INTEGRATIONS)}")
        integration = importlib.import_module(f"llama_index.llms.{provider}")
        return getattr(integration, INTEGRATIONS[provider])(model=model)

    class StandIn(MockLLM):
        def complete(self, prompt, **_):
            return CompletionResponse(text=quote(prompt))

    return StandIn()


def quote(prompt):
    lines = (line for line in prompt.splitlines() if line and not line.startswith(("AI:", "assistant")))
    *earlier, last = (re.sub(r"^(Human: |.*?user( \[.*?\])?: |- )", "", line) for line in lines)
    chinese = not last.isascii()
    if not last.endswith(("?", "？")):
        return "好的，我记住了。" if chinese else "Noted."

    def shared(line):
        return len(_words(line) & _words(last))

    best = max((line for line in earlier if not line.endswith(("?", "？"))), key=shared, default="")
    if not shared(best):
        return "我不知道。" if chinese else "I don't know."
    return f"我记得：{best}" if chinese else f"I remember: {best}"


def _words(text):
    return set(re.findall(r"[a-z]{4,}|[\u4e00-\u9fff]", text.lower()))
