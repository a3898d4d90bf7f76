"""600 turns go in through LangChain and LlamaIndex; a new process then asks about an early one.

It needs no key: the model is a stand-in that shows what it was sent.
"""

import multiprocessing
import os
import random
import tempfile
import warnings
from itertools import pairwise
from pathlib import Path

from langchain_classic.chains import ConversationChain
from langchain_classic.memory import ConversationBufferMemory as PlainBuffer
from langchain_core.runnables import RunnableLambda
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, MockLLM

from langchain_memkit import ConversationBufferMemory
from llamaindex_memkit import MemkitMemory
from memkit_core import Memory

EARLY = "Before I forget: the spare key to the boathouse is under the blue flowerpot."
QUESTION = "Where did I leave the spare key?"
ANSWER = "That sounds good. Tell me how it goes."

warnings.filterwarnings("ignore", message=".*deprecated")
prompts = []


def reply(prompt, **_):
    prompts.append(prompt if isinstance(prompt, str) else prompt.to_string())
    return ANSWER


class StandIn(MockLLM):
    def complete(self, prompt, **_):
        return CompletionResponse(text=reply(prompt))


def langchain(memory):
    chain = ConversationChain(llm=RunnableLambda(reply), memory=memory)
    return lambda text: chain.invoke({"input": text})


def llamaindex(memory):
    return SimpleChatEngine.from_defaults(llm=StandIn(), memory=memory).chat


def apps(store):
    ids = {"store": store, "session_id": "spring"}
    return {
        "memkit, LangChain": langchain(ConversationBufferMemory(**ids, user_id="ana")),
        "memkit, LlamaIndex": llamaindex(MemkitMemory.from_defaults(**ids, user_id="ben")),
    }


def conversation():
    """300 things that the user says. With the answers, that is 600 turns."""
    rng = random.Random(7)
    plans = ["repaint the hall", "try a new soup", "fix the bike", "call the plumber", "plant tomatoes"]
    plans += ["finish the report", "book a train", "sort the photos", "practise the cello", "wax the kayak"]
    times = ["after lunch", "before work", "if it stays dry", "once the guests leave", "when I find an hour"]
    said = [f"I might {rng.choice(plans)} {rng.choice(times)}, then {rng.choice(plans)}." for _ in range(300)]
    said[3] = EARLY
    return said


def bill(say, count):
    """The conversation's input tokens, and their cost if a repeated start of 1,024 or more pays a tenth."""
    prompts.clear()
    for text in conversation():
        say(text)
    repeated = [count(os.path.commonprefix(pair)) for pair in pairwise(prompts)]  # noqa: RUF071
    tokens = sum(map(count, prompts))
    return tokens, tokens - 0.9 * sum(size for size in repeated if size >= 1024)


def talk(store):
    with Memory(store) as memory:
        print(f"{'600 turns':24}{'tokens':>10}{'of plain':>10}  cost with a provider's cache", flush=True)
        plain_tokens, plain_cost = bill(langchain(PlainBuffer()), memory.count_tokens)
        print(f"{'plain buffer':24}{plain_tokens:10,}", flush=True)
        for name, say in apps(memory).items():
            tokens, cost = bill(say, memory.count_tokens)
            shares = f"{tokens / plain_tokens:10.0%}  {cost / plain_cost:.0%} of plain"
            print(f"{name:24}{tokens:10,}{shares}", flush=True)
        print("A whole history caches well, so memkit is cheaper only in longer chats. See docs/context.md.")
        memory.flush()


def ask(store):
    print(f"\nIn a new process: {QUESTION}\n\n{'':24}early turn in the prompt")
    for name, say in {"plain buffer": langchain(PlainBuffer()), **apps(store)}.items():
        say(QUESTION)
        print(f"{name:24}{'yes' if EARLY in prompts[-1] else 'no'}")
    recalled = prompts[-1][prompts[-1].index("<memory-") :].splitlines()
    early = recalled.index(f"user: {EARLY}")
    print("\nFrom what memkit recalled:\n", *recalled[early - 1 : early + 3], sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for step in talk, ask:
            process = multiprocessing.get_context("spawn").Process(
                target=step, args=[Path(folder, "memory.db")]
            )
            process.start()
            process.join()
            if process.exitcode:
                raise SystemExit(process.exitcode)
