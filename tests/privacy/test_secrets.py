import json
import random
import re
import string
import time
from urllib.parse import quote

import pytest

from memkit_core import Memory, Message, ToolCall
from support import word_vectors

# Keys are assembled here so that secret scanners don't take this file for a leak.
SECRETS = [
    ("My database password is {}", "plum-Otter-71"),
    ("my password is {}.", "swordfish"),
    ("password:\x1f{}\x1f", "swordfish"),
    ("the wifi password's {} btw", "tangerine"),
    ("I changed my password to {} yesterday", "Tr0ub4dor&3"),
    ("password for the admin panel: {}", "letmein"),
    ("user bob pwd {}", "hunter22"),
    ('my passphrase is "{}"', "correct horse battery staple"),
    ("my passphrase is {}", "correct horse battery staple"),
    ('{{"user": "bob", "password": "{}"}}', "open sesame"),
    ("DB_PASSWORD={}", "s3cr3tvalue"),
    ("connect to postgresql://bob:{}@db/prod", "sesame"),
    ("use {} for the API", "sk-" + "proj-a1B2c3D4e5F6g7H8i9J0"),
    ("token {}", "ghp" + "_a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"),
    ("aws id {}", "AKIA" + "ABCDEFGH12345678"),
    ("Authorization: Bearer {}", "a1B2c3D4e5F6g7H8i9J0"),
    ("my API key is {}", "9f8e7d6c5b4a"),
    ("charge {} please", "4111 1111 1111 1111"),
    ("charge {} 12/27", "5555-5555-5555-4444"),
    ("it is {}", "378282246310005"),
    ("my card number is {}", "1234 5678 9012 3456"),
    ("my pin is {}", "4821"),
    ("it is {} thanks", "078-05-1120"),
    ("my SSN is {}", "078051120"),
    ("passport number {}", "X1234567"),
    ("visa {} 123", "4111 1111 1111 1111"),
    ("use {}", "4111\u00a01111\u00a01111\u00a01111"),
    ("**Password:** {}", "Hunter2!"),
    ("Password:\n{}", "Hunter2!"),
    ("my password is {}", "$uperS3cret"),
    ("my password is {} thanks", "butterfly"),
    ("{} is my password", "Müller2024!"),
    ("PGPASSWORD={} psql", "Hunter2"),
    ("GITHUB_TOKEN={}", "9f8a7b6c5d4e3f2a1b0c"),
    ('{{"newPassword":"{}"}}', "Hunter2!"),
    ("curl -u bob:{} example.com", "Hunter2"),
    ("密码应该是{}", "abc123"),
    ("{}是我的密碼", "abc123"),
    ("我的api key 是 {}", "9f8a7b6c5d4e3f2a"),
    ("PIN是{}", "4821"),
    ("我的密码是{}，别忘了", "abc12345"),
    ("邮箱密码改成{}了", "Plum#71"),
    ("密码：{}", "ｐｌｕｍ７１"),
    ("登记一下{}谢谢", "11010519491231002X"),
    ("银行卡号是{}", "6222 0212 3456 7890 123"),
    ("Here is my password for gmail - {}", "Tr0ub4dor3"),
    ("I forgot my password, it is {}", "hunter2!"),
    ("my password is {}", "Summer 2024!"),
    ("New password! The old one was {0} and the new one is {0}.", "tangerine"),
    ("login: bob / {}", "Plum7Otter"),
    ("用 zhangsan / {} 登录", "Plum7Otter"),
    ("我的口令是{}", "芝麻开门"),
    ("AccountName=a;AccountKey={};EndpointSuffix=core.windows.net", "Eby8vdM02xNOcqFlqUwJPL+lmEtl=="),
    ("Server=db;User ID=sa;Password={};Encrypt=True", "tangerine"),
    ("aws_secret_access_key = {}", "/JalrXUtnFEMIK7MDENGbPxRfiCY"),
    ("name,password\nbob,{}\n", "tangerine"),
    ('{{"note": "\\u5bc6\\u7801\\u662f{}"}}', "abc12345"),
]
HARMLESS = [
    '{"key": "PROJ-1234", "summary": "password reset fails"}',
    '{"Key": "reports/2024/q3.pdf"}',
    "primary key: user_id2024",
    "I need to pass IELTS-2025",
    'I get "-----BEGIN PRIVATE KEY-----" as the header. Also I am allergic to nuts.',
    "I forgot my password for Office365 again",
    "password: ${DB_PASSWORD}",
    "I forgot my password",
    "my password is wrong again",
    "The password is required.",
    "A good password is long and unique",
    "How do I reset my password to something safer?",
    "password = request.form['password']",
    "order 4111111111111111 has shipped",
    "订单号是4111111111111111",
    "tracking 9400111899223197428490",
    "call me on 415-555-0134 or 13812345678",
    "at 1700000000000 milliseconds",
    "my card ends in 4242",
    "I passed 2024's exam; pin it to the board",
    "They charged my card 250 dollars twice",
    "I renewed my passport 2019",
    "I saved the password to LastPass",
    "The password is 12 characters long",
    "我的护照2026年到期，信用卡还3000元",
    "token是1000个",
    "我忘记密码了，怎么办？",
]


