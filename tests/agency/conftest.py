import json
import socket
from threading import Thread
from types import SimpleNamespace

import pytest
import uvicorn
from mcp.server.transport_security import TransportSecuritySettings

from tests.agency.crm import crm as crm_server
from tests.scripted_model import as_json
from tests.servers import eventually


@pytest.fixture
def crm(model, names):
    """It wants a bearer token, and is reached by name. A status in `failing` spoils an answer."""
    names["crm.example"], calls, failing = ["127.0.0.1"], [], []
    server = crm_server(calls)
    security = TransportSecuritySettings(allowed_hosts=["crm.example:*"])
    inner = server.streamable_http_app(transport_security=security)

    async def guarded(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", b"Bearer t0ken") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            return await send({"type": "http.response.body"})

        async def through_a_proxy(message):
            is_lost = failing and calls and message["type"] == "http.response.start"
            await send(message | {"status": failing.pop()} if is_lost else message)

        return await inner(scope, receive, through_a_proxy)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = uvicorn.Server(uvicorn.Config(guarded, log_config=None, log_level="critical"))
        (thread := Thread(target=running.run, args=[[listener]])).start()
        eventually(lambda: running.started)
        url = f"http://crm.example:{listener.getsockname()[1]}/mcp"
        yield SimpleNamespace(server=server, calls=calls, url=url, running=running, failing=failing)
        running.should_exit = True
        thread.join()


@pytest.fixture
def grant(acme, soul, crm):
    """Registers the server, and gives a function that grants one of its tools."""
    headers = {"Authorization": "Bearer t0ken"}
    server = acme.owner.post("tools", name="crm", url=crm.url, headers=headers)
    ids = {tool["name"]: tool["id"] for tool in server["tools"]}

    def give(name, **how):
        return acme.owner.put(f"{soul}/tools/{ids[name]}", **how)

    give.server, give.ids = f"tools/{server['id']}", ids
    return give


def calling(name, /, then="All done.", **arguments):
    """A model that calls this tool, and answers once it has a result. Learning is told nothing."""

    def answer(asked):
        messages = asked.body["messages"]
        if messages[0]["role"] != "system":
            return {"statements": []}
        if then and messages[-1]["role"] == "tool":
            return then
        function = {"name": name, "arguments": json.dumps(arguments)}
        said = {
            "role": "assistant",
            "tool_calls": [{"id": f"c{len(messages)}", "function": function}],
        }
        return as_json({"choices": [{"message": said, "finish_reason": "tool_calls"}]})

    return answer


def results_in(model):
    last = [asked for asked in model.asked if asked.body["messages"][0]["role"] == "system"][-1]
    return [m["content"] for m in last.body["messages"] if m["role"] == "tool"]
