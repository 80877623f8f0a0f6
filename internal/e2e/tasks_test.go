package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/testenv"
)

const needsApproval = "git reset --hard"

func approvals(s *server) {
	agent, approver := s.key("agent", "asker"), s.key("permissions", []string{"approve"})
	ask := func(command string, fields ...any) response {
		return s.as(agent, "POST /v1/evaluate", object(append(fields, "command", command)...))
	}
	id := ask(needsApproval).want(200, "verdict=review").field("approval_id")
	path := "/v1/approvals/" + id
	s.as(agent, "GET "+path, "").want(200, "status=pending", "command="+needsApproval)
	s.as(s.key("agent", "nosy"), "GET "+path, "").want(404)
	s.as(agent, "POST "+path+"/approve", "").want(403)
	s.as(s.key("agent", "asker", "permissions", []string{"approve"}), "POST "+path+"/approve", "").want(403)
	own := s.evaluate("admin", needsApproval).field("approval_id")
	s.run("", "approvals", "approve", own).want(s.t, 3, "the key that asked can't approve")

	waited := make(chan response)
	go func() { waited <- s.as(agent, "GET "+path+"?wait=170", "") }()
	s.as(approver, "POST "+path+"/approve", `{"reason":"go on"}`).want(200, "status=approved", "note=go on")
	(<-waited).want(200, "status=approved")
	s.as(approver, "POST "+path+"/approve", "").want(409)

	// It covers that command, from that key, once.
	ask(needsApproval+" HEAD~9").want(200, "verdict=review")
	ask(needsApproval, "cwd", "/srv/elsewhere").want(200, "verdict=review")
	s.evaluate("asker", needsApproval).want(200, "verdict=review")
	ask(needsApproval).want(200, "verdict=allow", "objections.0.waiver="+id)
	again := ask(needsApproval).want(200, "verdict=review").field("approval_id")
	s.wantSQL("SELECT status FROM approvals WHERE approval_id = '"+id+"' ORDER BY log_seq", "pending\napproved\nused")

	s.run("", "approvals", "wait", "--timeout", "0s", again).want(s.t, 2, "pending")
	s.run("", "approvals", "reject", again, "--reason", "no").want(s.t, 0)
	s.run("", "approvals", "wait", again).want(s.t, 1, "rejected")
	ask(needsApproval).want(200, "verdict=review")

	listed := map[string]bool{}
	for cursor := ""; cursor != "null"; {
		page := s.as(approver, "GET /v1/approvals?limit=700&cursor="+cursor, "").want(200)
		for _, id := range strings.Split(page.text, `{"id":"`)[1:] {
			if listed[id[:30]] {
				s.t.Fatalf("%s was listed twice", id[:30])
			}
			listed[id[:30]] = true
		}
		cursor = page.field("nextCursor")
	}
	s.wantSQL("SELECT count() FROM (SELECT 1 FROM approvals GROUP BY approval_id HAVING count() = 1)", fmt.Sprint(len(listed)))
}

func freezes(s *server) {
	monitored := s.key("agent", "rogue", "monitor", true)
	s.as(monitored, "POST /v1/evaluate", `{"command":"ls"}`, "Idempotency-Key", "early").want(200, "verdict=allow")
	pending := s.as(s.key("agent", "rogue"), "POST /v1/tasks", object("command", needsApproval)).want(201, "status=review")
	s.run("", "freeze").want(s.t, 3, "name an agent")
	s.run("", "freeze", "rogue", "--reason", "incident 7").want(s.t, 0)
	s.as(monitored, "POST /v1/evaluate", `{"command":"ls"}`).want(200, "verdict=block", "reason~incident 7")
	s.as(monitored, "POST /v1/evaluate", `{"command":"ls"}`, "Idempotency-Key", "early").want(403)
	s.run(object("agent", "rogue", "command", "ls"), "produce", "--wait", "actions").want(s.t, 0, "[frozen]")
	s.call("POST /v1/approvals/"+pending.field("approval_id")+"/approve", "").want(409, "error~frozen")
	s.evaluate("innocent", "ls").want(200, "verdict=allow")
	s.run("", "freeze", "--all").want(s.t, 0)
	s.run("", "unfreeze", "rogue").want(s.t, 0, "still in force: 1")
	s.evaluate("innocent", "ls").want(200, "verdict=block")
	s.run("", "unfreeze", "--all").want(s.t, 0)
	s.as(monitored, "POST /v1/evaluate", `{"command":"ls"}`).want(200, "verdict=allow")
}

