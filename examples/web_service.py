"""An async web service with one memory and one agent for all of its users.

Run this file to see three users talk to it at once, or serve it:
    MEMKIT_STORE=memory.db uvicorn --app-dir examples web_service:app
"""

import asyncio
import os
import socket
from contextlib import asynccontextmanager

import httpx
import uvicorn
from langchain.agents import create_agent
from stand_in import langchain_model
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from langchain_memkit import MemkitMiddleware
from memkit_core import BudgetError, Memory

#: In place of your own sign-in. The user id must come from it, and never from the request's body.
USERS = {"Bearer ana-token": "ana", "Bearer ben-token": "ben", "Bearer chen-token": "chen"}


@asynccontextmanager
async def lifespan(app):
    async with Memory(os.environ.get("MEMKIT_STORE")) as memory:
        yield {
            "memory": memory,
            "agent": create_agent(langchain_model(), middleware=[MemkitMiddleware(memory)]),
        }


def signed_in(request):
    if user_id := USERS.get(request.headers.get("authorization")):
        return user_id
    raise HTTPException(401)


async def chat(request):
    ids = {"user_id": signed_in(request), "thread_id": request.path_params["thread"]}
    try:
        text = (await request.body()).decode()
        state = await request.state.agent.ainvoke({"messages": text}, {"configurable": ids})
    except (ValueError, BudgetError) as error:
        raise HTTPException(400, str(error)) from error
    return PlainTextResponse(state["messages"][-1].text)


async def forget(request):
    receipt = await request.state.memory.aerase(signed_in(request))
    return PlainTextResponse(f"Erased {len(receipt.turns)} turns.")


routes = [Route("/chat/{thread}", chat, methods=["POST"]), Route("/me", forget, methods=["DELETE"])]
app = Starlette(routes=routes, lifespan=lifespan)


async def visit(url, name, locker):
    headers = {"authorization": f"Bearer {name}-token"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
        await client.post("/chat/monday", content=f"My kayak is in locker {locker}.")
        if name == "chen":
            print(f"{name}:", (await client.delete("/me")).text)
        print(f"{name}:", (await client.post("/chat/friday", content="Which locker has my kayak?")).text)


async def main():
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        await asyncio.gather(visit(url, "ana", 4471), visit(url, "ben", 208), visit(url, "chen", 93))
        server.should_exit = True
        await serving


if __name__ == "__main__":
    asyncio.run(main())
