package a2a

import "strings"

// The operations, under their names in A2A 1.0.
const (
	Send         = "SendMessage"
	SendStream   = "SendStreamingMessage"
	GetTask      = "GetTask"
	ListTasks    = "ListTasks"
	CancelTask   = "CancelTask"
	Subscribe    = "SubscribeToTask"
	CreatePush   = "CreateTaskPushNotificationConfig"
	GetPush      = "GetTaskPushNotificationConfig"
	ListPushes   = "ListTaskPushNotificationConfigs"
	DeletePush   = "DeleteTaskPushNotificationConfig"
	ExtendedCard = "GetExtendedAgentCard"
	// Push is a notification that the gateway relays.
	Push = "Push"
)

// operations has each one's method in 0.3, and its REST routes. A * is a task's id, and a + a push configuration's.
var operations = []struct {
	name, old string
	routes    []string
}{
	{Send, "message/send", []string{"POST message:send"}},
	{SendStream, "message/stream", []string{"POST message:stream"}},
	{CancelTask, "tasks/cancel", []string{"POST tasks/*:cancel"}},
	{Subscribe, "tasks/resubscribe", []string{"POST tasks/*:subscribe", "GET tasks/*:subscribe"}},
	{GetTask, "tasks/get", []string{"GET tasks/*"}},
	{ListTasks, "tasks/list", []string{"GET tasks"}},
	{CreatePush, "tasks/pushNotificationConfig/set", []string{"POST tasks/*/pushNotificationConfigs", "POST task/*/pushNotificationConfigs"}},
	{GetPush, "tasks/pushNotificationConfig/get", []string{"GET tasks/*/pushNotificationConfigs/+"}},
	{ListPushes, "tasks/pushNotificationConfig/list", []string{"GET tasks/*/pushNotificationConfigs"}},
	{DeletePush, "tasks/pushNotificationConfig/delete", []string{"DELETE tasks/*/pushNotificationConfigs/+"}},
	{ExtendedCard, "agent/getAuthenticatedExtendedCard", []string{"GET extendedAgentCard", "GET card"}},
}

// operationOf returns the operation of a JSON-RPC method, or "".
func operationOf(method string) (name string, old bool) {
	for _, o := range operations {
		if method == o.name || method == o.old {
			return o.name, method == o.old
		}
	}
	return "", false
}

// A Route is what a request's method and path ask for.
type Route struct {
	// Base is the segments that lead to the interface, with any tenant, and Rest those after it.
	Base, Rest []string
	// Operation is empty for JSON-RPC, where the body names it.
	Operation, Task string
	old             bool
}

// RouteOf reads a path's decoded segments. It returns false if they are no A2A call.
func RouteOf(method string, segments []string) (Route, bool) {
	for _, segment := range segments {
		// An agent could take these for another path than was checked.
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "/\\;%") {
			return Route{}, false
		}
	}
	// The longest route wins, so that a task named "tasks" or "card" is still a task.
	for from := range segments {
		for _, o := range operations {
			for _, route := range o.routes {
				if task, ok := match(route, method, segments[from:]); ok {
					old := from > 0 && segments[from-1] == "v1"
					if old {
						from--
					}
					return Route{segments[:from], segments[from:], o.name, task, old}, true
				}
			}
		}
	}
	return Route{Base: segments}, method == "POST"
}

func match(route, method string, segments []string) (task string, ok bool) {
	wanted, path, _ := strings.Cut(route, " ")
	if method != wanted || strings.Count(path, "/") != len(segments)-1 {
		return "", false
	}
	for i, part := range strings.Split(path, "/") {
		if verb, isTask := strings.CutPrefix(part, "*"); isTask {
			if task, ok = strings.CutSuffix(segments[i], verb); !ok || task == "" {
				return "", false
			}
		} else if part != "+" && part != segments[i] {
			return "", false
		}
	}
	return task, true
}
