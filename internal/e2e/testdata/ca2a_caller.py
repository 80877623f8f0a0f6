"""Calls Sluice with ca2a-runtime's own client. Arguments: the base URL, an API key, a chain file and its holder's key."""

import json
import sys
import urllib.request
from pathlib import Path

from ca2a_runtime.errors import CA2AError
from ca2a_runtime.tee.software import SoftwareProvider
from ca2a_runtime.transport import client
from ca2a_verify import verify
from cryptography.hazmat.primitives.serialization import load_pem_private_key

url, api_key, chain_file, key_file = sys.argv[1:]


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