@pytest.mark.parametrize(("sentence", "secret"), SECRETS)
def test_a_secret_stays_in_its_own_transcript(sentence, secret, caplog):
    caplog.set_level("DEBUG")
    sent = []

    def embedder(texts):
        sent.extend(texts)
        return word_vectors(texts)

    with Memory(embedder=embedder, llm=lambda prompt: sent.append(prompt) or "[]") as memory:
        chat, later = memory.session("ana", "monday"), memory.session("ana", "tuesday")
        chat.add(f"Remember that I keep bees. {sentence.format(secret)}")
        memory.flush()
        assert later.search("bees")[0].text == f"Remember that I keep bees. {sentence.format('[secret]')}"
        assert secret not in f"{sent} {later.context('bees').text} {later.facts()} {caplog.text}"
        assert secret in chat.messages()[0].text


@pytest.mark.parametrize("gap", ["  ", "\t", " \t ", "\xa0", "\u202f", "\u3000", "\x1f"])
def test_a_secret_is_masked_whatever_stands_between_the_words(gap):
    with Memory(embedder=None, background=False) as memory:
        for n, (sentence, secret) in enumerate(SECRETS):
            chat = memory.session(f"user{n}", "monday")
            # The indent of a line keeps its meaning.
            spaced = re.sub(r"(?<=\S) (?=\S)", gap, sentence.format(secret))
            chat.add(f"Bees. {spaced}")
            assert secret.replace(" ", gap) not in chat.search("bees")[0].text


@pytest.mark.parametrize("sentence", HARMLESS)
def test_what_only_looks_like_a_secret_is_recalled_whole(chat, sentence):
    chat.add(f"Bees. {sentence}")
    assert chat.search("bees")[0].text == f"Bees. {sentence}"


def test_a_secret_in_metadata_is_masked_in_hits(chat):
    chat.add("deploy notes", metadata={"db": {"password": "Hunter2!"}, "port": 5432})
    assert chat.search("deploy")[0].metadata == {"db": {"password": "[secret]"}, "port": 5432}


def everything_recalled(memory, query):
    later = memory.session("ana", "later")
    hits = later.search(query, 50, kind=["turn", "episode", "note"])
    return f"{[(hit.text, hit.metadata) for hit in hits]} {later.context(query).text} {later.facts()}"


def recalled(memory, id_):
    return next(hit.text for hit in memory.session("ana", "later").search("bees", 500) if hit.id == id_)


@pytest.mark.parametrize(
    "wording",
    ["my password is {}", "我的密码是{}，谢谢", "Password: {}", "the password was abc12345, now it's {}."],
)
def test_a_random_password_of_any_characters_is_masked_and_so_is_its_echo(memory, wording):
    rng = random.Random(1)
    for user in range(60):
        password = "".join(rng.choices(string.ascii_letters + string.digits + string.punctuation, k=16))
        chat = memory.session(f"user {user}", "monday")
        chat.add(f"Bees. {wording.format(password)}")
        chat.add(f"Bees. I will use {password} then.", "assistant")
        chat.add(json.dumps({"bees": json.dumps([password])}), "tool")
        shown = [hit.text for hit in chat.search("bees")]
        assert len(shown) == 3
        assert all("[secret]" in text and password[3:9] not in text for text in shown), (password, shown)


