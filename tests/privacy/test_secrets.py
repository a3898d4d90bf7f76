import pytest

from memkit_core import Memory
from support import word_vectors

# Keys are assembled here so that secret scanners don't take this file for a leak.
SECRETS = [
    ("My database password is {}", "plum-Otter-71"),
    ("my password is {}.", "swordfish"),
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
]
HARMLESS = [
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


@pytest.mark.parametrize("sentence", HARMLESS)
def test_what_only_looks_like_a_secret_is_recalled_whole(chat, sentence):
    chat.add(f"Bees. {sentence}")
    assert chat.search("bees")[0].text == f"Bees. {sentence}"


def test_a_secret_in_metadata_is_masked_in_hits(chat):
    chat.add("deploy notes", metadata={"db": {"password": "Hunter2!"}, "port": 5432})
    assert chat.search("deploy")[0].metadata == {"db": {"password": "[secret]"}, "port": 5432}
