"""Moving off ConversationBufferMemory: change the import, then add a store."""

import tempfile
from pathlib import Path

from langchain_classic.chains import ConversationChain
from stand_in import langchain_model

# Before: from langchain_classic.memory import ConversationBufferMemory
from langchain_memkit import ConversationBufferMemory
from memkit_core import Memory

llm = langchain_model()

# 1. The same code as before, but it no longer overflows, and early turns come back when they matter.
memory = ConversationBufferMemory(max_token_limit=300)
chain = ConversationChain(llm=llm, memory=memory)
chain.predict(input="The spare key is under the blue flowerpot.")
for day in range(1, 61):
    memory.save_context(
        {"input": f"On day {day} I watered the ferns and read a chapter."}, {"output": "Lovely."}
    )

print("61 exchanges later:", chain.predict(input="Where is the spare key?"))
print(memory.report)

# 2. With a store and ids, it outlives the process, and remembers from one session to the next.
with tempfile.TemporaryDirectory() as folder:
    for session_id, text in (
        ("monday", "My kayak is in locker 4471."),
        ("friday", "Which locker has my kayak?"),
    ):
        with Memory(Path(folder, "memory.db")) as store:
            memory = ConversationBufferMemory(store=store, user_id="ana", session_id=session_id)
            print(f"On {session_id}:", ConversationChain(llm=llm, memory=memory).predict(input=text))
