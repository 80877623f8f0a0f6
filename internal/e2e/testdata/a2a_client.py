"""Drives the gateway with the official Python client."""

import asyncio
import sys
import uuid

import httpx
import jwt
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.utils.signing import create_signature_verifier


def message(text, guardrails=()):
    request = types.SendMessageRequest(
        message=types.Message(message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, parts=[types.Part(text=text)])
    )
    request.metadata.update({"guardrails": list(guardrails)})
    return request


def text_of(artifact):
    return "".join(part.text for part in artifact.parts)


async def call(http, card, binding):
    def client(**settings):
        config = ClientConfig(httpx_client=http, supported_protocol_bindings=[binding], **settings)
        return ClientFactory(config).create(card)

    plain, streaming, want = client(streaming=False), client(), "The SSN is [SSN]."
    [sent] = [event async for event in plain.send_message(message("look it up"))]
    got = await plain.get_task(types.GetTaskRequest(id=sent.task.id))
    chunks = [text_of(event.artifact_update.artifact) async for event in streaming.send_message(message("look it up"))]
    assert text_of(sent.task.artifacts[0]) == text_of(got.artifacts[0]) == "".join(chunks) == want, chunks

    [sent] = [event async for event in client(streaming=False, polling=True).send_message(message("wait"))]
    last = None
    async for event in streaming.subscribe(types.SubscribeToTaskRequest(id=sent.task.id)):
        if last is None:
            await plain.cancel_task(types.CancelTaskRequest(id=sent.task.id))
        last = event
    assert last.status_update.status.state == types.TaskState.TASK_STATE_CANCELED, last

    for each in plain, streaming:
        refusal = None
        try:
            _ = [event async for event in each.send_message(message("look it up", ["block-ssn"]))]
        except Exception as error:  # noqa: BLE001
            refusal = error
        # Over REST, this client shows only the status of an error that is not one of A2A's own.
        assert "Blocked by block-ssn" in str(refusal) or "403" in str(refusal), refusal
    print(binding, "ok")


async def main(job, url, key):
    async with httpx.AsyncClient(timeout=120, trust_env=False) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        if job == "verify":
            keys = jwt.PyJWKSet.from_dict((await http.get(key)).json())
            create_signature_verifier(lambda kid, _: keys[kid], ["ES256"])(card)
            print("verified")
            return
        http.headers["Authorization"] = "Bearer " + key
        for binding in "JSONRPC", "HTTP+JSON":
            await call(http, card, binding)


asyncio.run(main(*sys.argv[1:]))
