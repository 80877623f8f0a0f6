"""Calls Sluice with ca2a-runtime's own client, and an agent behind it with the official A2A client.

Arguments: the base URL, the agent's, an API key, a chain file and its holder's key, which also signs as the author bob.
"""

import asyncio
import hashlib
import json
import sys
import urllib.request
import uuid
from pathlib import Path

import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from ca2a_runtime.errors import CA2AError
from ca2a_runtime.peer import PeerRequest
from ca2a_runtime.tee.software import SoftwareProvider
from ca2a_runtime.transport import a2a_sdk, client
from ca2a_verify import verify
from cryptography.hazmat.primitives.serialization import load_pem_private_key

url, agent_url, api_key, chain_file, key_file = sys.argv[1:]


class Request(urllib.request.Request):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.add_header("Authorization", "Bearer " + api_key)


urllib.request.Request = Request
chain = verify._parse_chain(json.loads(Path(chain_file).read_text()))
key = load_pem_private_key(Path(key_file).read_bytes(), None)
for capability in ["read", "admin"]:
    for authenticated in [False, True]:
        try:
            answer = client.send_task(
                url,
                chain,
                capability,
                "from-python",
                holder_key=key,
                payload=b"sealed",
                caller_provider=SoftwareProvider(),
                require_authenticated_response=authenticated,
            )
            print(answer["granted_capability"], answer["caller_attestation"])
        except CA2AError as error:
            print(error.code)


def block_hash(block):
    signed = {name: block[name] for name in ("author", "content", "parents")}
    return hashlib.sha256(json.dumps(signed, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def delegated(envelope):
    hello, record = client.handshake(agent_url), "rec-" + uuid.uuid4().hex
    sealed = client.seal_to_peer(hello.peer, b"sealed")
    asked = {"requested_capability": "read", "record_id": record, "sealed_payload": sealed, "parent_record_hash": None}
    proof = client.build_holder_proof(key, chain[-1], audience=hello.peer.public_key, challenge=hello.challenge, **asked)
    message = types.Message(message_id=record, role=types.Role.ROLE_USER, parts=[types.Part(text=json.dumps(envelope))])
    a2a_sdk.attach_to_sdk_message(message, PeerRequest(chain=chain, holder_proof=proof, **asked))
    return types.SendMessageRequest(message=message)


async def through_the_gateway():
    block = {"author": "bob", "content": {"tons": 1.0, "count": 2**63, "for": "é"}, "parents": []}
    block["block_hash"] = block_hash(block)
    block["signature"] = key.sign(block["block_hash"].encode()).hex()
    async with httpx.AsyncClient(timeout=120, trust_env=False, headers={"Authorization": "Bearer " + api_key}) as http:
        card = await A2ACardResolver(http, agent_url).get_agent_card()
        for binding in "JSONRPC", "HTTP+JSON":
            config = ClientConfig(httpx_client=http, supported_protocol_bindings=[binding], streaming=False)
            agent, request = ClientFactory(config).create(card), delegated(block)
            [sent] = [event async for event in agent.send_message(request)]
            reply = json.loads(sent.task.artifacts[0].parts[0].text)
            assert reply["block_hash"] == block_hash(reply) and block["block_hash"] in reply["parents"], reply
            try:
                _ = [event async for event in agent.send_message(request)]
            except Exception as error:  # noqa: BLE001
                # Over REST, this client shows only the status of an error that is not one of A2A's own.
                assert "delegation was refused" in str(error) or "403" in str(error), error
                print(binding, "once")


asyncio.run(through_the_gateway())
