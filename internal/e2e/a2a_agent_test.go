package e2e

import (
	"context"
	"iter"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// sdkAgent returns an agent that is built on the official SDK, and whose card says that it is at a URL. It streams
// "The SSN is 219-09-9999." in chunks, or if it is told to wait, works until it is cancelled.
func sdkAgent(url string) http.Handler {
	handler, mux := a2asrv.NewHandler(executor{}), http.NewServeMux()
	mux.Handle("/rpc", a2asrv.NewJSONRPCHandler(handler))
	mux.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(handler)))
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "records", Description: "Looks up records.", Version: "1", Capabilities: a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes: []string{"text/plain"}, DefaultOutputModes: []string{"text/plain"}, Skills: []a2a.AgentSkill{},
		SupportedInterfaces: []*a2a.AgentInterface{
			a2a.NewAgentInterface(url+"/rpc", a2a.TransportProtocolJSONRPC), a2a.NewAgentInterface(url+"/rest", a2a.TransportProtocolHTTPJSON),
		},
	}))
	return mux
}

type executor struct{}

func (executor) Execute(ctx context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if !yield(a2a.NewSubmittedTask(c, c.Message), nil) || !yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateWorking, nil), nil) {
			return
		}
		if strings.Contains(c.Message.Parts[0].Text(), "wait") {
			<-ctx.Done()
			return
		}
		first := a2a.NewArtifactEvent(c, a2a.NewTextPart("The SSN is 219-0"))
		_ = yield(first, nil) && yield(a2a.NewArtifactUpdateEvent(c, first.Artifact.ID, a2a.NewTextPart("9-9999.")), nil) &&
			yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCompleted, nil), nil)
	}
}

func (executor) Cancel(_ context.Context, c *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(c, a2a.TaskStateCanceled, nil), nil)
	}
}
