"""Has ca2a-runtime judge what Sluice made, and make its own. Reads JSON from stdin and writes JSON."""

import json
import sys
import time
from dataclasses import replace

from ca2a_runtime import attestation, challenge, trace_binding
from ca2a_runtime.channel.sealed import SealedChannel
from ca2a_runtime.delegation import credential, holder, revocation
from ca2a_runtime.errors import CA2AError
from ca2a_runtime.peer import PeerRequest, handle_peer_request
from ca2a_runtime.policy import LocalPolicy
from ca2a_runtime.tee.binding import SNP_PREFIX, derive_binding, role_prefix
from ca2a_runtime.tee.software import SoftwareProvider
from ca2a_runtime.transport import a2a_adapter
from ca2a_verify import dag, verify
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

given = json.load(sys.stdin)
now = given["callee"]["now"]
time.time = lambda: now


def channel_key(call):
    return X25519PrivateKey.from_private_bytes(bytes.fromhex(call["callee_channel_private"]))


def handle(call):
    key = channel_key(call)
    try:
        request = a2a_adapter.parse_peer_request(call["message"])
        if request is None:
            return {"code": "NOT_CA2A"}
        result = handle_peer_request(
            request,
            policy=LocalPolicy.of(call["policy_allow"]),
            enclave_private_key=key,
            audience=key.public_key().public_bytes_raw().hex(),
            challenge_secret=bytes.fromhex(call["challenge_secret"]),
            require_caller_attestation=call["require_caller_attestation"],
            trusted_root_issuers=call["trusted_roots"],
        )
    except CA2AError as error:
        record = getattr(error, "record", None)
        return {"code": error.code, "record": record and record.body()}
    return {"code": "OK", "record": result.record.body(), "plaintext_hex": (result.payload or b"").hex()}


def audit(case):
    try:
        chain = verify._parse_chain(json.loads(case["chain"]))
        snapshot = case["snapshot"] and revocation.RevocationSnapshot.from_dict(json.loads(case["snapshot"]))
        credential.verify_chain(chain, trusted_root_issuers=[case["root"]], revocations=snapshot or None)
        if case["lineage"]:
            records = json.loads(case["lineage"])
            keys = [Ed25519PublicKey.from_public_bytes(bytes.fromhex(c.subject)) for c in chain]
            dag.verify_trace_dag(records, trusted_keys=keys)
            dag.cross_check_trace_dag(records, chain)
    except CA2AError as error:
        return error.code
    return "OK"


def own(callee):
    keys = [credential.new_keypair() for _ in range(3)]
    scope = frozenset(["read", "\U0001f600", "\uff5e <&>\u2028"])
    chain = [
        credential.DelegationCredential(f"c{i}", keys[i][1], keys[i + 1][1], scope, i, parent, not_after=now).sign(keys[i][0])
        for i, parent in enumerate([None, "c0"])
    ]
    audience = channel_key(callee).public_key().public_bytes_raw().hex()
    nonce = challenge.issue_challenge(bytes.fromhex(callee["challenge_secret"]))
    caller_key, offer = attestation.offer_channel(SoftwareProvider(), nonce=nonce, role="caller")
    sealed = SealedChannel(audience).seal(b"from the reference")
    signed = {
        "challenge": nonce,
        "requested_capability": "read",
        "record_id": "r",
        "sealed_payload": sealed,
        "caller_channel_key": offer.channel_public_key,
        "parent_record_hash": "parent",
    }
    proof = holder.build_holder_proof(keys[2][0], chain[1], audience=audience, **signed)
    transcript = attestation.caller_possession_transcript(
        callee_channel_key=audience, credential_id="c1", subject=keys[2][1], holder_proof_signature=proof.signature, **signed
    )
    possession = attestation.prove_caller_possession(caller_key, callee_channel_key=audience, transcript=transcript)
    request = PeerRequest(chain, "read", "r", sealed, "parent", offer, proof, possession)
    context = trace_binding.HopContext.software(
        model_provider="p", model_id="m", image_label="image", policy_bundle_hash=trace_binding.digest(b"policy")
    )
    hops = [
        trace_binding.HopSpec("did:web:example.com", keys[i + 1][0], replace(context, runtime_nonce="n"), now, f"c{i}")
        for i in range(2)
    ]
    return {
        "message": a2a_adapter.attach_ca2a_metadata({}, request),
        "root": keys[0][1],
        "chain": json.dumps([a2a_adapter._credential_to_dict(c) for c in chain]),
        "snapshot": json.dumps(revocation.RevocationSnapshot(now, (revocation.revoke(chain[1], keys[0][0]),)).to_dict()),
        "lineage": json.dumps(trace_binding.emit_dag(hops)),
        "binding": derive_binding(role_prefix(SNP_PREFIX, "caller"), "key", "nonce").hex(),
    }


json.dump(
    {"calls": [handle(c) for c in given["calls"]], "audits": [audit(c) for c in given["audits"]], "own": own(given["callee"])},
    sys.stdout,
)