func tasks(s *server) {
	pipeline, agent := "/v1/pipelines/"+s.pipeline(`{}`), s.key("agent", "worker")
	submit := func(command string, fields ...any) (string, response) {
		r := s.as(agent, "POST "+pipeline+"/tasks", object(append(fields, "command", command)...)).want(201)
		return "/v1/tasks/" + r.field("taskId"), r
	}
	states := func(task, want string) {
		s.t.Helper()
		s.wantSQL("SELECT arrayStringConcat(groupArray(state), ' ') FROM (SELECT state FROM tasks WHERE task_id = '"+filepath.Base(task)+"' ORDER BY step)", "PENDING VALIDATING "+want)
	}
	done, r := submit("make test", "event_id", "once")
	r.want(201, "status=running", "state=EXECUTING", "firewallResult.gate1.allowed=true", "firewallResult.gate2=null")
	if again, _ := submit("make test", "event_id", "once"); again != done {
		s.t.Errorf("a retry made %s after %s", again, done)
	}
	other := s.key("agent", "other")
	s.as(other, "GET "+done, "").want(404)
	s.as(other, "POST "+done+"/abort", "").want(404)
	s.as(agent, "POST "+done+"/report", `{"status":"done"}`).want(400)
	for range 2 {
		s.as(agent, "POST "+done+"/report", `{"status":"completed","exitCode":0,"output":"ok"}`, "Idempotency-Key", "r").want(200, "status=completed", "exitCode=0")
	}
	s.as(agent, "POST "+done+"/report", `{"status":"failed"}`).want(409, "error~COMPLETED")
	states(done, "APPROVED EXECUTING COMPLETED")

	blocked, r := submit("rm -rf /")
	r.want(201, "status=blocked", "state=FAILED", "firewallResult.gate1.allowed=false")
	s.as(agent, "POST "+blocked+"/report", `{"status":"completed"}`).want(409)

	reviewed, r := submit(needsApproval)
	s.as(agent, "POST "+reviewed+"/report", `{"status":"completed"}`).want(409, "error~VALIDATING")
	s.call("POST /v1/approvals/"+r.want(201, "status=review").field("approval_id")+"/approve", "").want(200, "status=approved")
	s.as(agent, "GET "+reviewed, "").want(200, "status=running", "firewallResult.gate1.allowed=true")
	s.run("", "tasks", "abort", filepath.Base(reviewed), "--reason", "enough").want(s.t, 0, "aborted")
	states(reviewed, "APPROVED EXECUTING ABORTED")

	late, _ := submit("sleep 100", "timeoutSeconds", 1)
	s.as(agent, "GET "+late+"?wait=170", "").want(200, "state=ABORTED", "output~deadline")

	page := s.call("GET "+pipeline+"/tasks?limit=3", "").want(200, "tasks.#=3", "tasks.0.taskId="+filepath.Base(late), "tasks.2.status=blocked")
	s.call("GET "+pipeline+"/tasks?cursor="+page.field("nextCursor"), "").want(200, "tasks.#=1", "tasks.0.output=ok", "tasks.0.exitCode=0", "nextCursor=null")
	s.call("GET "+pipeline+"/tasks?status=aborted&agent=worker", "").want(200, "tasks.#=2")
	s.call("GET /v1/tasks?agent=%27%5C", "").want(200, "tasks=[]")
	s.run("", "tasks", "list", "--status", "blocked").want(s.t, 0, "rm -rf /")

	// Tasks share Gate 3's window with evaluations, and work through the Kafka door.
	for _, command := range reconnaissance {
		s.evaluate("tasked", command)
	}
	s.run(object("agent", "tasked", "command", escalation, "task", true), "produce", "--wait", "actions").want(s.t, 0, "[recon-escalation]")
	id := response{text: s.run(object("agent", "kafka-worker", "command", "make", "task", true), "produce", "--json", "actions").want(s.t, 0).stdout}.field("task_id")
	s.run(object("report", map[string]any{"task_id": id, "status": "failed", "exit_code": 2}), "produce", "--wait", "actions").want(s.t, 0)
	s.call("GET /v1/tasks/"+id, "").want(200, "status=failed", "exitCode=2")
	s.run(object("report", map[string]any{"task_id": id, "status": "completed"}), "produce", "--wait", "actions").want(s.t, 3, "it is FAILED")
}

