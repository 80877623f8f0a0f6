"""Prints the CPU seconds that ca2a-runtime takes to read and verify the chains on stdin, one a line."""

import json
import sys
import time

from ca2a_runtime.delegation import DelegationCredential, verify_chain  # type: ignore[import-untyped]


def main(root: str) -> None:
    lines = sys.stdin.readlines()
    began = time.process_time()
    for line in lines:
        chain = [DelegationCredential.from_dict(item) for item in json.loads(line)]
        verify_chain(chain, trusted_root_issuers=[root])
    print(time.process_time() - began)


main(sys.argv[1])
