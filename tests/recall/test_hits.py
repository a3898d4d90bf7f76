def test_a_hit_carries_the_marks_of_its_turn(memory, chat):
    chat.add("I live in Porto")
    chat.add("I moved to Ghent")
    chat.add("Your return 88213 was processed.", role="assistant")
    chat.add("I am allergic to kiwis")
    chat.add("Just kidding")
    memory.flush()
    marks = {word: chat.search(word)[0].marks for word in ("Porto", "Ghent", "88213", "kiwis")}
    assert "Ghent" in marks.pop("Porto")[0]
    assert marks == {"Ghent": (), "88213": ("unverified",), "kiwis": ("withdrawn",)}


def test_episodes_are_found_when_their_kind_is_asked_for(memory, chat):
    turn = chat.add("Tell me about the deployment")
    episode = chat.add_episode("The deployment failed", "error")
    memory.session("ana", "other", domain="work").add_episode("The deployment was hidden")
    assert [hit.id for hit in chat.search("deployment")] == [turn]
    assert [(hit.id, hit.kind) for hit in chat.search("deployment", kind="episode")] == [(episode, "episode")]
    assert {hit.id for hit in chat.search("deployment", kind=["turn", "episode"])} == {turn, episode}
    assert chat.search("deployment", kind="episode", session="another") == []
