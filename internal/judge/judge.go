// Package judge puts Gate 2's questions to a model, through a Watermill router. Its answers go
// back into the log as inputs, so a slow or dead model holds up no partition.
package judge

import (
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"example.com/sluice/events"
	"example.com/sluice/internal/outbound"
	"example.com/sluice/processors/control"
	"example.com/sluice/processors/judging"
)

// Config holds the flags of sluice serve that set the judge of every tenant that has none of its own.
type Config struct {
	JudgeURL         string        `name:"judge-url" placeholder:"URL" help:"Base URL of an OpenAI-compatible endpoint for Gate 2, such as http://127.0.0.1:11434/v1."`
	JudgeModel       string        `placeholder:"NAME" help:"Its model."`
	JudgeAPIKey      string        `name:"judge-api-key" placeholder:"KEY" help:"Its API key. Prefer the variable, since others can read a command line."`
	JudgeTimeout     time.Duration `default:"15s" help:"How long it may take, up to two minutes."`
	JudgeConcurrency int           `default:"8" help:"Calls at a time to each judge, from this node."`
}

// Validate is called by the flag parser.
func (c *Config) Validate() error {
	switch {
	case c.JudgeURL != "" && c.JudgeModel == "":
		return errors.New("--judge-url needs --judge-model")
	case c.JudgeTimeout <= 0 || c.JudgeTimeout > control.MaxJudgeTime || c.JudgeConcurrency < 1:
		return errors.New("--judge-timeout must be up to 2m, and --judge-concurrency at least 1")
	}
	return nil
}

// A Service needs Run.
type Service struct {
	Config
	Policy func() control.Policy
	Vault  cipher.AEAD
	Mask   func(string) string
	Logger *slog.Logger

	guarded, trusted *http.Client
	queue            queue
	slots            sync.Map // by judge: a channel with a place for each call in progress
}

// New completes a Service. Judges that were set through the API are dialled under the guard.
func New(s *Service, guard outbound.Guard) *Service {
	s.guarded, s.trusted, s.queue = guard.Client(), outbound.Trusted(), make(queue)
	return s
}

// A request travels in its message's context.
type request struct {
	*events.Hearing
	model     *model
	judgement *events.Judgement
	reply     func(*events.Judgement)
}

type requestKey struct{}

func requestOf(m *message.Message) *request { return m.Context().Value(requestKey{}).(*request) }

// Hear returns at once, and later calls reply once, unless ctx ends first.
func (s *Service) Hear(ctx context.Context, hearing *events.Hearing, reply func(*events.Judgement)) {
	m := message.NewMessage(hearing.ID, nil)
	m.SetContext(context.WithValue(ctx, requestKey{}, &request{Hearing: hearing, reply: reply}))
	select {
	case s.queue <- m:
	case <-ctx.Done():
	}
}

// Run judges until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	logger := watermill.NewSlogLoggerWithLevelMapping(s.Logger, map[slog.Level]slog.Level{slog.LevelInfo: slog.LevelDebug})
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: time.Second}, logger)
	if err != nil {
		return err
	}
	retry := middleware.Retry{
		MaxRetries: 2, InitialInterval: 200 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 3, RandomizationFactor: 0.3,
		ShouldRetry: func(p middleware.RetryParams) bool { return errors.Is(p.Err, errTransient) },
	}
	router.AddMiddleware(s.alwaysReply, middleware.Recoverer, s.takeTurn, retry.Middleware)
	router.AddConsumerHandler("judge", "hearings", s.queue, s.judge)
	return router.Run(ctx)
}

// alwaysReply turns every failure into a judgement of review that names it.
func (s *Service) alwaysReply(next message.HandlerFunc) message.HandlerFunc {
	return func(m *message.Message) ([]*message.Message, error) {
		r, owning := requestOf(m), m.Context()
		_, err := next(m)
		switch {
		case owning.Err() != nil: // the partition's next owner asks again
			return nil, owning.Err()
		case errors.Is(err, context.DeadlineExceeded):
			r.judgement = events.JudgeLate()
		case err != nil:
			r.judgement = events.JudgeFailed("The judge gave no verdict: %s.", events.Clip(err.Error(), 512))
		}
		if r.model != nil {
			r.judgement.Judge = r.model.name
		}
		r.judgement.Reason = s.Mask(r.judgement.Reason)
		r.reply(r.judgement)
		return nil, nil
	}
}

// takeTurn picks the judge, and bounds the calls to it. The wait for a turn counts against its time-out.
func (s *Service) takeTurn(next message.HandlerFunc) message.HandlerFunc {
	return func(m *message.Message) (_ []*message.Message, err error) {
		r := requestOf(m)
		if r.model, err = s.modelFor(r.Hearing); err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(m.Context(), min(r.model.timeout, time.Until(r.Deadline)))
		defer cancel()
		m.SetContext(ctx)
		slots, _ := s.slots.LoadOrStore(r.model.owner, make(chan struct{}, s.JudgeConcurrency))
		select {
		case slots.(chan struct{}) <- struct{}{}:
			defer func() { <-slots.(chan struct{}) }()
			return next(m)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *Service) modelFor(hearing *events.Hearing) (*model, error) {
	entry := s.Policy().Judge(hearing.Tenant, &hearing.Question)
	switch {
	case entry == nil && hearing.Judge != "":
		return nil, fmt.Errorf("there is no judge %q", hearing.Judge)
	case entry == nil && s.JudgeURL == "":
		return nil, errors.New("no judge is configured; add one with sluice judges create --id default, or serve --judge-url")
	case entry == nil:
		return &model{client: s.trusted, url: s.JudgeURL, name: s.JudgeModel, apiKey: s.JudgeAPIKey, timeout: s.JudgeTimeout}, nil
	}
	apiKey, err := s.Vault.Open(nil, nil, entry.Secret, control.SecretLabel(entry.Tenant, entry.ID))
	if err != nil {
		return nil, errors.New("its API key does not open under this master key")
	}
	return &model{
		owner: entry.Tenant + "/" + entry.ID, client: s.guarded,
		url: entry.Judge.URL, name: entry.Judge.Model, apiKey: string(apiKey), timeout: control.JudgeTime(entry.Judge),
	}, nil
}

// judge asks about the caller's ground rules apart from the operator's, so that they can only add objections.
func (s *Service) judge(m *message.Message) error {
	r := requestOf(m)
	if len(r.Evidence) > judging.MaxEvidenceBytes {
		return fmt.Errorf("the text is over the %d bytes that a judge is shown", judging.MaxEvidenceBytes)
	}
	var gravest *events.Judgement
	for i, rules := range []string{r.CallerRules, r.Rules} {
		if rules == "" {
			continue
		}
		judgement, err := r.model.ask(m.Context(), rules, r.Evidence)
		if err != nil {
			return err
		}
		judgement.OnPipelineRules = i == 1 && (gravest == nil || gravest.Verdict == events.Allow)
		if gravest == nil || events.Gravity(judgement.Verdict) > events.Gravity(gravest.Verdict) {
			gravest = judgement
		}
		if gravest.Verdict == events.Block {
			break
		}
	}
	r.judgement = gravest
	return nil
}

// A queue is the router's subscriber. The questions that wait are folded state, so it need not be durable.
type queue chan *message.Message

func (q queue) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	out := make(chan *message.Message)
	go func() {
		defer close(out)
		for {
			select {
			case m := <-q:
				out <- m
			case <-ctx.Done():
				return
			}
		}
	}()
	return out, nil
}

func (q queue) Close() error { return nil }
