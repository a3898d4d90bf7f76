"""The branch that a LangGraph thread leaves behind when it is run from an earlier checkpoint."""

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig


def is_rewound(config: RunnableConfig) -> bool:
    """Whether the run names a checkpoint to start from, which may also be the latest."""
    return "checkpoint_id" in config.get("metadata", {})


def left_behind(config: RunnableConfig) -> list[BaseMessage]:
    """The messages of the thread's other branches, latest branch first, that this run's past never held."""
    options = config["configurable"]
    thread = {"configurable": {"thread_id": options["thread_id"], "checkpoint_ns": ""}}
    ancestor, held, others = config["metadata"]["checkpoint_id"], set(), []
    for saved in options["__pregel_checkpointer"].list(thread):
        value = saved.checkpoint["channel_values"].get("messages")
        messages = (
            [each for each in value if isinstance(each, BaseMessage)] if isinstance(value, list) else []
        )
        if saved.checkpoint["id"] == ancestor:
            held |= {message.id for message in messages}
            ancestor = saved.parent_config and saved.parent_config["configurable"]["checkpoint_id"]
        else:
            others += messages
    return [message for message in others if message.id not in held]