@pytest.mark.parametrize(
    ("question", "reply", "secret"),
    [
        ("What is your password?", "{}", "tangerine"),
        ("Please enter your PIN.", "sure, it's {}", "4821"),
        ("I need your passphrase to go on.", "{}", "correct horse battery staple"),
        ("What are your username and password?", "bob / {}", "Plum7Otter"),
        ("请问您的密码是什么？", "是{}", "plum7otter"),
        ("What's your\xa0PIN?", "{}", "4821"),
        ("Please enter the verification  code", "{}", "482193"),
        ("What  is  your  password?", "{}", "swordfish"),
    ],
)
def test_a_bare_reply_to_a_question_is_a_secret(memory, question, reply, secret):
    chat = memory.session("ana", "monday")
    chat.add(f"Bees. {question}", "assistant")
    chat.add(reply.format(secret))
    echo = chat.add(f"Bees. Thanks, {secret} worked.", "assistant")
    assert secret not in everything_recalled(memory, f"bees {secret}")
    assert recalled(memory, echo) == "Bees. Thanks, [secret] worked."


@pytest.mark.parametrize("reply", ["I forgot it", "no", "Why do you ask?", "我忘了"])
def test_a_reply_that_gives_no_password_is_recalled(chat, reply):
    chat.add("What is your password?", "assistant")
    chat.add(reply)
    assert "[secret]" not in chat.context("password").text + str(chat.search(f"password {reply}"))


def test_an_echo_with_tidier_spaces_is_masked(memory, chat):
    chat.add('my password is "plum  otter river"')
    echo = chat.add("I noted plum otter river for the bees, and will keep it safe.", "assistant")
    assert recalled(memory, echo) == "I noted [secret] for the bees, and will keep it safe."


def test_an_echo_reaches_no_model_and_nothing_that_is_derived():
    sent, secret = [], 'Plüm"7\\Otter'

    def embedder(texts):
        sent.extend(texts)
        return word_vectors(texts)

    with Memory(embedder=embedder, llm=lambda prompt: sent.append(prompt) or "[]") as memory:
        memory.session("ana", "monday").add(f"my router password is {secret}")
        chat = memory.session("ana", "tuesday")
        for n in range(8):
            call = ToolCall(f"c{n}", "update_router", json.dumps({"value": secret}))
            chat.add(f"I decided to keep {secret} for the router. My nickname is {secret}.")
            chat.add_many([Message("", "assistant", tool_calls=(call,))])
            chat.add_many([Message(f"Error: {quote(secret)} was refused", "tool", tool_call_id=call.id)])
            chat.add(f"The router refused {secret}.", "assistant", metadata={"tried": secret})
        memory.flush()
        shown = everything_recalled(memory, f"what failed with the router and {secret}?")
        assert "[secret]" in shown
        assert "otter" not in f"{shown} {sent}".lower()


def test_echoes_are_masked_in_a_long_history_that_is_read_cold(tmp_path):
    rng = random.Random(1)
    passwords = ["".join(rng.choices(string.ascii_letters, k=9)) + "#7" for _ in range(100)]
    with Memory(tmp_path / "memory.db", embedder=None) as memory:
        memory.session("ana", "monday").add_many(Message(f"my password is {each}") for each in passwords)
        memory.flush()
    with Memory(tmp_path / "memory.db", embedder=None) as memory:
        echo = memory.session("ana", "friday").add(f"Bees: {' '.join(passwords)}", "tool")
        assert recalled(memory, echo) == "Bees:" + " [secret]" * len(passwords)


@pytest.mark.parametrize(
    ("turns", "secret"),
    [
        (["My password is Plum7Otter", "Bees, sorry, I meant violin3708"], "violin3708"),
        (["Bees: use this key for the weather service iPa2RgDHGrHrWKesKNjP3ZOJJaFX4yax"], "iPa2RgDH"),
        (["Bees. I tried kitten3387 but that password is wrong"], "kitten3387"),
    ],
)
def test_an_unmistakable_value_needs_no_link_to_its_cue(memory, chat, turns, secret):
    shown = recalled(memory, chat.add_many(map(Message, turns))[-1])
    assert (secret in shown, "[secret]" in shown) == (False, True)


@pytest.mark.parametrize("flushed", [True, False])
def test_an_echo_stays_masked_when_the_turn_that_announced_it_is_erased(tmp_path, flushed):
    with Memory(tmp_path / "memory.db", embedder=None, background=False) as memory:
        source = memory.session("ana", "monday").add("my password is Plum7Otter")
        echo = memory.session("ana", "tuesday").add("Bees. Plum7Otter worked.", "assistant")
        if flushed:
            memory.flush()
        memory.erase("ana", ids=[source])
        assert recalled(memory, echo) == "Bees. [secret] worked."
        memory.export(tmp_path / "export.jsonl")
        with Memory(embedder=None) as other:
            other.import_file(tmp_path / "export.jsonl")
            assert recalled(other, echo) == "Bees. [secret] worked."
        memory.erase("ana", ids=[echo])
    assert b"plum7otter" not in b"".join(path.read_bytes() for path in tmp_path.glob("memory.db*")).lower()


