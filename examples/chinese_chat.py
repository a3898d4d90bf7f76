"""A LlamaIndex chat engine in Chinese. 换一个会话仍然记得用户，也知道哪些事实已经变了。"""

from llama_index.core.chat_engine import SimpleChatEngine
from stand_in import llamaindex_model

from llamaindex_memkit import MemkitMemory
from memkit_core import Memory

llm = llamaindex_model()

with Memory() as store:

    def chat(session_id, text):
        memory = MemkitMemory.from_defaults(
            store=store, user_id="小林", session_id=session_id, timezone="Asia/Shanghai"
        )
        engine = SimpleChatEngine.from_defaults(llm=llm, memory=memory, system_prompt="请用中文简短作答。")
        print(f"[{session_id}] 小林：{text}\n[{session_id}] 助手：{engine.chat(text)}")

    chat("周一", "我住在杭州，我对花生过敏。")
    chat("周三", "我昨天搬到苏州了。")
    store.flush()  # 事实在后台提取；真正的应用不必等待。
    chat("周五", "我对什么过敏？")

    for fact in store.session("小林", "周五").history("user", "home"):
        print(f"居住地：{fact.value}（{fact.status}），依据：“{fact.evidence[0].quote}”")