func sluiceRun(s *server) {
	folder, key := s.t.TempDir(), s.key("agent", "runner")
	// A rule of the test's own asks for approval, so that nothing harmful is ever run.
	s.run("", "packs", "create", "--file", "testdata/canary.yaml").want(s.t, 0)
	run := func(arguments ...string) *exec.Cmd {
		command := s.Command(testenv.Context(s.t), append([]string{"run", "--"}, arguments...)...)
		command.Env, command.Dir = append(command.Env, "A2A_API_KEY="+key), folder
		return command
	}
	exists := func(name string) bool { _, err := os.Stat(filepath.Join(folder, name)); return err == nil }
	execute(s.t, run("echo", "it's $HOME; fine"), "").want(s.t, 0, "it's $HOME; fine\n")
	execute(s.t, run("cat; exit 7"), "piped").want(s.t, 7, "piped")
	if execute(s.t, run("touch", "canary-block"), "").want(s.t, 126, "canary-block"); exists("canary-block") {
		s.t.Error("a blocked command ran")
	}

	inBackground := func(status string, arguments ...string) (task response, ended chan outcome) {
		ended = make(chan outcome, 1)
		go func() { ended <- execute(s.t, run(arguments...), "") }()
		testenv.Eventually(s.t, "the task", func() bool {
			task = s.call("GET /v1/tasks?agent=runner&status="+status, "")
			return task.field("tasks.#") == "1"
		})
		return task, ended
	}
	for _, decision := range []string{"reject", "approve"} {
		task, ended := inBackground("review", "touch", "canary-review")
		if exists("canary-review") {
			s.t.Fatal("a command ran before it was approved")
		}
		s.run("", "approvals", decision, task.field("tasks.0.approval_id")).want(s.t, 0)
		if (<-ended).want(s.t, map[string]int{"reject": 126, "approve": 0}[decision], "needs approval"); exists("canary-review") != (decision == "approve") {
			s.t.Errorf("after %s, the command did the opposite", decision)
		}
	}
	task, ended := inBackground("running", "sleep", "600")
	s.call("POST /v1/tasks/"+task.field("tasks.0.taskId")+"/abort", "").want(200)
	(<-ended).want(s.t, 125, "was stopped")
	s.run("", "run", "--bogus", "--", "echo").want(s.t, 125, "--bogus")
	s.wantSQL("SELECT state, exit_code FROM tasks WHERE agent = 'runner' AND step > 3 ORDER BY log_seq",
		"COMPLETED\t0\nFAILED\t7\nFAILED\t\\N\nFAILED\t\\N\nCOMPLETED\t0\nABORTED\t\\N")
}

func TestPendingWorkSurvivesKill9(t *testing.T) {
	t.Parallel()
	data, judge := t.TempDir(), testenv.NewJudge(t)
	s := serve(t, data, "--judge-url", judge.URL, "--judge-model", "m", "--judge-timeout", "2m")
	agent, guarded := s.key("agent", "survivor"), s.pipeline(`{"gate2Enabled":true,"groundRules":"Never deploy.","denylistPatterns":["forbidden"]}`)
	channel := s.call("POST /v1/channels", `{"name":"c"}`).want(201)
	message := envelope(channel.field("secret"), `{"from":"a","content":"before"}`)
	messages := "/v1/channels/" + channel.field("id") + "/messages"
	s.call("POST "+messages, message).want(201)
	s.as(agent, "POST /v1/evaluate", object("command", "deploy", "pipeline", guarded)).want(200, "verdict=block")
	running := s.as(agent, "POST /v1/tasks", `{"command":"make"}`).want(201).field("taskId")
	review := s.as(agent, "POST /v1/evaluate", object("command", needsApproval)).want(200).field("approval_id")
	s.run(object("command", "echo HANG", "pipeline", guarded, "task", true, "agent", "heard"), "produce", "actions").want(t, 0)
	testenv.Eventually(t, "the judge's call", func() bool { return len(judge.Calls("HANG")) == 1 })
	policy := s.run("", "policy", "export").want(t, 0, "forbidden").stdout
	s.Kill()

	judge.Release()
	s = serve(t, data, "--judge-url", judge.URL, "--judge-model", "m")
	testenv.Eventually(t, "the question to be put again", func() bool { return s.call("GET /v1/tasks?agent=heard", "").field("tasks.0.status") == "running" })
	s.Kill()

	s = serve(t, data) // with no judge
	if after := s.run("", "policy", "export").stdout; after != policy {
		t.Errorf("the policy was\n%s\nand is\n%s", policy, after)
	}
	s.call("POST "+messages, message).want(409)
	s.call("GET "+messages, "").want(200, "messages.0.content=before")
	s.as(agent, "POST /v1/tasks/"+running+"/report", `{"status":"completed"}`).want(200)
	s.call("GET /v1/approvals", "").want(200, "approvals.#=1", "approvals.0.id="+review)
	s.call("POST /v1/approvals/"+review+"/approve", "").want(200)
	s.as(agent, "POST /v1/evaluate", object("command", needsApproval)).want(200, "verdict=allow")

	// A deadline that passes while the server is down is met when it is back.
	s.call("PATCH /v1/tenants/default", `{"approvalSeconds":1}`).want(200)
	review = s.as(agent, "POST /v1/evaluate", object("command", needsApproval)).want(200).field("approval_id")
	s.Kill()
	s = serve(t, data)
	s.call("GET /v1/approvals/"+review+"?wait=170", "").want(200, "status=expired")
	calls := len(judge.Calls(""))
	if s.run("", "replay", "verify").want(t, 0); len(judge.Calls("")) != calls {
		t.Error("replay called the judge")
	}
}