def test_a_secret_that_is_a_plain_word_or_year_may_still_be_used_as_one(memory):
    memory.session("ana", "monday").add("my password is sunshine and my PIN is 2024")
    said = memory.session("ana", "tuesday").add("Bees loved the sunshine in 2024")
    other = memory.session("bob", "monday")
    other.add("Bees love sunshine", "assistant")
    assert recalled(memory, said) == "Bees loved the sunshine in 2024"
    assert other.search("bees")[0].text == "Bees love sunshine"


@pytest.mark.parametrize(
    ("lines", "footer"),
    [(1, ""), (2, "\n-----END PRIVATE KEY-----"), (25, ""), (25, "\n-----END PRIVATE KEY-----")],
)
def test_a_private_key_is_masked_and_the_words_after_it_are_not(chat, lines, footer):
    header = "-----BEGIN " + "PRIVATE KEY-----"
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2] * lines) + "\nAb3dEf==" * (lines > 1) + footer
    chat.add(f"Bees.\n{header}\n{body}\nWhy is it refused?")
    assert chat.search("bees")[0].text == "Bees.\n[secret]\nWhy is it refused?"


@pytest.mark.parametrize(
    "unit", ["password ", "a:b/", "://a:", "\\", 'key="', "1-", "密码", "-----BEGIN PRIVATE KEY-----"]
)
def test_masking_takes_time_in_proportion_to_the_text(chat, unit):
    start = time.process_time()
    chat.add("Bees, my password and login: " + unit * (50_000 // len(unit)))
    assert chat.search("bees")
    assert time.process_time() - start < 10


@pytest.mark.parametrize("lead", ["", "lorem ipsum " * 17_000], ids=["short", "long"])
@pytest.mark.parametrize("how", ["clear", "erase"])
def test_an_echo_stays_masked_when_its_source_is_deleted(how, lead):
    with Memory(embedder=None, background=False) as memory:
        chat = memory.session("ana", "monday")
        source = chat.add("my password is Plum7Otter")
        echo = memory.session("ana", "tuesday").add(f"{lead}Bees. Plum7Otter worked.", "assistant")
        if lead:
            memory.flush()
        chat.clear() if how == "clear" else memory.erase("ana", ids=[source])
        assert "Bees. [secret] worked." in recalled(memory, echo)


@pytest.mark.parametrize("how", ["clear", "erase"])
def test_a_fact_that_an_earlier_release_stored_unmasked_stays_masked(tmp_path, how):
    with Memory(embedder=None, background=False) as old:
        chat = old.session("ana", "monday")
        chat.add("I live in Lisbon. My password is Plum7Otter")
        old.session("ana", "tuesday").add("Remember that the router takes PLACEHOLDER")
        old.flush()
        old.export(path := tmp_path / "old.jsonl")
    path.write_text(path.read_text().replace("PLACEHOLDER", "Plum7Otter"))
    with Memory(embedder=None, background=False) as memory:
        memory.import_file(path)
        chat = memory.session("ana", "monday")
        chat.clear() if how == "clear" else memory.erase("ana", fact=("user", "home"))
        assert [fact.value for fact in chat.facts(attribute="note")] == ["the router takes [secret]"]
        memory.erase("ana", containing="Plum7Otter")
        assert chat.facts(attribute="note") == []


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(("kind", "secret"), [("password", "plum-Otter-71"), ("PIN", "482913")])
def test_a_bare_reply_is_not_sent_to_the_embedder_as_a_question(kind, secret, stored):
    sent = []
    with Memory(embedder=lambda texts: sent.extend(texts) or word_vectors(texts), background=False) as memory:
        memory.session("ana", "sunday").add("I keep bees")
        chat = memory.session("ana", "monday")
        chat.add_many([Message(f"What is your {kind}?", "assistant"), *[Message(secret)] * stored])
        memory.flush()
        chat.prompt([Message(secret)] * (not stored))
    assert (bool(sent), secret in str(sent)) == (True, False)


def test_ids_are_not_masked_for_long_after_a_password(memory, chat):
    chat.add("My password is Plum7Otter")
    for n in range(6):
        chat.add("Next one?", "assistant")
        last = chat.add(f"Bees: please chase X{n}K7P2Q9M")
    assert recalled(memory, last) == "Bees: please chase X5K7P2Q9M"
