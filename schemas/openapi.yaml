openapi: 3.1.0
info:
  title: Sluice
  version: '1'
  description: |
    A safety gate for AI agents. Treat every error as "no".

    An operation's security lists the permissions of which the key needs one; admin has them all.
    A body is at most 2 MiB, and its field names match whatever their case or underscores.
    Policy refuses unknown fields. PATCH merges objects and replaces everything else.
    The paths under /a2a/{name} are the A2A protocol's own, and are not listed here.
servers: [{url: /}]
tags:
  - {name: evaluate}
  - {name: tasks}
  - {name: approvals}
  - {name: pipelines}
  - {name: workspaces}
  - {name: channels}
  - {name: agents, description: A2A agents behind the gateway.}
  - {name: guardrails}
  - {name: delegations, description: Hops under cA2A chains.}
  - {name: trusts}
  - {name: revocations}
  - {name: authors}
  - {name: blocks, description: The tenant's Blocklace.}
  - {name: hooks, description: What coding agents' hooks and the MCP proxy call.}
  - {name: packs}
  - {name: exceptions}
  - {name: monitors}
  - {name: freezes}
  - {name: sources}
  - {name: judges}
  - {name: webhooks}
  - {name: audit}
  - {name: proofs}
  - {name: forensics}
  - {name: console}
  - {name: keys}
  - {name: tenants, description: Only the default tenant manages tenants.}
  - {name: plans, description: Only the default tenant manages plans.}
  - {name: server}
  - {name: registry, description: Confluent's schema registry API. Sluice's own schemas are public; a producer's needs a key.}

paths:
  /v1/evaluate:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: evaluate, tags: [evaluate], summary: Decide whether an action may go ahead, security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}},
      responses: {'200': {$ref: '#/components/responses/Answer'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/evaluate/{id}/judgement:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: selfJudge, tags: [evaluate], summary: "Give the opinion of the caller's own model, in self mode", security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Opinion'}}}},
      responses: {'200': {$ref: '#/components/responses/Answer'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tasks:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: submitTask, tags: [tasks], summary: Submit a task, security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}},
      responses: {'201': {$ref: '#/components/responses/Task'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listTasks, tags: [tasks], summary: List tasks, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/agent'}, {$ref: '#/components/parameters/taskStatus'}],
      responses: {'200': {$ref: '#/components/responses/Tasks'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/pipelines/{id}/tasks:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: submitPipelineTask, tags: [tasks], summary: Submit a task in a pipeline, security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}},
      responses: {'201': {$ref: '#/components/responses/Task'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listPipelineTasks, tags: [tasks], summary: List tasks in a pipeline, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}, {$ref: '#/components/parameters/agent'}, {$ref: '#/components/parameters/taskStatus'}],
      responses: {'200': {$ref: '#/components/responses/Tasks'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tasks/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getTask, tags: [tasks], summary: Get a task, security: [{key: [evaluate]}, {key: [read]}],
      parameters: [{$ref: '#/components/parameters/wait'}],
      responses: {'200': {$ref: '#/components/responses/Task'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tasks/{id}/report:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: reportTask, tags: [tasks], summary: Report a task's outcome, security: [{key: [evaluate]}, {key: [write]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}},
      responses: {'200': {$ref: '#/components/responses/Task'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tasks/{id}/abort:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: abortTask, tags: [tasks], summary: Abort a task, security: [{key: [evaluate]}, {key: [write]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Reason'}}}},
      responses: {'200': {$ref: '#/components/responses/Task'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/approvals:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listApprovals, tags: [approvals], summary: List open approvals, security: [{key: [read]}, {key: [approve]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [approvals, nextCursor], properties: {approvals: {type: array, items: {$ref: '#/components/schemas/Approval'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/approvals/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getApproval, tags: [approvals], summary: Get an approval, security: [{key: [evaluate]}, {key: [read]}, {key: [approve]}],
      parameters: [{$ref: '#/components/parameters/wait'}],
      responses: {'200': {$ref: '#/components/responses/Approval'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/approvals/{id}/approve:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: approve, tags: [approvals], summary: Approve a review, security: [{key: [approve]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Reason'}}}},
      responses: {'200': {$ref: '#/components/responses/Approval'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/approvals/{id}/reject:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: reject, tags: [approvals], summary: Reject a review, security: [{key: [approve]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Reason'}}}},
      responses: {'200': {$ref: '#/components/responses/Approval'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/pipelines:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createPipeline, tags: [pipelines], summary: Create a pipeline, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PipelineFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Pipeline'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listPipelines, tags: [pipelines], summary: List pipelines, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [pipelines, nextCursor], properties: {pipelines: {type: array, items: {$ref: '#/components/schemas/Pipeline'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/pipelines/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getPipeline, tags: [pipelines], summary: Get a pipeline, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Pipeline'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updatePipeline, tags: [pipelines], summary: Change a pipeline, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PipelineFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Pipeline'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deletePipeline, tags: [pipelines], summary: Delete a pipeline, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createWorkspace, tags: [workspaces], summary: Create a workspace, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WorkspaceFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Workspace'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listWorkspaces, tags: [workspaces], summary: List workspaces, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [workspaces, nextCursor], properties: {workspaces: {type: array, items: {$ref: '#/components/schemas/Workspace'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getWorkspace, tags: [workspaces], summary: Get a workspace, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Workspace'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateWorkspace, tags: [workspaces], summary: Change a workspace, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WorkspaceFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Workspace'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteWorkspace, tags: [workspaces], summary: Delete a workspace, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces/{id}/enforce:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: enforce, tags: [workspaces], summary: Check an action against its agent's scope only, security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Action'}}}},
      responses: {'200': {$ref: '#/components/responses/ScopeCheck'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces/{id}/agents:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: addScopedAgent, tags: [workspaces], summary: Add an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ScopedAgent'}}}},
      responses: {'201': {$ref: '#/components/responses/ScopedAgent'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listScopedAgents, tags: [workspaces], summary: List agents, security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [agents, nextCursor], properties: {agents: {type: array, items: {$ref: '#/components/schemas/ScopedAgent'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces/{id}/agents/{name}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/name'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getScopedAgent, tags: [workspaces], summary: Get an agent, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/ScopedAgent'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateScopedAgent, tags: [workspaces], summary: Change an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ScopedAgent'}}}},
      responses: {'200': {$ref: '#/components/responses/ScopedAgent'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteScopedAgent, tags: [workspaces], summary: Remove an agent, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/channels:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createChannel, tags: [channels], summary: Create a channel, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ChannelFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Channel'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listChannels, tags: [channels], summary: List channels, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [channels, nextCursor], properties: {channels: {type: array, items: {$ref: '#/components/schemas/Channel'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/channels/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getChannel, tags: [channels], summary: Get a channel, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Channel'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateChannel, tags: [channels], summary: Change a channel, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ChannelFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Channel'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteChannel, tags: [channels], summary: Delete a channel, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/channels/{id}/messages:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: sendMessage, tags: [channels], summary: Send a signed message, security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Envelope'}}}},
      responses: {'201': {$ref: '#/components/responses/Message'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listMessages, tags: [channels], summary: 'List delivered messages, newest first', security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [messages, nextCursor], properties: {messages: {type: array, items: {$ref: '#/components/schemas/Message'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/channels/{id}/rotate:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: rotateChannel, tags: [channels], summary: "Replace one member's secret, or all", security: [{key: [write]}],
      requestBody: {content: {application/json: {schema: {type: object, additionalProperties: false, properties: {member: {type: string}}}}}},
      responses: {'200': {$ref: '#/components/responses/Channel'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/agents:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createAgent, tags: [agents], summary: Create an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/AgentFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listAgents, tags: [agents], summary: List agents, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [agents, nextCursor], properties: {agents: {type: array, items: {$ref: '#/components/schemas/Agent'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/agents/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getAgent, tags: [agents], summary: Get an agent, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateAgent, tags: [agents], summary: Change an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/AgentFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteAgent, tags: [agents], summary: Delete an agent, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/guardrails:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createGuardrail, tags: [guardrails], summary: Create a guardrail, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/GuardrailFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Guardrail'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listGuardrails, tags: [guardrails], summary: List guardrails, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [guardrails, nextCursor], properties: {guardrails: {type: array, items: {$ref: '#/components/schemas/Guardrail'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/guardrails/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getGuardrail, tags: [guardrails], summary: Get a guardrail, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Guardrail'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateGuardrail, tags: [guardrails], summary: Change a guardrail, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/GuardrailFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Guardrail'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteGuardrail, tags: [guardrails], summary: Delete a guardrail, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/delegations:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: presentDelegation, tags: [delegations], summary: 'Ask to use a capability under a cA2A chain', security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Hop'}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Delegation'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/delegations/verify:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: verifyChain, tags: [delegations], summary: 'Check a chain and its records, recording nothing', security: [{key: [evaluate]}, {key: [read]}],
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [chain], additionalProperties: false, properties: {chain: {type: [array, object]}, records: {type: [array, object]}, lineage: {type: [array, object]}}}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ChainVerdict'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/delegations/graph:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getDelegationGraph, tags: [delegations], summary: 'Get a page of hops, with their credentials and actions', security: [{key: [read]}],
      parameters: [{name: credential, in: query, description: 'The digest or id of any credential in the chain.', schema: {type: string}}, {name: root, in: query, description: 'The key that issued the first.', schema: {type: string}}, {name: hop, in: query, description: 'An audit id.', schema: {type: string}},
        {$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/DelegationGraph'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/delegations/revocations:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getRevocationSnapshot, tags: [delegations], summary: 'Get the signed revocations as a cA2A snapshot', security: [{key: [evaluate]}, {key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [as_of, revocations], properties: {as_of: {type: integer}, revocations: {type: array, items: {type: object}}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/.well-known/ca2a/channel:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getChannelOffer, tags: [delegations], summary: 'Get a channel key and a challenge', security: [{key: [evaluate]}],
      parameters: [{name: nonce, in: query, description: 'Returned in the offer.', schema: {type: string}}, {name: callee, in: query, description: 'The agent that the hop will be for.', schema: {type: string}}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ChannelOffer'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/ca2a/task:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: sendProfileTask, tags: [delegations], summary: 'Present a hop as ca2a-runtime does', security: [{key: [evaluate]}],
      requestBody: {required: true, content: {application/json: {schema: {type: object, description: An A2A message.}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [accepted, effective_scope, granted_capability, caller_attestation, record], properties: {accepted: {const: true}, effective_scope: {type: array, items: {type: string}}, granted_capability: {type: string}, caller_attestation: {type: string}, record: {type: object}}}}}}, default: {description: A refusal., content: {application/json: {schema: {anyOf: [{$ref: '#/components/schemas/ProfileError'}, {$ref: '#/components/schemas/Error'}]}}}}}}
  /v1/ca2a/task/authenticated:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: sendAuthenticatedProfileTask, tags: [delegations], summary: 'The same, with a MAC on the answer', security: [{key: [evaluate]}],
      requestBody: {required: true, content: {application/json: {schema: {type: object, description: A ca2a-response-mac-v1 envelope.}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/ProfileResponse'}}}}, default: {description: A refusal., content: {application/json: {schema: {anyOf: [{$ref: '#/components/schemas/ProfileResponse'}, {$ref: '#/components/schemas/ProfileError'}, {$ref: '#/components/schemas/Error'}]}}}}}}
  /v1/trusts:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createTrust, tags: [trusts], summary: Create a trust, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TrustFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Trust'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listTrusts, tags: [trusts], summary: List trusts, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [trusts, nextCursor], properties: {trusts: {type: array, items: {$ref: '#/components/schemas/Trust'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/trusts/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getTrust, tags: [trusts], summary: Get a trust, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Trust'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateTrust, tags: [trusts], summary: Change a trust, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TrustFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Trust'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteTrust, tags: [trusts], summary: Delete a trust, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/revocations:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createRevocation, tags: [revocations], summary: Create a revocation, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/RevocationFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Revocation'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listRevocations, tags: [revocations], summary: List revocations, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [revocations, nextCursor], properties: {revocations: {type: array, items: {$ref: '#/components/schemas/Revocation'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/revocations/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getRevocation, tags: [revocations], summary: Get a revocation, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Revocation'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateRevocation, tags: [revocations], summary: Always refused; a revocation is for good, security: [{key: [write]}],
      responses: {'409': {$ref: '#/components/responses/Error'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteRevocation, tags: [revocations], summary: Always refused; a revocation is for good, security: [{key: [write]}],
      responses: {'409': {$ref: '#/components/responses/Error'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/authors:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createAuthor, tags: [authors], summary: 'Register an author, or change the one with that name', security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/AuthorFields'}}}},
      responses: {'201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Author'}}}}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listAuthors, tags: [authors], summary: 'List authors', security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [authors, nextCursor], properties: {authors: {type: array, items: {$ref: '#/components/schemas/Author'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/authors/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getAuthor, tags: [authors], summary: 'Get an author', security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Author'}}}}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateAuthor, tags: [authors], summary: 'Change an author', security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/AuthorFields'}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Author'}}}}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteAuthor, tags: [authors], summary: 'Withdraw an author''s key; its blocks stay', security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/blocks:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: appendBlock, tags: [blocks], summary: 'Sign and add a held author''s next block', security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [content], properties: {author: {type: string}, content: {}, parents: {$ref: '#/components/schemas/BlockHashes'}, eventId: {type: string}}}}}},
      responses: {'201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BlockReceipt'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/blocks/{hash}:
    parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getBlock, tags: [blocks], summary: 'Get a block, with its content masked', security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Block'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/blocks/{hash}/ancestors/{ancestor}:
    parameters: [{$ref: '#/components/parameters/hash'}, {name: ancestor, in: path, required: true, schema: {type: string}}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: isAncestor, tags: [blocks], summary: 'Ask whether a block descends from another', security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [ancestor], properties: {ancestor: {type: boolean}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/blocks/{hash}/trail:
    parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: listTrail, tags: [blocks], summary: 'List a block''s ancestors, oldest first, and then the block', security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [blocks, nextCursor], properties: {blocks: {type: array, items: {$ref: '#/components/schemas/Block'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/blocks/{hash}/proof:
    parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: proveEquivocation, tags: [blocks], summary: 'Get the envelopes that prove the equivocation that a block is half of', security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/x-ndjson: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getLace, tags: [blocks], summary: 'Get the newest blocks as nodes and edges, with forks marked', security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/LaceGraph'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace/wrap:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: wrapPayload, tags: [blocks], summary: 'Append the body, and get the envelope to send in its place', security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}, {name: author, in: query, description: The default is the key's agent., schema: {type: string}}, {name: parents, in: query, description: 'Hashes, with commas between.', schema: {type: string}}],
      requestBody: {required: true, content: {application/json: {schema: {}}}},
      responses: {'201': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BlockEnvelope'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace/verify:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: verifyEnvelope, tags: [blocks], summary: 'Verify an envelope, and add its block', security: [{key: [evaluate]}],
      parameters: [{$ref: '#/components/parameters/retry'}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/BlockEnvelope'}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/BlockReceipt'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace/tips:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listTips, tags: [blocks], summary: 'List the blocks that no other names as a parent', security: [{key: [evaluate]}, {key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [tips, nextCursor], properties: {tips: {type: array, items: {$ref: '#/components/schemas/BlockNode'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace/equivocations:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listEquivocations, tags: [blocks], summary: 'List the first proof against each equivocator', security: [{key: [evaluate]}, {key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [equivocations, nextCursor], properties: {equivocations: {type: array, items: {$ref: '#/components/schemas/Equivocation'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lace/keys:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getLaceKeys, tags: [blocks], summary: 'Get each author''s key, as sluice verify lace reads them', security: [{key: [evaluate]}, {key: [read]}],
      parameters: [{name: past, in: query, schema: {type: boolean}, description: 'Add withdrawn keys, which old blocks need.'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, additionalProperties: {oneOf: [{type: string}, {type: array, items: {type: string}}]}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/caller:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getCaller, tags: [hooks], summary: Get the key that makes the request, security: [{key: [evaluate]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [id, permissions, monitor], properties: {id: {type: string}, permissions: {type: array, items: {type: string}}, monitor: {type: boolean}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/outcomes:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: reportOutcome, tags: [hooks], summary: 'Record that a tool call has run, within an hour and with the key that asked', security: [{key: [evaluate]}],
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [call, status], properties: {agent: {type: string}, session: {type: string}, call: {type: string, description: As in the action.}, status: {enum: [completed, failed]}, exitCode: {type: integer}}}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, properties: {audit_id: {type: string, description: 'The evaluation of the call. A repeat has none.'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/evaluate/{id}/allow:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: allowAction, tags: [hooks], summary: 'Let an action that was stopped go through when it is asked for again', security: [{key: [write]}],
      requestBody: {content: {application/json: {schema: {type: object, additionalProperties: false, properties: {always: {type: boolean, description: 'The default is once, within an hour.'}, reason: {type: string}}}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [agent, command, rules], properties: {agent: {type: string}, command: {type: string}, cwd: {type: string}, tool: {type: string}, rules: {type: array, items: {type: string}}, approval_id: {type: string}, exceptions: {type: array, items: {type: string}}, expiresAt: {type: string, format: date-time}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/mcp/results:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: checkToolResult, tags: [hooks], summary: Put the result of an MCP tool through the guardrails, security: [{key: [evaluate]}],
      parameters: [{name: server, in: query, required: true, description: 'The call is recorded under the agent mcp:SERVER.', schema: {type: string}}, {name: about, in: query, description: 'Recorded as the request.', schema: {type: string}}, {name: guardrail, in: query, description: 'NAME or NAME:ACTION, beside secrets.', schema: {type: array, items: {type: string}}}],
      requestBody: {required: true, content: {application/json: {schema: {description: 'The result or error, up to 32 MiB.'}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [allowed, audit_id], properties: {allowed: {type: boolean}, reason: {type: string}, audit_id: {type: string}, masked: {type: string, description: 'The JSON to pass on in its place, if anything was masked.'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/packs:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createPack, tags: [packs], summary: Create a pack, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PackFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Pack'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listPacks, tags: [packs], summary: List packs, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [packs, nextCursor], properties: {packs: {type: array, items: {$ref: '#/components/schemas/Pack'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/packs/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getPack, tags: [packs], summary: Get a pack, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Pack'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updatePack, tags: [packs], summary: Change a pack, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PackFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Pack'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deletePack, tags: [packs], summary: Delete a pack, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/exceptions:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createException, tags: [exceptions], summary: Create an exception, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WaiverFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listExceptions, tags: [exceptions], summary: List exceptions, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [exceptions, nextCursor], properties: {exceptions: {type: array, items: {$ref: '#/components/schemas/Waiver'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/exceptions/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getException, tags: [exceptions], summary: Get an exception, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateException, tags: [exceptions], summary: Change an exception, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WaiverFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteException, tags: [exceptions], summary: Delete an exception, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/monitors:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createMonitor, tags: [monitors], summary: Create a monitor, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WaiverFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listMonitors, tags: [monitors], summary: List monitors, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [monitors, nextCursor], properties: {monitors: {type: array, items: {$ref: '#/components/schemas/Waiver'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/monitors/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getMonitor, tags: [monitors], summary: Get a monitor, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateMonitor, tags: [monitors], summary: Change a monitor, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WaiverFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Waiver'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteMonitor, tags: [monitors], summary: Delete a monitor, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/freezes:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createFreeze, tags: [freezes], summary: Create a freeze, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FreezeFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Freeze'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listFreezes, tags: [freezes], summary: List freezes, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [freezes, nextCursor], properties: {freezes: {type: array, items: {$ref: '#/components/schemas/Freeze'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/freezes/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getFreeze, tags: [freezes], summary: Get a freeze, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Freeze'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateFreeze, tags: [freezes], summary: Change a freeze, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/FreezeFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Freeze'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteFreeze, tags: [freezes], summary: Delete a freeze, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/sources:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createSource, tags: [sources], summary: Create a source, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SourceFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Source'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listSources, tags: [sources], summary: List sources, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [sources, nextCursor], properties: {sources: {type: array, items: {$ref: '#/components/schemas/Source'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/sources/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getSource, tags: [sources], summary: Get a source, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Source'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateSource, tags: [sources], summary: Change a source, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SourceFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Source'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteSource, tags: [sources], summary: Delete a source, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/judges:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createJudge, tags: [judges], summary: Create a judge, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/JudgeFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Judge'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listJudges, tags: [judges], summary: List judges, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [judges, nextCursor], properties: {judges: {type: array, items: {$ref: '#/components/schemas/Judge'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/judges/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getJudge, tags: [judges], summary: Get a judge, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Judge'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateJudge, tags: [judges], summary: Change a judge, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/JudgeFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Judge'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteJudge, tags: [judges], summary: Delete a judge, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createWebhook, tags: [webhooks], summary: Create a webhook, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WebhookFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Webhook'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listWebhooks, tags: [webhooks], summary: List webhooks, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [webhooks, nextCursor], properties: {webhooks: {type: array, items: {$ref: '#/components/schemas/Webhook'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getWebhook, tags: [webhooks], summary: Get a webhook, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Webhook'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateWebhook, tags: [webhooks], summary: Change a webhook, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/WebhookFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Webhook'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteWebhook, tags: [webhooks], summary: Delete a webhook, security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks/{id}/test:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: testWebhook, tags: [webhooks], summary: 'Send one test event, once', security: [{key: [write]}],
      responses: {'200': {$ref: '#/components/responses/Delivery'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks/{id}/rotate:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: rotateWebhook, tags: [webhooks], summary: Issue a new secret; by default the old one also signs for a day, security: [{key: [write]}],
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Overlap'}}}},
      responses: {'200': {$ref: '#/components/responses/Webhook'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks/{id}/deliveries:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: listDeliveries, tags: [webhooks], summary: List deliveries, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}, {name: status, in: query, schema: {type: string, enum: [pending, delivered, dead, cancelled]}}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [deliveries, nextCursor], properties: {deliveries: {type: array, items: {$ref: '#/components/schemas/Delivery'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/webhooks/{id}/redeliver:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: redeliver, tags: [webhooks], summary: 'Queue one delivery again, or up to 1000 dead ones', security: [{key: [write]}],
      requestBody: {content: {application/json: {schema: {type: object, additionalProperties: false, properties: {id: {type: string}}}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [queued, more], properties: {queued: {type: integer}, more: {type: boolean}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/audit:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listAudit, tags: [audit], summary: Read the audit trail, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/type'}, {$ref: '#/components/parameters/from'}, {$ref: '#/components/parameters/to'}, {$ref: '#/components/parameters/words'}, {$ref: '#/components/parameters/filters'}, {$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [events, nextCursor], properties: {events: {type: array, items: {$ref: '#/components/schemas/AuditRow'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/audit/export:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: exportAudit, tags: [audit], summary: Export the audit trail, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/type'}, {$ref: '#/components/parameters/from'}, {$ref: '#/components/parameters/to'}, {$ref: '#/components/parameters/words'}, {$ref: '#/components/parameters/filters'}, {name: format, in: query, schema: {type: string, enum: [ndjson, json, csv, ocsf], default: ndjson}}],
      responses: {'200': {description: A stream. The connection is broken if it fails part way., content: {application/x-ndjson: {schema: {type: string}}, application/json: {schema: {type: array, items: {$ref: '#/components/schemas/AuditRow'}}}, text/csv: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/search/audit:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: searchAudit, tags: [audit], summary: Search evaluated commands, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/q'}, {$ref: '#/components/parameters/k'}],
      responses: {'200': {$ref: '#/components/responses/SearchResults'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/search/attacks:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: searchAttacks, tags: [audit], summary: Search commands that were stopped, security: [{key: [read]}],
      parameters: [{$ref: '#/components/parameters/q'}, {$ref: '#/components/parameters/k'}],
      responses: {'200': {$ref: '#/components/responses/SearchResults'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/sql:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: sql, tags: [audit], summary: Run read-only SQL on the tenant's rows, security: [{key: [read]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Query'}}}},
      responses: {'200': {description: The rows. A failure after the first sets the Sluice-Error trailer., headers: {Sluice-Behind: {description: Set if the tables had not caught up with the log., schema: {type: string}}}, content: {text/plain: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/sync:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: sync, tags: [audit], summary: Wait until all that was sent has a verdict, security: [{key: [read]}],
      parameters: [{name: sql, in: query, description: Also wait for its rows., schema: {type: boolean}}],
      responses: {'200': {$ref: '#/components/responses/Status'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/audit/{id}/proof:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: proveRecord, tags: [proofs], summary: Prove that a record is in the log, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/InclusionProof'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/checkpoints:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listCheckpoints, tags: [proofs], summary: Get each partition's newest checkpoint, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Checkpoints'}, default: {$ref: '#/components/responses/Error'}}}
    post: {operationId: signCheckpoints, tags: [proofs], summary: Sign checkpoints now, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Checkpoints'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/checkpoints/{stream}/{partition}/consistency:
    parameters: [{name: stream, in: path, required: true, schema: {type: string, enum: [actions, messages, calls, delegations, blocks, deliveries, control]}}, {name: partition, in: path, required: true, schema: {type: integer, minimum: 0}}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: proveGrowth, tags: [proofs], summary: Prove that a partition has only grown, security: [{key: [read]}],
      parameters: [{name: from, in: query, required: true, description: The earlier size., schema: {type: integer, minimum: 1}}, {name: to, in: query, description: The later size. The default is the newest checkpoint's., schema: {type: integer, minimum: 0}}],
      responses: {'200': {$ref: '#/components/responses/ConsistencyProof'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/backtest:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: backtest, tags: [forensics], summary: Find what a policy would have done, security: [{key: [read]}],
      description: 'It changes nothing. A node runs two replays at a time (429), each for up to two minutes (413).',
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/BacktestRequest'}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Backtest'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/timeline:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: timeline, tags: [forensics], summary: Tell one story across all streams, security: [{key: [read]}],
      description: 'Oldest first, with the policy changes in between. Give at least one of agent, session, task, credential and id. Each that is given must match.',
      parameters: [{$ref: '#/components/parameters/agent'}, {name: session, in: query, description: Or an A2A context., schema: {type: string}},
        {name: task, in: query, description: Sluice's own or an A2A agent's., schema: {type: string}},
        {name: credential, in: query, description: The id of a delegation's credential or of an API key., schema: {type: string}},
        {name: id, in: query, description: 'An audit id: the record, those that it names, and those that name it.', schema: {type: string}},
        {$ref: '#/components/parameters/from'}, {$ref: '#/components/parameters/to'}, {$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [events, nextCursor], properties: {events: {type: array, items: {$ref: '#/components/schemas/TimelineEvent'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/timeline/moment:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: moment, tags: [forensics], summary: Get the policy and an agent's windows as they stood, security: [{key: [read]}],
      parameters: [{name: at, in: query, description: 'An RFC 3339 time, or an audit id for just before that record. The default is now.', schema: {type: string}},
        {$ref: '#/components/parameters/agent'}, {name: session, in: query, schema: {type: string}}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/Moment'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/rebuild:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: rebuild, tags: [forensics], summary: Rebuild the tables from the log, security: [{key: [admin]}],
      description: Only for the default tenant's admins. It ends if the caller leaves before the swap.,
      responses: {'200': {description: 'Lines of {done, total}. The last also has tables, with the rows of each, or error.', content: {application/x-ndjson: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tickets:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createTicket, tags: [console], summary: Get a ticket that signs a browser in, security: [{key: [read]}, {key: [approve]}],
      description: 'It lasts a minute. Send the person to /console/#ticket=TICKET. A session can''t ask for one.',
      responses: {'201': {description: Created, content: {application/json: {schema: {type: object, required: [ticket, expiresAt], properties: {ticket: {type: string}, expiresAt: {type: string, format: date-time}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/sessions:
    post: {operationId: createSession, tags: [console], summary: Trade a ticket for a session, security: [],
      description: 'Each node takes a ticket once. The token is sent in place of the API key for eight hours, or until the key ends.',
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [ticket], properties: {ticket: {type: string}}}}}},
      responses: {'201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/Session'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/verdicts:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: listVerdicts, tags: [console], summary: List the verdicts of all streams, security: [{key: [read]}],
      description: 'Newest first. It also filters by audit_id, allowed and key_id. It waits up to 3 s for the tables, and then sets Sluice-Behind.',
      parameters: [{$ref: '#/components/parameters/verdictType'}, {$ref: '#/components/parameters/agent'}, {name: verdict, in: query, schema: {$ref: '#/components/schemas/Verdict'}},
        {name: rule, in: query, schema: {type: string}}, {name: q, in: query, description: Words that must all be in the text., schema: {type: string}},
        {$ref: '#/components/parameters/from'}, {$ref: '#/components/parameters/to'}, {$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [verdicts, nextCursor], properties: {verdicts: {type: array, items: {$ref: '#/components/schemas/ListedVerdict'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/verdicts/summary:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: summarizeVerdicts, tags: [console], summary: 'Count verdicts over time, and by rule and agent', security: [{key: [read]}],
      description: 'It takes the filters of /v1/verdicts. The range is the last day by default, and at most 100 weeks.',
      parameters: [{$ref: '#/components/parameters/verdictType'}, {$ref: '#/components/parameters/agent'}, {$ref: '#/components/parameters/from'}, {$ref: '#/components/parameters/to'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/VerdictSummary'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/lag:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: lag, tags: [console], summary: Count the records that wait at each stage, security: [{key: [read]}],
      description: 'Admission is the tenant''s own. The other two are of all tenants, who share those topics. Progress is noted twice a second.',
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [streams], properties: {streams: {type: array, items: {type: object, required: [stream, admission, decision, tables], properties: {stream: {type: string}, admission: {type: integer}, decision: {type: integer}, tables: {type: integer}}}}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/policy:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: exportPolicy, tags: [console], summary: Get the policy file, security: [{key: [read]}],
      description: 'Only an admin''s has keys, tenants and plans.',
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [policy, version], properties: {policy: {type: string, description: YAML.}, version: {type: integer}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/policy/plan:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: planPolicy, tags: [console], summary: List the requests that would apply a policy file or a rule pack, security: [{key: [read]}],
      description: It changes nothing. Make the requests in order.,
      requestBody: {content: {application/json: {schema: {type: object, properties: {policy: {type: string, description: YAML.}, name: {type: string, description: The id of a pack that does not name itself.}}}}}},
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [changes], properties: {changes: {type: array, items: {$ref: '#/components/schemas/PolicyStep'}}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/keys:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createKey, tags: [keys], summary: Create a key, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/KeyFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Key'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listKeys, tags: [keys], summary: List keys, security: [{key: [admin]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [keys, nextCursor], properties: {keys: {type: array, items: {$ref: '#/components/schemas/Key'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/keys/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getKey, tags: [keys], summary: Get a key, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Key'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateKey, tags: [keys], summary: Change a key, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/KeyFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Key'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteKey, tags: [keys], summary: Delete a key, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/keys/{id}/rotate:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    post: {operationId: rotateKey, tags: [keys], summary: Issue a new token; by default the old one works for an hour, security: [{key: [admin]}],
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Overlap'}}}},
      responses: {'200': {$ref: '#/components/responses/Key'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tenants:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createTenant, tags: [tenants], summary: Create a tenant, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TenantFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Tenant'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listTenants, tags: [tenants], summary: List tenants, security: [{key: [admin]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [tenants, nextCursor], properties: {tenants: {type: array, items: {$ref: '#/components/schemas/Tenant'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/tenants/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getTenant, tags: [tenants], summary: Get a tenant, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Tenant'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateTenant, tags: [tenants], summary: Change a tenant, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/TenantFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Tenant'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteTenant, tags: [tenants], summary: Delete a tenant, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/connection:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getConnection, tags: [tenants], summary: Get the tenant's addresses and logins, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Connection'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/plans:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    post: {operationId: createPlan, tags: [plans], summary: Create a plan, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PlanFields'}}}},
      responses: {'201': {$ref: '#/components/responses/Plan'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listPlans, tags: [plans], summary: List plans, security: [{key: [admin]}],
      parameters: [{$ref: '#/components/parameters/limit'}, {$ref: '#/components/parameters/cursor'}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [plans, nextCursor], properties: {plans: {type: array, items: {$ref: '#/components/schemas/Plan'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/plans/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getPlan, tags: [plans], summary: Get a plan, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Plan'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updatePlan, tags: [plans], summary: Change a plan, security: [{key: [admin]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PlanFields'}}}},
      responses: {'200': {$ref: '#/components/responses/Plan'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deletePlan, tags: [plans], summary: Delete a plan, security: [{key: [admin]}],
      responses: {'200': {$ref: '#/components/responses/Deleted'}, default: {$ref: '#/components/responses/Error'}}}
  /v1/usage:
    parameters: [{$ref: '#/components/parameters/tenant'}]
    get: {operationId: getUsage, tags: [plans], summary: Get the tenant's usage and limits, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Usage'}, default: {$ref: '#/components/responses/Error'}}}
  /healthz:
    get: {operationId: health, tags: [server], summary: Check that the server runs, security: [],
      responses: {'200': {$ref: '#/components/responses/Status'}, default: {$ref: '#/components/responses/Error'}}}
  /readyz:
    get: {operationId: ready, tags: [server], summary: Check that verdicts can be given, security: [],
      responses: {'200': {$ref: '#/components/responses/Status'}, default: {$ref: '#/components/responses/Error'}}}
  /metrics:
    get: {operationId: metrics, tags: [server], summary: Get this node's Prometheus metrics, description: Only for the default tenant., security: [{key: [metrics]}],
      responses: {'200': {description: OK, content: {text/plain: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/status:
    get: {operationId: getStatus, tags: [server], summary: Get this node's status, description: Only for the default tenant., security: [{key: [metrics]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/NodeStatus'}}}}, default: {$ref: '#/components/responses/Error'}}}
  /openapi.yaml:
    get: {operationId: openAPI, tags: [server], summary: Get this description, security: [],
      responses: {'200': {description: OK, content: {application/yaml: {schema: {type: string}}}}, default: {$ref: '#/components/responses/Error'}}}
  /registry/subjects:
    get: {operationId: listSubjects, tags: [registry], summary: List subjects, security: [{}, {key: [evaluate]}],
      responses: {'200': {description: OK, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/subjects/{subject}:
    parameters: [{$ref: '#/components/parameters/subject'}]
    post: {operationId: lookUpSchema, tags: [registry], summary: Find a schema by its canonical form, security: [{}, {key: [evaluate]}],
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: '#/components/schemas/AvroSchema'}}}},
      responses: {'200': {$ref: '#/components/responses/Registered'}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/subjects/{subject}/versions:
    parameters: [{$ref: '#/components/parameters/subject'}]
    get: {operationId: listVersions, tags: [registry], summary: List a subject's versions, security: [],
      responses: {'200': {description: OK, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: integer}}}}}, default: {$ref: '#/components/responses/RegistryError'}}}
    post: {operationId: registerSchema, tags: [registry], summary: Register a producer's schema, security: [{}, {key: [evaluate]}],
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: '#/components/schemas/AvroSchema'}}}},
      responses: {'200': {$ref: '#/components/responses/Registered'}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/subjects/{subject}/versions/{version}:
    parameters: [{$ref: '#/components/parameters/subject'}, {$ref: '#/components/parameters/version'}]
    get: {operationId: getVersion, tags: [registry], summary: Get a version, security: [],
      responses: {'200': {$ref: '#/components/responses/Registered'}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/subjects/{subject}/versions/{version}/schema:
    parameters: [{$ref: '#/components/parameters/subject'}, {$ref: '#/components/parameters/version'}]
    get: {operationId: getVersionSchema, tags: [registry], summary: Get a version's bare Avro schema, security: [],
      responses: {'200': {description: OK, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object}}}}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/schemas/ids/{id}:
    parameters: [{$ref: '#/components/parameters/id'}]
    get: {operationId: getSchemaByID, tags: [registry], summary: Get a schema by its id, security: [{}, {key: [evaluate]}],
      responses: {'200': {$ref: '#/components/responses/Registered'}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/schemas/guids/{guid}:
    parameters: [{name: guid, in: path, required: true, schema: {type: string}}]
    get: {operationId: getSchemaByGUID, tags: [registry], summary: Get a schema by its GUID, security: [{}, {key: [evaluate]}],
      responses: {'200': {$ref: '#/components/responses/Registered'}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/schemas/types:
    get: {operationId: listSchemaTypes, tags: [registry], summary: List schema types, security: [],
      responses: {'200': {description: OK, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}, default: {$ref: '#/components/responses/RegistryError'}}}
  /registry/config:
    get: {operationId: getRegistryConfig, tags: [registry], summary: Get the compatibility level, security: [],
      responses: {'200': {description: OK, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, required: [compatibilityLevel], properties: {compatibilityLevel: {type: string}}}}}}, default: {$ref: '#/components/responses/RegistryError'}}}

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: An API key. It is also taken as a Basic password. A session's token stands for its key.}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    subject: {name: subject, in: path, required: true, schema: {type: string, examples: [sluice.in.default.actions-value]}}
    version: {name: version, in: path, required: true, description: 'A number, or latest.', schema: {type: string}}
    tenant: {name: Sluice-Tenant, in: header, description: The tenant to act for. Only the default tenant's admins can name another., schema: {type: string}}
    retry: {name: Idempotency-Key, in: header, description: 'The event id. A retry gets the first answer, with Idempotent-Replayed set.', schema: {type: string}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    cursor: {name: cursor, in: query, description: The nextCursor of the page before., schema: {type: string}}
    wait: {name: wait, in: query, description: Seconds to wait for it to move on., schema: {type: integer, minimum: 0, maximum: 300, default: 0}}
    agent: {name: agent, in: query, schema: {type: string}}
    taskStatus: {name: status, in: query, schema: {type: string, enum: [validating, review, blocked, running, completed, failed, aborted]}}
    type: {name: type, in: query, description: 'The table. The default is evaluations, or in the ocsf format every record.', schema: {type: string, enum: [evaluations, messages, calls, delegations, blocks, scope_checks, policy_changes, rejected, failed_logins]}}
    to: {name: to, in: query, description: Not included., schema: {type: string, format: date-time}}
    words: {name: q, in: query, description: Words that must all be in the text., schema: {type: string}}
    filters: {name: filters, in: query, style: form, explode: true, description: Exact matches. One that the table does not have is refused., schema: {$ref: '#/components/schemas/AuditFilters'}}
    q: {name: q, in: query, required: true, schema: {type: string, minLength: 1, maxLength: 4096}}
    k: {name: k, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
    from: {name: from, in: query, description: Included., schema: {type: string, format: date-time}}
    hash: {name: hash, in: path, required: true, schema: {type: string, pattern: '^[0-9a-f]{64}$'}}
    verdictType: {name: type, in: query, description: The default is all., schema: {type: string, enum: [evaluations, messages, calls, delegations, blocks]}}
  responses:
    Error: {description: 'A refusal. 400 bad input, 401 no valid key or signature, 403 forbidden or blocked, 404 not found, 409 conflict, 413 too large, 429 over a limit, 503 no answer could be given.', headers: {Retry-After: {description: 'Seconds, with 429 and 503.', schema: {type: integer}}}, content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}}
    RegistryError: {description: A refusal., content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: '#/components/schemas/RegistryError'}}}}
    Answer: {description: Answer., content: {application/json: {schema: {$ref: '#/components/schemas/Answer'}}}}
    Tasks: {description: A page of tasks., content: {application/json: {schema: {type: object, required: [tasks, nextCursor], properties: {tasks: {type: array, items: {$ref: '#/components/schemas/Task'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}
    Task: {description: Task., content: {application/json: {schema: {$ref: '#/components/schemas/Task'}}}}
    Approval: {description: Approval., content: {application/json: {schema: {$ref: '#/components/schemas/Approval'}}}}
    Pipeline: {description: Pipeline., content: {application/json: {schema: {$ref: '#/components/schemas/Pipeline'}}}}
    Deleted: {description: Deleted., content: {application/json: {schema: {$ref: '#/components/schemas/Deleted'}}}}
    Workspace: {description: Workspace., content: {application/json: {schema: {$ref: '#/components/schemas/Workspace'}}}}
    ScopeCheck: {description: Scope check., content: {application/json: {schema: {$ref: '#/components/schemas/ScopeCheck'}}}}
    ScopedAgent: {description: Scoped agent., content: {application/json: {schema: {$ref: '#/components/schemas/ScopedAgent'}}}}
    Channel: {description: Channel., content: {application/json: {schema: {$ref: '#/components/schemas/Channel'}}}}
    Message: {description: Message., content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}}
    Pack: {description: Pack., content: {application/json: {schema: {$ref: '#/components/schemas/Pack'}}}}
    Waiver: {description: Waiver., content: {application/json: {schema: {$ref: '#/components/schemas/Waiver'}}}}
    Freeze: {description: Freeze., content: {application/json: {schema: {$ref: '#/components/schemas/Freeze'}}}}
    Source: {description: Source., content: {application/json: {schema: {$ref: '#/components/schemas/Source'}}}}
    Judge: {description: Judge., content: {application/json: {schema: {$ref: '#/components/schemas/Judge'}}}}
    Webhook: {description: Webhook., content: {application/json: {schema: {$ref: '#/components/schemas/Webhook'}}}}
    Delivery: {description: Delivery., content: {application/json: {schema: {$ref: '#/components/schemas/Delivery'}}}}
    SearchResults: {description: Search results., content: {application/json: {schema: {$ref: '#/components/schemas/SearchResults'}}}}
    Status: {description: Status., content: {application/json: {schema: {$ref: '#/components/schemas/Status'}}}}
    InclusionProof: {description: Inclusion proof., content: {application/json: {schema: {$ref: '#/components/schemas/InclusionProof'}}}}
    Checkpoints: {description: Checkpoints., content: {application/json: {schema: {$ref: '#/components/schemas/Checkpoints'}}}}
    ConsistencyProof: {description: Consistency proof., content: {application/json: {schema: {$ref: '#/components/schemas/ConsistencyProof'}}}}
    Key: {description: Key., content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}}
    Tenant: {description: Tenant., content: {application/json: {schema: {$ref: '#/components/schemas/Tenant'}}}}
    Connection: {description: Connection., content: {application/json: {schema: {$ref: '#/components/schemas/Connection'}}}}
    Plan: {description: Plan., content: {application/json: {schema: {$ref: '#/components/schemas/Plan'}}}}
    Usage: {description: Usage., content: {application/json: {schema: {$ref: '#/components/schemas/Usage'}}}}
    Agent: {description: Agent., content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}}
    Guardrail: {description: Guardrail., content: {application/json: {schema: {$ref: '#/components/schemas/Guardrail'}}}}
    Trust: {description: Trust., content: {application/json: {schema: {$ref: '#/components/schemas/Trust'}}}}
    Revocation: {description: Revocation., content: {application/json: {schema: {$ref: '#/components/schemas/Revocation'}}}}
    Registered: {description: Registered., content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: '#/components/schemas/Registered'}}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        reason: {type: string}
        code: {type: string, enum: [malformed, unknown_schema, too_large, invalid, unknown_tenant, not_found, conflict, forbidden, limit, pending, internal, overloaded]}
        audit_id: {type: string, description: Set if the refusal is a recorded verdict.}
    Status: {type: object, required: [status], properties: {status: {type: string, enum: [ok, ready]}}}
    NodeStatus:
      type: object
      required: [state, problems, version, startedAt, policyVersion, sql, lag, verdicts, webhookBacklog, requests, maxRequests, freeBytes]
      properties:
        state: {type: string, enum: [healthy, degraded, not ready]}
        problems: {type: array, items: {type: string}}
        version: {type: string}
        startedAt: {type: string, format: date-time}
        policyVersion: {type: integer}
        sql: {type: string, enum: [up, down, asleep]}
        lag: {type: object, additionalProperties: {type: integer}, description: 'The records that each job has yet to handle, on all nodes together.'}
        verdicts: {type: object, additionalProperties: {type: integer}, description: Those that this node has made since it started.}
        webhookBacklog: {type: integer}
        requests: {type: integer}
        maxRequests: {type: integer}
        freeBytes: {type: integer}
    Cursor: {type: [string, 'null'], description: 'The cursor of the next page, or null on the last.'}
    Verdict: {type: string, enum: [allow, review, block]}
    Action:
      description: What an agent is about to do. Unknown fields are ignored.
      type: object
      examples: [{command: git push --force origin main, agent: builder}]
      required: [command]
      properties:
        command: {type: string, description: 'A shell command, a tool call or prose, up to 256 KiB.', minLength: 1}
        agent: {type: string, description: Who is asking.}
        session: {type: string, description: The agent's conversation or run. Gate 3 looks for patterns within it.}
        cwd: {type: string, description: The folder that the command would run in.}
        tool: {type: string, description: 'The tool being called, if the command is not for a shell.'}
        context: {type: [string, object], description: Up to 64 KiB.}
        eventId: {type: string, description: Sending it again for the same agent is a retry.}
        occurredAt: {type: string, format: date-time, description: The producer's own time. It drives windows only in a history tenant.}
        pipeline: {type: string, description: The id or slug of a pipeline whose checks are added.}
        workspace: {type: string, description: The id of a workspace in which the agent's scope is checked.}
        tier: {type: integer, minimum: 0, maximum: 99}
        groundRules: {type: string, description: "Rules for Gate 2, added to the pipeline's."}
        gate2Mode: {type: string, enum: [api, self, skip]}
        timeoutSeconds: {type: integer, minimum: 1, maximum: 2592000, description: How long a task may run.}
        delegation: {type: string, description: 'The audit id of an allowed hop, under whose authority the agent acts.'}
        call: {type: string, description: "Names the host's tool call, so that its outcome can be reported."}
    Objection:
      type: object
      required: [gate, rule, verdict, matched, reason, safer, earlier, waiver]
      properties:
        gate: {type: integer, description: 'The gate that raised it, or 0 for policy such as a freeze or a scope.'}
        rule: {type: string}
        verdict: {$ref: '#/components/schemas/Verdict'}
        matched: {type: string, description: The part of the text that matched.}
        reason: {type: string}
        safer: {type: string, description: A safer way to the same end.}
        earlier: {type: array, items: {type: string}, description: Audit ids of the earlier events that made a Gate 3 pattern.}
        waiver: {type: string, description: The id of what lifted it. Empty means enforced.}
    Gate:
      type: object
      required: [allowed, reason]
      properties:
        allowed: {type: boolean}
        reason: {type: [string, 'null']}
        rule: {type: string}
        patterns: {type: array, items: {type: string}}
        prompt: {type: string, description: "What to ask the caller's own model, in self mode."}
    Gates:
      description: A gate that did not run is null.
      type: object
      required: [gate1, gate2, gate3]
      properties:
        gate1: {oneOf: [{$ref: '#/components/schemas/Gate'}, {type: 'null'}]}
        gate2: {oneOf: [{$ref: '#/components/schemas/Gate'}, {type: 'null'}]}
        gate3: {oneOf: [{$ref: '#/components/schemas/Gate'}, {type: 'null'}]}
    Answer:
      type: object
      allOf: [{$ref: '#/components/schemas/Gates'}]
      required: [allowed, verdict, reason, audit_id, backend]
      properties:
        allowed: {type: boolean, description: True only if the agent may go ahead now.}
        verdict: {$ref: '#/components/schemas/Verdict'}
        reason: {type: [string, 'null'], description: The ruling objection in one line.}
        scope: {$ref: '#/components/schemas/Gate'}
        audit_id: {type: string}
        event_id: {type: string}
        approval_id: {type: string, description: Set if a person can approve this review.}
        task_id: {type: string}
        backend: {type: string}
        objections: {type: array, items: {$ref: '#/components/schemas/Objection'}, description: The ruling one first and the waived ones last.}
    Opinion:
      description: Give verdict or allowed.
      type: object
      properties:
        verdict: {$ref: '#/components/schemas/Verdict'}
        allowed: {type: boolean}
        reason: {type: string}
    Reason: {type: object, properties: {reason: {type: string}}}
    Report:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [completed, failed, aborted]}
        exitCode: {type: integer}
        output: {type: string, description: Up to 16 KiB.}
    Task:
      type: object
      required: [taskId, status, state, pipelineId, agent, command, reason, audit_id, firewallResult, createdAt, updatedAt]
      properties:
        taskId: {type: string}
        status: {type: string, enum: [validating, review, blocked, running, completed, failed, aborted], description: Only running means go ahead.}
        state: {type: string, enum: [PENDING, VALIDATING, APPROVED, EXECUTING, COMPLETED, FAILED, ABORTED]}
        pipelineId: {type: string}
        agent: {type: string}
        command: {type: string}
        verdict: {$ref: '#/components/schemas/Verdict'}
        reason: {type: [string, 'null']}
        audit_id: {type: string}
        approval_id: {type: string}
        firewallResult: {$ref: '#/components/schemas/Gates'}
        objections: {type: array, items: {$ref: '#/components/schemas/Objection'}}
        exitCode: {type: integer}
        output: {type: string, description: 'What the agent reported, or why the task was approved, rejected or aborted.'}
        deadline: {type: string, format: date-time}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    Approval:
      type: object
      required: [id, status, agent, command, objections, createdAt]
      properties:
        id: {type: string}
        status: {type: string, enum: [pending, approved, rejected, expired, used, withdrawn]}
        agent: {type: string}
        command: {type: string}
        session: {type: string}
        cwd: {type: string}
        tool: {type: string}
        context: {type: string}
        pipelineId: {type: string}
        taskId: {type: string}
        askedBy: {type: string, description: A key's id.}
        decidedBy: {type: string, description: A key's id.}
        note: {type: string}
        objections: {type: array, items: {$ref: '#/components/schemas/Objection'}}
        createdAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
    ScopeCheck:
      type: object
      required: [allowed, reason, agent, audit_id]
      properties:
        allowed: {type: boolean}
        reason: {type: [string, 'null']}
        agent: {type: [object, 'null'], required: [name, role], properties: {name: {type: string}, role: {type: string}}}
        audit_id: {type: string}
    Envelope:
      type: object
      required: [payload, ts, sig]
      properties:
        payload: {type: [object, string], description: 'A JSON object with from, to, topic and content, exactly as signed, or a string that holds it.'}
        ts: {type: [integer, string], description: 'Unix seconds, as signed.'}
        sig: {type: string, description: 'Hex HMAC-SHA256 of ts, a colon and the payload.'}
        eventId: {type: string, description: Sending it again to the same channel is a retry.}
    Message:
      type: object
      required: [message_id, from, to, topic, content, hmacVerified, contentHash, createdAt]
      properties:
        message_id: {type: string}
        from: {type: string}
        to: {type: string}
        topic: {type: string}
        content: {type: string}
        extra: {type: object, description: The payload's other fields.}
        hmacVerified: {type: boolean}
        contentHash: {type: string}
        createdAt: {type: string, format: date-time}
    Overlap:
      type: object
      additionalProperties: false
      properties:
        overlapSeconds: {type: integer, description: How long the old one works on., minimum: 0, maximum: 2592000}
    Delivery:
      type: object
      required: [id, event, status, attempts, createdAt, updatedAt]
      properties:
        id: {type: string}
        event: {type: string}
        status: {type: string, enum: [pending, delivered, dead, cancelled]}
        attempts: {type: integer}
        httpStatus: {type: integer, description: Of the last attempt.}
        error: {type: string, description: Of the last attempt.}
        nextAttemptAt: {type: string, format: date-time}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    Usage:
      type: object
      required: [plan, usage, limits]
      properties:
        plan: {type: string}
        usage: {type: object, required: [tasks, pipelines, workspaces, channels], properties: {tasks: {type: integer, description: In this month.}, pipelines: {type: integer}, workspaces: {type: integer}, channels: {type: integer}}}
        limits: {$ref: '#/components/schemas/PlanFields'}
    KafkaLogin:
      type: object
      required: [brokers, mechanism, username, password]
      properties:
        brokers: {type: array, items: {type: string}}
        mechanism: {type: string, description: Empty if the brokers ask for none.}
        username: {type: string}
        password: {type: string, description: Empty with username on brokers that are not the server's own.}
        tls: {type: boolean}
        ca: {type: string, description: The authorities of the brokers' certificates in PEM.}
        topicPrefix: {type: string, description: It goes before each topic's name.}
    SQLLogin:
      type: object
      required: [http, native, database, username, password]
      properties:
        http: {type: string}
        native: {type: string}
        database: {type: string}
        username: {type: string}
        password: {type: string}
    Connection:
      type: object
      required: [url, tenant, schemaRegistry, checkpointKey]
      properties:
        url: {type: string}
        apiKey: {type: string, description: Only when the tenant is created.}
        tenant: {type: string}
        schemaRegistry: {type: string}
        outsideRegistry: {type: object, description: Set if that registry is not the server itself., properties: {ca: {type: string}}}
        certificate: {type: string, description: "The server's own, in PEM, if it serves HTTPS."}
        checkpointKey: {type: string, description: The public key of the log's checkpoints.}
        kafka: {$ref: '#/components/schemas/KafkaLogin'}
        auditor: {$ref: '#/components/schemas/KafkaLogin', description: Reads all tenants' verdicts. Only the default tenant has it.}
        clickhouse: {$ref: '#/components/schemas/SQLLogin'}
    Query:
      type: object
      examples: [{query: 'SELECT verdict, count() FROM evaluations GROUP BY verdict'}]
      required: [query]
      properties:
        query: {type: string, description: Read-only ClickHouse SQL.}
        format: {type: string, description: A ClickHouse output format. The default is TabSeparated.}
        noWait: {type: boolean, description: Skip the wait for the tables to catch up with the log.}
    AuditRow:
      description: 'A row of the table that type names, with all its columns.'
      type: object
      additionalProperties: true
      required: [audit_id, time]
      properties:
        audit_id: {type: string}
        time: {type: string, format: date-time}
    SearchDocument:
      type: object
      required: [text, command, allowed, verdict, agent, audit_id, time]
      properties:
        text: {type: string, description: The command again.}
        command: {type: string}
        allowed: {type: boolean}
        verdict: {$ref: '#/components/schemas/Verdict'}
        gate: {type: string}
        reason: {type: string, description: The ruling rule.}
        agent: {type: string}
        audit_id: {type: string}
        time: {type: string, format: date-time}
    SearchResult:
      type: object
      required: [key, score, match, document]
      properties:
        key: {type: string}
        score: {type: number, description: 'A cosine, if the match is by meaning.'}
        match: {type: string, enum: [meaning, words]}
        document: {$ref: '#/components/schemas/SearchDocument'}
    SearchResults:
      type: object
      required: [results, semantic]
      properties:
        results: {type: array, items: {$ref: '#/components/schemas/SearchResult'}, description: The best first.}
        semantic: {type: boolean, description: False if the search was by words alone.}
        warning: {type: string, description: Why it was.}
    Checkpoint:
      description: The root of a partition's Merkle tree. Only the note is signed; the rest repeats it.
      type: object
      required: [origin, stream, partition, size, root, time, note]
      properties:
        origin: {type: string}
        stream: {type: string}
        partition: {type: integer}
        size: {type: integer}
        root: {type: string, contentEncoding: base64}
        time: {type: string, format: date-time}
        note: {type: string}
    Checkpoints:
      type: object
      required: [publicKey, checkpoints]
      properties:
        publicKey: {type: string}
        checkpoints: {type: array, items: {$ref: '#/components/schemas/Checkpoint'}}
    InclusionProof:
      description: As in RFC 6962.
      type: object
      required: [audit_id, index, record, hashes, checkpoint]
      properties:
        audit_id: {type: string}
        index: {type: integer}
        record: {type: string, contentEncoding: base64}
        hashes: {type: array, items: {type: string, contentEncoding: base64}}
        checkpoint: {$ref: '#/components/schemas/Checkpoint'}
    ConsistencyProof:
      description: As in RFC 6962.
      type: object
      required: [from, to, hashes, checkpoint]
      properties:
        from: {type: integer}
        to: {type: integer}
        hashes: {type: array, items: {type: string, contentEncoding: base64}}
        checkpoint: {$ref: '#/components/schemas/Checkpoint'}
    Stored:
      type: object
      required: [id, version, createdAt, updatedAt]
      properties:
        id: {type: string}
        version: {type: integer}
        createdAt: {type: string, format: date-time}
        updatedAt: {type: string, format: date-time}
    Deleted: {type: object, required: [id, deleted], properties: {id: {type: string}, deleted: {type: boolean}}}
    Features:
      description: Each is on unless it is false.
      type: object
      properties:
        dualGateFirewall: {type: [boolean, 'null']}
        ocsfAudit: {type: [boolean, 'null']}
        webhooks: {type: [boolean, 'null']}
    FirewallConfig:
      type: object
      properties:
        gate2Enabled: {type: boolean, description: The judge sees every command.}
        groundRules: {type: string}
        judge: {type: string, description: A judge's id.}
        denylistPatterns: {type: array, items: {type: string}, description: "Regular expressions in JavaScript's dialect, unanchored and ignoring case."}
        mode: {type: string, enum: ['', enforce, monitor], description: The default is enforce.}
    ScopedAgent:
      type: object
      properties:
        name: {type: string}
        role: {type: string, enum: [architect, expert, observer]}
        scope: {type: array, items: {type: string}, description: What it may do.}
    ScopeManifest: {type: object, properties: {agents: {type: array, items: {$ref: '#/components/schemas/ScopedAgent'}, description: Any other agent is refused.}}}
    ChannelPolicy:
      type: object
      properties:
        maxMessageSize: {type: [integer, 'null'], description: In bytes.}
        allowedTopics: {type: array, items: {type: string}, description: 'If empty, any topic.'}
        onSensitive: {type: string, enum: ['', block, strip], description: What to do with a message that holds a secret. The default is block.}
        denylistPatterns: {type: array, items: {type: string}, description: A message that matches one is refused.}
        redactPatterns: {type: array, items: {type: string}, description: Text that matches one is masked.}
        groundRules: {type: string, description: 'If set, the judge sees every message.'}
        judge: {type: string}
    TenantFields:
      type: object
      properties:
        id: {type: string, description: Required to create one.}
        name: {type: string}
        plan: {type: string, description: A plan's id. Without one there are no limits.}
        history: {type: boolean, description: Its events are imported history.}
        topics: {type: array, items: {type: string}, description: 'The existing topics that its sources may read: names, or prefixes that end in *.'}
        approvalSeconds: {type: [integer, 'null'], description: How long a review waits for approval. The default is an hour.}
    Tenant:
      allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/TenantFields'}]
      properties:
        connection: {$ref: '#/components/schemas/Connection', description: Only when it is created.}
    PlanFields:
      description: A limit that is null does not apply.
      type: object
      properties:
        id: {type: string, description: Required to create one.}
        maxPipelines: {type: [integer, 'null']}
        maxWorkspaces: {type: [integer, 'null']}
        maxChannels: {type: [integer, 'null']}
        maxTasksPerMonth: {type: [integer, 'null']}
        features: {$ref: '#/components/schemas/Features'}
    Plan: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/PlanFields'}]}
    KeyFields:
      type: object
      properties:
        name: {type: string}
        permissions: {type: array, items: {type: string, enum: [evaluate, read, write, approve, metrics, admin]}, description: The default is evaluate.}
        agent: {type: string, description: Everything sent with the key counts as this agent's.}
        pipeline: {type: string, description: Everything sent with the key goes through it.}
        workspace: {type: string, description: Everything sent with the key is checked against its scopes.}
        agents: {type: array, items: {type: string}, description: 'The A2A agents that it may call, or * for all. An admin key may call all.'}
        callsPerMinute: {type: [integer, 'null'], description: The limit on its calls to each agent.}
        monitor: {type: boolean, description: Objections are recorded but not enforced.}
        expiresAt: {type: [string, 'null'], format: date-time}
        previousExpiresAt: {type: [string, 'null'], format: date-time, description: 'After a rotation, when the token before stops working.'}
    Key:
      allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/KeyFields'}]
      properties:
        key: {type: string, description: The token. Only when it is created or rotated.}
    JudgeFields:
      type: object
      properties:
        id: {type: string, description: Required to create one.}
        url: {type: string, description: The base URL of an OpenAI-compatible chat API.}
        model: {type: string}
        timeoutSeconds: {type: [integer, 'null'], description: The default is 15.}
        apiKey: {type: string, description: Stored encrypted. A new url needs it again., writeOnly: true}
    Judge: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/JudgeFields'}]}
    WebhookFields:
      type: object
      properties:
        name: {type: string}
        url: {type: string, description: Shown with its secrets masked.}
        events: {type: array, items: {type: string}, description: 'Such as evaluation.blocked, task.* or *.'}
        format: {type: string, enum: ['', json, slack, pagerduty], description: The default is json.}
        agents: {type: array, items: {type: string}, description: 'If set, only events about these.'}
        pipelines: {type: array, items: {type: string}, description: 'If set, only events in these.'}
        rules: {type: array, items: {type: string}, description: 'If set, only events that one of these settled.'}
        disabled: {type: boolean}
        previousExpiresAt: {type: [string, 'null'], format: date-time, description: 'After a rotation, until when the secret before also signs.'}
        routingKey: {type: string, description: For pagerduty. A new url needs it again., writeOnly: true}
    Webhook:
      allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/WebhookFields'}]
      properties:
        secret: {type: string, description: Only when it is created or rotated.}
    PipelineFields:
      type: object
      properties:
        name: {type: string}
        slug: {type: string, description: A second id. The default is made from the name.}
        description: {type: string}
        taskTimeoutSeconds: {type: [integer, 'null'], description: The default is a day.}
        firewallConfig: {$ref: '#/components/schemas/FirewallConfig'}
    Pipeline: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/PipelineFields'}]}
    WorkspaceFields: {type: object, properties: {name: {type: string}, description: {type: string}, scopeManifest: {$ref: '#/components/schemas/ScopeManifest'}}}
    Workspace: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/WorkspaceFields'}]}
    ChannelFields:
      type: object
      properties:
        name: {type: string}
        description: {type: string}
        members: {type: array, items: {type: string}, description: 'If set, only these may send, each under its own secret.'}
        policy: {$ref: '#/components/schemas/ChannelPolicy'}
    Channel:
      allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/ChannelFields'}]
      properties:
        secret: {type: string, description: Only when it is issued.}
        memberSecrets: {type: object, description: By member. Only those just issued., additionalProperties: {type: string}}
    AgentFields:
      type: object
      properties:
        name: {type: string, description: 'Its id, and where it is served: /a2a/NAME. No two tenants can have the same.'}
        url: {type: string, description: 'Its own base URL, or that of its JSON-RPC endpoint.'}
        cardUrl: {type: string, description: 'Where its card is, if not at a well-known path.'}
        cardKeys: {type: array, items: {type: string}, description: 'Public keys, in PEM. If set, its card must be signed by one.'}
        guardrails: {type: array, items: {type: string}, description: 'NAME or NAME:ACTION. Secrets are masked unless this says otherwise.'}
        blockUnread: {type: boolean, description: Block content that the guardrails cannot read.}
        mounted: {type: boolean, description: Serve it at plain /a2a too.}
        methods: {type: array, items: {type: string}, description: JSON-RPC methods to let through beside A2A's.}
        callsPerMinute: {type: [integer, 'null'], description: The limit for each caller whose key has none.}
        timeoutSeconds: {type: [integer, 'null'], description: 'How long it may take, or stay silent in a stream. The default is 300.'}
        delegation: {$ref: '#/components/schemas/AgentDelegation'}
        lace: {$ref: '#/components/schemas/AgentLace'}
        token: {type: string, description: What callers may send in place of an API key. Stored encrypted., writeOnly: true}
        upstreamToken: {type: string, description: The bearer token that the agent itself wants. A new url needs it again., writeOnly: true}
    Agent: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/AgentFields'}]}
    GuardrailFields:
      type: object
      properties:
        id: {type: string, description: Required to create one.}
        type: {type: string, enum: [pii, secrets, prompt-injection, patterns, callout]}
        action: {type: string, enum: ['', block, mask, monitor], description: The default is block.}
        direction: {type: string, enum: ['', request, reply], description: The default is both.}
        entities: {type: array, items: {type: string, enum: [email, phone, card, iban, ssn]}, description: For pii. The default is all.}
        patterns: {type: array, items: {type: string}, description: For patterns.}
        url: {type: string, description: 'For callout: the service to ask.'}
        timeoutSeconds: {type: [integer, 'null'], description: For callout. The default is 5.}
        apiKey: {type: string, description: For callout. Stored encrypted. A new url needs it again., writeOnly: true}
    Guardrail: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/GuardrailFields'}]}
    PackFields: {type: object, properties: {id: {type: string, description: Required to create one.}, source: {type: string, description: The pack's YAML.}}}
    Pack: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/PackFields'}]}
    WaiverFields:
      description: "Lifts one rule's objections, as an exception or in monitor mode."
      type: object
      properties:
        rule: {type: string}
        reason: {type: string}
        agent: {type: string, description: Only for this agent.}
        cwd: {type: string, description: Only in this folder and below.}
        command: {type: string, description: Only for exactly this command.}
        tool: {type: string, description: Only for this tool.}
        once: {type: boolean, description: 'Only for the first action that it lets through. It needs an agent, and must expire within a day.'}
        expiresAt: {type: [string, 'null'], format: date-time}
    Waiver: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/WaiverFields'}]}
    FreezeFields: {type: object, properties: {agent: {type: string, description: Empty means every agent of the tenant.}, reason: {type: string}}}
    Freeze: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/FreezeFields'}]}
    SourceFields:
      type: object
      properties:
        id: {type: string}
        topic: {type: string, description: An existing topic that the tenant is permitted. Sluice only reads it.}
        fields:
          description: Dotted paths or JSON Pointers into a record. The command's is required.
          type: object
          properties:
            command: {type: string}
            eventId: {type: string}
            agent: {type: string}
            session: {type: string}
            cwd: {type: string}
            tool: {type: string}
            context: {type: string}
            occurredAt: {type: string}
        only: {type: array, items: {type: string}, description: Conditions such as type=tool_call. A record that fails one is passed over.}
        agent: {type: string, description: The agent of a record that names none.}
        pipeline: {type: string}
        since: {type: [string, 'null'], format: date-time, description: Where the first reading begins. The default is the oldest record.}
    Source:
      allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/SourceFields'}]
      properties:
        warning: {type: string, description: Why the topic can't be read yet. Only when it is created or changed.}
    Hop:
      type: object
      properties:
        message: {type: [object, string], description: 'An A2A message or JSON-RPC request. Without it, the body is the message.'}
        metadata: {type: object}
        params: {type: object}
        agent: {type: string}
        callee: {type: string}
        event_id: {type: string}
    Delegation:
      type: object
      required: [allowed, verdict, audit_id, capability, effective_scope, assurance]
      properties:
        allowed: {type: boolean}
        verdict: {$ref: '#/components/schemas/Verdict'}
        audit_id: {type: string, description: 'What an action names as its delegation.'}
        code: {type: string, description: 'The cA2A error code.'}
        objections: {type: array, items: {$ref: '#/components/schemas/Objection'}}
        capability: {type: string}
        effective_scope: {type: array, items: {type: string}}
        caller_attestation: {type: string, enum: [not_offered, failed, software-only, hardware]}
        assurance: {type: string, enum: [none, hardware]}
        payload: {type: string, enum: [opened, unread]}
        plaintext: {type: string, contentEncoding: base64, description: 'Only for a key that is bound to the callee.'}
        record: {type: object}
        record_hash: {type: string}
    ChainVerdict:
      type: object
      required: [verified]
      properties:
        verified: {type: boolean}
        code: {type: string}
        error: {type: string}
        hops: {type: integer}
        root: {type: string}
        subject: {type: string}
        leaf_scope: {type: array, items: {type: string}}
        digests: {type: array, items: {type: string}}
        revocation: {type: string, enum: [not_revoked, not_checked]}
        records: {type: string, enum: [structural_only]}
        lineage: {type: string, enum: [authenticated]}
    DelegationGraph:
      type: object
      required: [nodes, edges, nextCursor, truncated]
      properties:
        nodes: {type: array, items: {$ref: '#/components/schemas/DelegationNode'}}
        edges: {type: array, items: {type: object, required: [from, to, kind], properties: {from: {type: string}, to: {type: string}, kind: {type: string, enum: [delegates, presents, precedes, authorizes]}}}}
        nextCursor: {$ref: '#/components/schemas/Cursor'}
        truncated: {type: boolean, description: 'Some actions were left out.'}
    DelegationNode:
      type: object
      required: [id, kind, label]
      properties:
        id: {type: string}
        kind: {type: string, enum: [root, credential, hop, action, record]}
        label: {type: string}
        status: {type: string, enum: [trusted, untrusted, valid, revoked, expired, allow, review, block]}
        time: {type: string, format: date-time}
        agent: {type: string}
        callee: {type: string}
        rule: {type: string}
        record_hash: {type: string}
        taskId: {type: string}
        subject: {type: string}
        scope: {type: array, items: {type: string}}
    ChannelOffer:
      type: object
      required: [channel_public_key, attestation, challenge]
      properties:
        channel_public_key: {type: string}
        challenge: {type: string}
        attestation: {type: object, properties: {platform: {type: string}, measurement: {type: string}, public_key: {type: string}, nonce: {type: string}}}
    ProfileError:
      type: object
      required: [error]
      properties:
        error: {type: object, properties: {code: {type: string}, message: {type: string}, detail: {type: 'null'}, http_status: {type: integer}}}
    ProfileResponse:
      type: object
      required: [profile, request_sha256, status, kind, body, mac]
      properties:
        profile: {type: string}
        request_sha256: {type: string}
        status: {type: integer}
        kind: {type: string, enum: [provenance, denial]}
        body: {type: object}
        mac: {type: string}
    TrustFields:
      type: object
      properties:
        name: {type: string}
        key: {type: string, description: 'An Ed25519 public key, in hex.'}
        allow: {type: [array, 'null'], items: {type: string}, description: 'Null leaves it to the chain.'}
        maxDepth: {type: [integer, 'null'], minimum: 0, maximum: 63}
        requireAttestation: {type: string, enum: ['', none, any, hardware]}
        sevSnpRoots: {type: string}
        tdxRoots: {type: string}
        tpmRoots: {type: string}
    RevocationFields:
      type: object
      properties:
        revokedDigest: {type: string}
        type: {type: string}
        revoker: {type: string}
        issuedAt: {type: [integer, 'null']}
        signature: {type: string}
        reason: {type: string}
    Trust: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/TrustFields'}]}
    Revocation: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/RevocationFields'}]}
    AgentDelegation:
      description: What an agent asks of delegations, on top of their root's trust.
      type: [object, 'null']
      properties:
        required: {type: boolean, description: Refuse a message that carries none.}
        allow: {type: [array, 'null'], items: {type: string}, description: The only capabilities that may be used. Null adds no limit.}
        requireAttestation: {type: string, enum: ['', none, any, hardware]}
        callerMeasurements: {type: array, items: {type: string}, description: "If set, a caller's hardware must prove one."}
        ownChannel: {type: boolean, description: "The agent speaks cA2A itself, so callers prove and seal to its key."}
        measurement: {type: string, description: "With ownChannel: what the agent's hardware must prove."}
        allowUnread: {type: boolean, description: Pass on a sealed payload that Sluice cannot open.}
    AuthorFields:
      type: object
      properties:
        name: {type: string, description: As envelopes spell it.}
        publicKey: {type: string, description: 'Ed25519, in hex or PEM.'}
        held: {type: boolean, description: 'Sluice makes the key, and signs for the author.'}
        onEquivocation: {type: string, enum: ['', record, block]}
    Author: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/AuthorFields'}]}
    AgentLace:
      type: [object, 'null']
      properties:
        required: {type: boolean, description: Refuse a message with a part that is not an envelope.}
        wrapRequests: {type: boolean, description: Wrap messages from a key whose agent is a held author.}
        shutOut: {type: boolean, description: Refuse any proven equivocator.}
        author: {type: string, description: The held author as whom replies are wrapped.}
    BlockHashes: {type: array, items: {type: string}}
    BlockEnvelope:
      type: object
      required: [author, content, parents, block_hash, signature]
      properties: {author: {type: string}, content: {}, parents: {$ref: '#/components/schemas/BlockHashes'}, block_hash: {type: string}, signature: {type: string}}
    BlockReceipt:
      type: object
      required: [valid, allowed, audit_id, author, status, missing, released, equivocator, equivocations]
      properties:
        valid: {type: boolean, description: The block is its author's.}
        allowed: {type: boolean, description: The receiver may act on it.}
        code: {type: string, examples: [unknown_author, bad_signature_encoding, hash_mismatch, bad_signature, equivocator, frozen]}
        reason: {type: string}
        audit_id: {type: string}
        block_hash: {type: string}
        author: {type: string}
        status: {type: string, enum: [added, waiting, duplicate, refused]}
        missing: {$ref: '#/components/schemas/BlockHashes'}
        released: {type: integer, description: Waiting blocks that joined with it.}
        equivocator: {type: boolean}
        equivocations: {type: array, items: {$ref: '#/components/schemas/Equivocation'}}
        envelope: {$ref: '#/components/schemas/BlockEnvelope'}
    Equivocation:
      type: object
      required: [author, blocks, audit_ids, proofUrl]
      properties:
        author: {type: string}
        blocks: {$ref: '#/components/schemas/BlockHashes'}
        audit_ids: {type: array, items: {type: string}}
        proof: {type: string, description: 'Envelopes as JSON Lines, if the verdict holds them.'}
        proofUrl: {type: string}
    BlockNode:
      type: object
      required: [block_hash, author, parents, time, audit_id, status, tip, equivocator, fork]
      properties:
        block_hash: {type: string}
        author: {type: string}
        parents: {$ref: '#/components/schemas/BlockHashes'}
        time: {type: string, format: date-time}
        audit_id: {type: string}
        status: {type: string, enum: [added, waiting]}
        tip: {type: boolean}
        equivocator: {type: boolean}
        fork: {type: boolean, description: 'It is half of a proof, or in the graph it conflicts with another block on the page.'}
    Block:
      allOf: [{$ref: '#/components/schemas/BlockNode'}]
      properties:
        content: {}
        signature: {type: string, description: Left out if the content was masked.}
        secrets: {type: array, items: {type: string}}
    LaceGraph:
      type: object
      required: [nodes, edges, forks, totals, nextCursor]
      properties:
        nodes: {type: array, items: {$ref: '#/components/schemas/BlockNode'}}
        edges: {type: array, description: From a block to a parent., items: {type: object, required: [from, to], properties: {from: {type: string}, to: {type: string}}}}
        forks: {type: array, items: {$ref: '#/components/schemas/Equivocation'}}
        totals: {type: object, properties: {blocks: {type: integer}, waiting: {type: integer}, equivocators: {type: integer}}}
        nextCursor: {$ref: '#/components/schemas/Cursor'}
    BacktestRequest:
      type: object
      properties:
        policy: {type: string, description: 'A policy file or a rule pack, in YAML. Without one, the policy as it stood is tried with this Sluice''s rules.'}
        name: {type: string, description: The id of a pack that does not name itself.}
        changesOnly: {type: boolean, description: Try only what applying the file would change.}
        from: {type: string, description: RFC 3339. Included.}
        to: {type: string, description: RFC 3339. Not included.}
        examples: {type: integer, minimum: 0, maximum: 100, default: 3}
    BacktestVerdict: {type: string, enum: [allow, review, block, refused, unknown]}
    Backtest:
      type: object
      required: [changes, compared, newly_blocked, newly_reviewed, newly_allowed, newly_refused, unknown, knock_on, groups]
      properties:
        tenant: {type: string}
        from: {type: string, format: date-time}
        to: {type: string, format: date-time}
        changes: {type: array, items: {type: string}, description: What applying the file would do to the policy as it is now.}
        compared: {type: integer}
        newly_blocked: {type: integer}
        newly_reviewed: {type: integer}
        newly_allowed: {type: integer}
        newly_refused: {type: integer}
        unknown: {type: integer, description: 'Verdicts that rest on a judgement that was never made, or on text that the log does not hold.'}
        knock_on: {type: integer, description: Those that differ because an earlier verdict in their Gate 3 pattern does.}
        groups: {type: array, items: {$ref: '#/components/schemas/BacktestGroup'}}
    BacktestGroup:
      type: object
      required: [was, now, gate, rule, reason, count, knock_on, agents, other_agents, examples]
      properties:
        was: {$ref: '#/components/schemas/BacktestVerdict'}
        now: {$ref: '#/components/schemas/BacktestVerdict'}
        gate: {type: integer}
        rule: {type: string, description: 'The rule that would object, or no longer would.'}
        reason: {type: string}
        count: {type: integer}
        knock_on: {type: integer}
        agents: {type: array, maxItems: 20, items: {type: object, required: [agent, count], properties: {agent: {type: string}, count: {type: integer}}}}
        other_agents: {type: integer, description: The verdicts of agents that are not listed.}
        examples: {type: array, items: {$ref: '#/components/schemas/BacktestExample'}}
    BacktestExample:
      type: object
      required: [audit_id, stream, time, tenant, agent, text]
      properties:
        audit_id: {type: string}
        stream: {type: string}
        time: {type: string, format: date-time}
        tenant: {type: string}
        agent: {type: string}
        session: {type: string}
        text: {type: string}
        matched: {type: string}
        earlier: {type: array, items: {type: string}, description: The events of a Gate 3 pattern.}
        because: {type: array, items: {type: string}, description: Those of them whose verdicts change too.}
    TimelineEvent:
      type: object
      required: [audit_id, record, stream, time, tenant, kind, text, policy_version]
      properties:
        audit_id: {type: string}
        record: {type: string, description: 'The id of the record itself, which for a judgement or the end of a call is a later one.'}
        stream: {type: string}
        time: {type: string, format: date-time}
        tenant: {type: string}
        kind: {type: string, description: 'An operation such as evaluate, or task, approval, policy, delivery, finding, login or rejected.'}
        agent: {type: string}
        to: {type: string}
        session: {type: string}
        key_id: {type: string}
        text: {type: string, description: Up to 2 KiB.}
        verdict: {$ref: '#/components/schemas/Verdict'}
        states: {type: array, items: {type: string}, description: 'Those that a task, an approval or a delivery reached.'}
        objections: {type: array, items: {$ref: '#/components/schemas/Objection'}}
        findings: {type: array, items: {type: string}}
        policy_version: {type: integer, description: 'The one that it was decided under, or that a policy change made.'}
        aside: {type: boolean, description: Marks a policy change that is in the story only because it came between its events.}
        details: {type: object, description: 'The stream''s own fields, as in its OCSF record, if they are under 8 KiB.'}
    Moment:
      type: object
      required: [time, policy_version, policy, freezes, windows]
      properties:
        time: {type: string, format: date-time}
        policy_version: {type: integer}
        policy: {type: string, description: 'YAML, as sluice policy export prints it, without its empty sections.'}
        freezes: {type: array, items: {$ref: '#/components/schemas/FreezeFields'}}
        windows:
          type: array
          maxItems: 100
          items:
            type: object
            required: [agent, session, all_sessions, facts]
            properties:
              agent: {type: string}
              session: {type: string}
              all_sessions: {type: boolean}
              facts: {type: array, items: {type: object, properties: {kind: {type: string}, subject: {type: string}, detail: {type: string}, audit_id: {type: string}, time: {type: string, format: date-time}}}}
    Session:
      type: object
      required: [token, expiresAt, tenant, keyId, keyName, permissions]
      properties:
        token: {type: string}
        expiresAt: {type: string, format: date-time}
        tenant: {type: string, description: The one that the ticket was asked for. Send it as Sluice-Tenant.}
        keyId: {type: string}
        keyName: {type: string}
        permissions: {type: array, items: {type: string}}
    ListedVerdict:
      type: object
      required: [audit_id, time, type, agent, to, text, verdict, rule, note]
      properties:
        audit_id: {type: string}
        time: {type: string, format: date-time}
        type: {type: string, description: The type under which /v1/audit has the whole of it.}
        agent: {type: string, description: 'The one who asked, sent, called or signed.'}
        to: {type: string}
        text: {type: string, description: Its first 300 characters.}
        verdict: {$ref: '#/components/schemas/Verdict'}
        rule: {type: string}
        note: {type: string, description: 'What else deserves a look: a lifted rule, masking, a call''s outcome, or an equivocator.'}
    VerdictTally:
      type: object
      required: [name, allow, review, block]
      properties: {name: {type: string}, allow: {type: integer}, review: {type: integer}, block: {type: integer}}
    VerdictSummary:
      type: object
      required: [stepSeconds, buckets, rules, agents]
      properties:
        stepSeconds: {type: integer}
        buckets: {type: array, maxItems: 101, items: {type: object, required: [time, allow, review, block], properties: {time: {type: string, format: date-time}, allow: {type: integer}, review: {type: integer}, block: {type: integer}}}}
        rules: {type: array, maxItems: 10, items: {$ref: '#/components/schemas/VerdictTally'}}
        agents: {type: array, maxItems: 10, items: {$ref: '#/components/schemas/VerdictTally'}}
    PolicyStep:
      type: object
      required: [title, diff, request]
      properties:
        title: {type: string}
        diff: {type: array, items: {type: string}}
        request: {type: object, required: [method, path], properties: {method: {type: string}, path: {type: string}, body: {type: object}}}
    RegistryError: {type: object, required: [error_code, message], properties: {error_code: {type: integer}, message: {type: string}}}
    AvroSchema: {type: object, required: [schema], properties: {schema: {type: string}, schemaType: {type: string, enum: [AVRO]}}}
    Registered:
      type: object
      required: [id, guid, schema]
      properties:
        subject: {type: string}
        version: {type: integer}
        id: {type: integer}
        guid: {type: string}
        schema: {type: string}
    AuditFilters:
      type: object
      additionalProperties: false
      properties:
        verdict: {$ref: '#/components/schemas/Verdict'}
        allowed: {type: boolean}
        gate: {type: integer, minimum: 0, maximum: 3}
        audit_id: {type: string}
        agent: {type: string}
        session: {type: string}
        rule: {type: string}
        pipeline: {type: string}
        workspace: {type: string}
        key_id: {type: string}
        task_id: {type: string}
        event_id: {type: string}
        channel: {type: string}
        topic: {type: string}
        kind: {type: string}
        operation: {type: string}
        id: {type: string}
        code: {type: string}
        address: {type: string}
        caller: {type: string}
        method: {type: string}
        outcome: {type: string}
        callee: {type: string}
        capability: {type: string}
        root: {type: string}
        subject: {type: string}
        credential_id: {type: string}
        record_hash: {type: string}
        author: {type: string}
        block_hash: {type: string}
        status: {type: string}
