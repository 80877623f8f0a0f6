// The parts of the API's answers that the console reads. schemas/openapi.yaml describes them in full.

type Child = Node | string | number | false | null | undefined | Child[];
type Query = Record<string, string | number | null | undefined>;
type Paged<Name extends string, Item> = Record<Name, Item[]> & { nextCursor: string | null };

interface Session {
  token: string;
  expiresAt: string;
  tenant: string;
  keyId: string;
  keyName: string;
  permissions: string[];
}

interface Counts {
  allow: number;
  review: number;
  block: number;
}

interface Summary {
  stepSeconds: number;
  buckets: (Counts & { time: string })[];
  rules: (Counts & { name: string })[];
  agents: (Counts & { name: string })[];
}

interface Lag {
  stream: string;
  admission: number;
  decision: number;
  tables: number;
}

interface Verdict {
  audit_id: string;
  time: string;
  type: string;
  agent: string;
  to: string;
  text: string;
  verdict: string;
  rule: string;
  note: string;
}

/** A row of /v1/audit. Its other columns depend on its table. */
interface Row {
  audit_id: string;
  time: string;
  verdict?: string;
  [column: string]: unknown;
}

interface Objection {
  gate: number;
  rule: string;
  verdict: string;
  matched: string;
  reason: string;
  safer: string;
  earlier: string[];
  waiver: string;
}

interface Approval {
  id: string;
  status: string;
  agent: string;
  command: string;
  session?: string;
  cwd?: string;
  tool?: string;
  context?: string;
  taskId?: string;
  askedBy?: string;
  decidedBy?: string;
  note?: string;
  objections: Objection[];
  createdAt: string;
  expiresAt?: string;
}

interface Freeze {
  id: string;
  agent: string;
  reason: string;
}

interface StoryEvent {
  audit_id: string;
  stream: string;
  time: string;
  kind: string;
  agent?: string;
  to?: string;
  key_id?: string;
  text: string;
  verdict?: string;
  states?: string[];
  objections?: Objection[];
  findings?: string[];
  policy_version: number;
}

interface Fact {
  kind: string;
  subject: string;
  audit_id: string;
  time: string;
}

interface Moment {
  time: string;
  policy_version: number;
  policy: string;
  freezes: Freeze[];
  windows: { agent: string; session: string; all_sessions: boolean; facts: Fact[] }[];
}

interface Hit {
  score: number;
  match: string;
  document: { command: string; verdict: string; reason?: string; agent: string; audit_id: string; time: string };
}

interface Authority {
  id: string;
  kind: string;
  label: string;
  status?: string;
  agent?: string;
  callee?: string;
  rule?: string;
  scope?: string[];
}

interface Delegations {
  nodes: Authority[];
  edges: { from: string; to: string; kind: string }[];
  nextCursor: string | null;
  truncated: boolean;
}

interface Block {
  block_hash: string;
  author: string;
  parents: string[];
  time: string;
  audit_id: string;
  status: string;
  equivocator: boolean;
  fork: boolean;
  content?: unknown;
}

interface Equivocation {
  author: string;
  blocks: string[];
  proofUrl: string;
}

interface Lace {
  nodes: Block[];
  totals: { blocks: number; waiting: number; equivocators: number };
  nextCursor: string | null;
}

interface Step {
  title: string;
  diff: string[];
  request: { method: string; path: string; body?: object };
}

interface BacktestGroup {
  was: string;
  now: string;
  rule: string;
  reason: string;
  count: number;
  knock_on: number;
  agents: { agent: string; count: number }[];
  other_agents: number;
  examples: { audit_id: string; time: string; agent: string; text: string; matched?: string; because?: string[] }[];
}

interface Backtest {
  compared: number;
  newly_blocked: number;
  newly_reviewed: number;
  newly_allowed: number;
  newly_refused: number;
  unknown: number;
  knock_on: number;
  groups: BacktestGroup[];
}

interface Key {
  id: string;
  name: string;
  permissions: string[];
  agent: string;
  agents: string[];
  monitor: boolean;
  createdAt: string;
  expiresAt: string | null;
}

interface Webhook {
  id: string;
  name: string;
  url: string;
  events: string[];
  disabled: boolean;
}

interface Delivery {
  id: string;
  event: string;
  status: string;
  attempts: number;
  httpStatus?: number;
  error?: string;
  nextAttemptAt?: string;
  createdAt: string;
}
