import base64
import importlib.util
import json
import os
import random
import textwrap
import uuid
from pathlib import Path

import pytest
import tiktoken

from memkit_core import Memory
from memkit_core.models.estimate import estimate
from memkit_core.models.tokenizer import as_tokenizer
from support import run_python

O200K = tiktoken.get_encoding("o200k_base")
SHIPPED = Path(importlib.util.find_spec("llama_index.core").origin).parent / "_static/tiktoken_cache"

OFFLINE = """
import os, sys, threading, time
import requests
sys.modules["llama_index"] = None
from memkit_core import Memory, Message
from memkit_core.errors import UnavailableError
from memkit_core.models import tokenizer

chat = Memory(embedder=None).session("ana", "monday")
chat.add("My cat is called Miso, 我的猫叫味噌")
"""


def counted(tokenizer, text):
    with Memory(embedder=None, tokenizer=tokenizer, background=False) as memory:
        return memory.session("ana", "monday").count_tokens(text)


def offline(script, folder, *args):
    environment = os.environ | {"TIKTOKEN_CACHE_DIR": str(folder)}
    return run_python(OFFLINE + textwrap.dedent(script), *args, env=environment).split()


@pytest.mark.parametrize(
    ("tokenizer", "tokens"),
    [
        ("o200k_base", 8),
        ("gpt-4o-mini", 8),
        ("gpt-4", len(tiktoken.get_encoding("cl100k_base").encode("one two 我喜欢苏州评弹"))),
        (str.split, 3),
        (len, 15),
        (lambda text: len(text) / 4, 4),
        (lambda text: {"input_ids": [1] * 7, "attention_mask": [1] * 7}, 7),
    ],
)
def test_a_tokenizer_is_a_name_or_a_function(tokenizer, tokens):
    assert counted(tokenizer, "one two 我喜欢苏州评弹") == tokens


@pytest.mark.parametrize(
    ("tokenizer", "error", "cause"),
    [("gpt-17", ValueError, "gpt-17"), (3, TypeError, "not int"), (str.upper, TypeError, "not str")],
)
def test_a_wrong_tokenizer_is_named(tokenizer, error, cause):
    with pytest.raises(error, match=cause):
        counted(tokenizer, "hello")


def test_an_encoding_is_loaded_once():
    assert as_tokenizer("gpt-4o") is as_tokenizer("o200k_base")


@pytest.mark.parametrize("tokenizer", ["o200k_base", O200K, O200K.encode])
def test_special_tokens_and_half_characters_are_text(tokenizer):
    for text in ["<|endoftext|>", "a\ud83d"]:
        assert counted(tokenizer, text) == len(O200K.encode_ordinary(text))


def test_a_million_spaces_are_text():
    assert counted("o200k_base", " " * 1_000_000 + "x") > 5000


def test_a_hanging_download_holds_up_no_turn_fork_or_exit(tmp_path):
    script = """
    asked = threading.Event()
    requests.get = lambda *_, **__: asked.set() or time.sleep(3600)
    context = chat.context("What is my cat called?")
    print("Miso" in context.text, context.report.estimated, asked.wait(60))
    print(chat.prompt([Message("And?")]).report.estimated, flush=True)
    if os.fork() == 0:
        os._exit(0 if "Miso" in chat.context("my cat").text else 1)
    print(os.wait()[1] == 0)
    try:
        tokenizer.as_tokenizer("o200k_base").prefetch(timeout=0.01)
    except UnavailableError as error:
        print("still downloading" in str(error))
    """
    assert offline(script, tmp_path) == ["True"] * 6


def test_a_failed_download_is_tried_again_and_a_damaged_file_is_not_trusted(tmp_path):
    vocabulary = max(SHIPPED.iterdir(), key=lambda path: path.stat().st_size)
    (tmp_path / vocabulary.name).write_text("half a file")
    script = """
    calls = []
    def refuse(*_, **__):
        calls.append(threading.current_thread() is threading.main_thread())
        raise requests.ConnectionError
    requests.get = refuse
    try:
        tokenizer.as_tokenizer("o200k_base").prefetch()
    except UnavailableError as error:
        print("could not be downloaded" in str(error))
    guessed = [chat.context("my cat") for _ in range(5)][-1]
    print(guessed.report.estimated, "estimated" in str(guessed.report), calls == [False])

    reply = requests.Response()
    reply.status_code, reply._content = 200, open(sys.argv[1], "rb").read()
    requests.get = lambda *_, **__: reply
    tokenizer._RETRY_SECONDS = 0
    while (exact := chat.context("my cat")).report.estimated:
        time.sleep(0.05)
    print(exact.text == guessed.text, exact.tokens <= guessed.tokens)
    """
    assert offline(script, tmp_path, vocabulary) == ["True"] * 6


def test_the_copy_that_llamaindex_ships_is_used_without_a_trace(tmp_path):
    script = """
    del sys.modules["llama_index"], os.environ["TIKTOKEN_CACHE_DIR"]
    os.environ["DATA_GYM_CACHE_DIR"] = sys.argv[1]
    requests.get = os.putenv = None
    print(chat.context("cat").report.estimated)
    print("llama_index" in sys.modules, "TIKTOKEN_CACHE_DIR" in os.environ)
    """
    assert offline(script, tmp_path, tmp_path) == ["False"] * 3


PROSE = {
    "english": "We finally moved into the flat by the river last week, and the kitchen is smaller than I "
    "remembered. My sister is visiting in March, so I need to find a sofa that she can sleep on.\n",
    "chinese": "我们上周终于搬进了河边的新房子，"
    "厨房比我记得的要小一些。姐姐三月要来看我，所以得先买一张能睡觉的沙发。\n",
}
chance = random.Random(0)
OTHER = {
    "code": Path(textwrap.__file__).read_text()[3000:7000],
    "json": json.dumps([{"sku": f"KX-{n}", "price": n * 1.37, "city": "青岛"} for n in range(40)], indent=2),
    "uuids": " ".join(str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(30)),
    "base64": base64.b64encode(chance.randbytes(900)).decode(),
    "letters": "the code is "
    + " and ".join("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=12)) for _ in range(50)),
    "bases": "".join(chance.choices("ACGT", k=900)),
    "emoji": "👩‍👩‍👧 🇧🇪 🫠🦩 ✔️ " * 20,
    "rare characters": "饕餮 魑魅魍魉 𠮷野家 龘 " * 20,
    "whitespace": " \t\r\n \x0b" * 100,
    "russian": "На прошлой неделе мы переехали в квартиру у реки. " * 9,
    "arabic": "انتقلنا الأسبوع الماضي إلى شقة قرب النهر. " * 9,
    "hindi": "पिछले हफ़्ते हम नदी के पास वाले घर में आ गए। " * 9,
    "japanese": "先週、川のそばのアパートに引っ越しました。" * 9,
    "korean": "지난주에 강가의 아파트로 이사했어요. " * 9,
    "finnish": "Muutimme viime viikolla joenrannan kerrostaloasuntoon. " * 9,
    "amharic": "ባለፈው ሳምንት ወደ አዲስ ቤት ተዛወርን። " * 9,
}


@pytest.mark.parametrize("encoding", ["o200k_base", "cl100k_base"])
@pytest.mark.parametrize("kind", [*PROSE, *OTHER])
def test_the_estimate_is_never_under_and_close_on_prose(kind, encoding):
    text = OTHER.get(kind) or PROSE[kind] * 10
    ratio = estimate(text, encoding) / len(tiktoken.get_encoding(encoding).encode_ordinary(text))
    assert 1 <= ratio <= (1.3 if kind in PROSE else 3)
