"""600 turns go in through LangChain and LlamaIndex; a new process then asks about an early one.

It needs no key: the model is a stand-in that shows what it was sent.
"""

import multiprocessing
import random
import tempfile
import warnings
from pathlib import Path

from langchain_classic.chains import ConversationChain
from langchain_classic.memory import ConversationBufferMemory as PlainBuffer
from langchain_core.runnables import RunnableLambda
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, MockLLM

from langchain_memkit import ConversationBufferMemory
from llamaindex_memkit import MemkitMemory
from memkit_core import Memory

BUDGET = 1000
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
        "LangChain": langchain(ConversationBufferMemory(**ids, user_id="ana", max_token_limit=BUDGET)),
        "LlamaIndex": llamaindex(MemkitMemory.from_defaults(**ids, user_id="ben", token_limit=BUDGET)),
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


def talk(store):
    with Memory(store) as memory:
        for name, say in apps(memory).items():
            print(f"600 turns through {name}...", flush=True)
            for text in conversation():
                say(text)
        memory.flush()


def ask(store):
    plain = PlainBuffer()
    for text in conversation():
        plain.save_context({"input": text}, {"output": ANSWER})
    count = Memory().count_tokens
    langchain(plain)(QUESTION)
    whole = count(prompts[-1])
    print(f"\nIn a new process: {QUESTION}\n\n{'':24}{'tokens':>8}{'saved':>8}  early turn in the prompt")
    print(f"{'plain buffer':24}{whole:8,}{'':8}  only if the process never restarts")
    for name, say in apps(store).items():
        say(QUESTION)
        tokens, found = count(prompts[-1]), EARLY in prompts[-1]
        print(f"{'memkit, ' + name:24}{tokens:8,}{1 - tokens / whole:8.0%}  {'yes' if found else 'no'}")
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
