// An agent's shell tool that runs a command only once Sluice allows it. Any error means no.
//
// With Node.js 22.18 or later:
// A2A_URL=http://127.0.0.1:7480 A2A_API_KEY=a2a_... node guard.ts 'echo hello'

import { execFile } from "node:child_process";

type Answer = { verdict: "allow" | "review" | "block"; reason: string | null; approval_id?: string };
type Result = { stdout: string; stderr: string; status: number };

/** The command was not run. The message is fit to show to the agent. */
export class Refused extends Error {}

const { A2A_API_KEY: key, ...env } = process.env; // the command has no use for the key

async function call<T>(path: string, body?: object): Promise<T> {
  const response = await fetch(`${env.A2A_URL}${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    redirect: "error",
    signal: AbortSignal.timeout(150_000), // a judge may take two minutes
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** Returns only if the command may run. */
async function check(command: string): Promise<void> {
  const action = { command, cwd: process.cwd() };
  let answer = await call<Answer>("/v1/evaluate", action);
  if (answer.verdict === "review" && answer.approval_id) {
    console.error("waiting for: sluice approvals approve", answer.approval_id);
    let status = "pending";
    while (status === "pending") {
      ({ status } = await call<{ status: string }>(`/v1/approvals/${answer.approval_id}?wait=60`));
    }
    if (status !== "approved") throw new Refused(`the approval is ${status}: ${answer.reason}`);
    // This uses the approval up, and meets any freeze made meanwhile.
    answer = await call<Answer>("/v1/evaluate", action);
  }
  if (answer.verdict !== "allow") throw new Refused(answer.reason ?? "no verdict");
}

/** The tool to give to the agent. */
export async function shell(command: string): Promise<Result> {
  try {
    await check(command);
  } catch (cause) {
    throw cause instanceof Refused ? cause : new Refused(`no verdict: ${cause}`, { cause });
  }
  return new Promise((resolve) => {
    // Sluice judges a command as bash reads it.
    execFile("bash", ["-c", "--", command], { env, maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
      resolve({ stdout, stderr, status: error ? Number(error.code) || 1 : 0 });
    }).stdin?.end();
  });
}

if (import.meta.main ?? process.argv[1] === import.meta.filename) {
  try {
    const result = await shell(process.argv[2] ?? "");
    process.stdout.write(result.stdout);
    process.stderr.write(result.stderr);
    process.exitCode = result.status;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    console.error("not run:", error.message);
    process.exitCode = 126;
  }
}
