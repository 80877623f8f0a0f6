openapi: 3.1.0
info:
  title: Sluice
  version: '1'
  description: |
    A safety gate for AI agents. Treat every error as "no".

    An operation's security lists the permissions of which the key needs one; admin has them all.
    A body is at most 2 MiB, and its field names match whatever their case or underscores.
    Policy refuses unknown fields. PATCH merges objects and replaces everything else.
servers: [{url: /}]
tags:
  - {name: evaluate}
  - {name: tasks}
  - {name: approvals}
  - {name: pipelines}
  - {name: workspaces}
  - {name: channels}
  - {name: packs}
  - {name: exceptions}
  - {name: monitors}
  - {name: freezes}
  - {name: judges}
  - {name: webhooks}
  - {name: audit}
  - {name: proofs}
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
    post: {operationId: addAgent, tags: [workspaces], summary: Add an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}},
      responses: {'201': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    get: {operationId: listAgents, tags: [workspaces], summary: List agents, security: [{key: [read]}],
      responses: {'200': {description: OK, content: {application/json: {schema: {type: object, required: [agents, nextCursor], properties: {agents: {type: array, items: {$ref: '#/components/schemas/Agent'}}, nextCursor: {$ref: '#/components/schemas/Cursor'}}}}}}, default: {$ref: '#/components/responses/Error'}}}
  /v1/workspaces/{id}/agents/{name}:
    parameters: [{$ref: '#/components/parameters/id'}, {$ref: '#/components/parameters/name'}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: getAgent, tags: [workspaces], summary: Get an agent, security: [{key: [read]}],
      responses: {'200': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    patch: {operationId: updateAgent, tags: [workspaces], summary: Change an agent, security: [{key: [write]}],
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}},
      responses: {'200': {$ref: '#/components/responses/Agent'}, default: {$ref: '#/components/responses/Error'}}}
    delete: {operationId: deleteAgent, tags: [workspaces], summary: Remove an agent, security: [{key: [write]}],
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
    parameters: [{name: stream, in: path, required: true, schema: {type: string, enum: [actions, messages, deliveries, control]}}, {name: partition, in: path, required: true, schema: {type: integer, minimum: 0}}, {$ref: '#/components/parameters/tenant'}]
    get: {operationId: proveGrowth, tags: [proofs], summary: Prove that a partition has only grown, security: [{key: [read]}],
      parameters: [{name: from, in: query, required: true, description: The earlier size., schema: {type: integer, minimum: 1}}, {name: to, in: query, description: The later size. The default is the newest checkpoint's., schema: {type: integer, minimum: 0}}],
      responses: {'200': {$ref: '#/components/responses/ConsistencyProof'}, default: {$ref: '#/components/responses/Error'}}}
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
    key: {type: http, scheme: bearer, description: An API key. It is also taken as a Basic password.}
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
    type: {name: type, in: query, description: 'The table. The default is evaluations, or in the ocsf format every record.', schema: {type: string, enum: [evaluations, messages, scope_checks, policy_changes, rejected, failed_logins]}}
    to: {name: to, in: query, description: Not included., schema: {type: string, format: date-time}}
    words: {name: q, in: query, description: Words that must all be in the text., schema: {type: string}}
    filters: {name: filters, in: query, style: form, explode: true, description: Exact matches. One that the table does not have is refused., schema: {$ref: '#/components/schemas/AuditFilters'}}
    q: {name: q, in: query, required: true, schema: {type: string, minLength: 1, maxLength: 4096}}
    k: {name: k, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 10}}
    from: {name: from, in: query, description: Included., schema: {type: string, format: date-time}}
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
    Agent: {description: Agent., content: {application/json: {schema: {$ref: '#/components/schemas/Agent'}}}}
    Channel: {description: Channel., content: {application/json: {schema: {$ref: '#/components/schemas/Channel'}}}}
    Message: {description: Message., content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}}
    Pack: {description: Pack., content: {application/json: {schema: {$ref: '#/components/schemas/Pack'}}}}
    Waiver: {description: Waiver., content: {application/json: {schema: {$ref: '#/components/schemas/Waiver'}}}}
    Freeze: {description: Freeze., content: {application/json: {schema: {$ref: '#/components/schemas/Freeze'}}}}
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
    Registered: {description: Registered., content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: '#/components/schemas/Registered'}}}}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
        reason: {type: string}
        code: {type: string, enum: [malformed, unknown_schema, too_large, invalid, unknown_tenant, not_found, conflict, forbidden, limit, pending, internal]}
        audit_id: {type: string, description: Set if the refusal is a recorded verdict.}
    Status: {type: object, required: [status], properties: {status: {type: string, enum: [ok, ready]}}}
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
        password: {type: string}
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
    Agent:
      type: object
      properties:
        name: {type: string}
        role: {type: string, enum: [architect, expert, observer]}
        scope: {type: array, items: {type: string}, description: What it may do.}
    ScopeManifest: {type: object, properties: {agents: {type: array, items: {$ref: '#/components/schemas/Agent'}, description: Any other agent is refused.}}}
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
        permissions: {type: array, items: {type: string, enum: [evaluate, read, write, approve, admin]}, description: The default is evaluate.}
        agent: {type: string, description: Everything sent with the key counts as this agent's.}
        pipeline: {type: string, description: Everything sent with the key goes through it.}
        workspace: {type: string, description: Everything sent with the key is checked against its scopes.}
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
        expiresAt: {type: [string, 'null'], format: date-time}
    Waiver: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/WaiverFields'}]}
    FreezeFields: {type: object, properties: {agent: {type: string, description: Empty means every agent of the tenant.}, reason: {type: string}}}
    Freeze: {allOf: [{$ref: '#/components/schemas/Stored'}, {$ref: '#/components/schemas/FreezeFields'}]}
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
