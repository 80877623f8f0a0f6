"""An agent's shell tool that runs a command only once Sluice allows it. Any error means no.

A2A_URL=http://127.0.0.1:7480 A2A_API_KEY=a2a_... python guard.py 'echo hello'
"""

import json
import os
import subprocess
import sys
import urllib.request
from typing import Any


class Refused(Exception):
    """The command was not run. The message is fit to show to the agent."""


def call(path: str, body: dict[str, str] | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ["A2A_URL"] + path, data, {"Content-Type": "application/json"})
    request.add_unredirected_header("Authorization", "Bearer " + os.environ["A2A_API_KEY"])
    with urllib.request.urlopen(request, timeout=150) as response:  # a judge may take two minutes
        return json.load(response)


def objection(command: str) -> str | None:
    """Return why the command must not run, or None if it may."""
    action = {"command": command, "cwd": os.getcwd()}
    answer = call("/v1/evaluate", action)
    if answer["verdict"] == "review" and (approval := answer.get("approval_id")):
        print("waiting for: sluice approvals approve", approval, file=sys.stderr, flush=True)
        status = "pending"
        while status == "pending":  # until it is decided, or expires
            status = call(f"/v1/approvals/{approval}?wait=60")["status"]
        if status != "approved":
            return f"the approval is {status}: {answer['reason']}"
        answer = call("/v1/evaluate", action)  # uses the approval up, and meets any freeze made meanwhile
    return None if answer["verdict"] == "allow" else str(answer["reason"])


def shell(command: str) -> subprocess.CompletedProcess[str]:
    """The tool to give to the agent."""
    try:
        reason = objection(command)
    except Exception as error:
        raise Refused(f"no verdict: {error!r}") from error
    if reason is not None:
        raise Refused(reason)
    # Sluice judges a command as bash reads it. The command has no use for the key.
    env = {name: value for name, value in os.environ.items() if name != "A2A_API_KEY"}
    return subprocess.run(
        ["bash", "-c", "--", command], env=env, capture_output=True, errors="replace", check=False
    )


if __name__ == "__main__":
    try:
        result = shell(sys.argv[1])
    except Refused as refusal:
        print("not run:", refusal, file=sys.stderr)
        sys.exit(126)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    sys.exit(result.returncode)
