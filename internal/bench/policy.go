package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/events/client"
	"example.com/sluice/internal/launch"
)

func (b *bench) evaluator(api *client.Client, pipeline *string) caller {
	return func(ctx context.Context, n int) error {
		action := b.corpus.action(n)
		action.Pipeline = pipeline
		_, err := api.Evaluate(ctx, action)
		return err
	}
}

// largePolicy compares a server that has no policy with one that has a great deal.
func (b *bench) largePolicy(ctx context.Context) error {
	return b.withServer(ctx, func(empty *launch.Server) error {
		return b.withServer(ctx, func(full *launch.Server) error {
			api := keepAlive(full)
			if err := fillPolicy(ctx, api); err != nil {
				return err
			}
			samples, err := b.compare(ctx, 64, b.evaluator(keepAlive(empty), nil), b.evaluator(api, new("p0")))
			if err != nil {
				return err
			}
			report("POST /v1/evaluate with no policy, 64 calling", "%v", &samples[0])
			report("with 10,000 pipelines and keys, and 100 patterns", "%v", &samples[1])
			b.versus("POST /v1/evaluate under a large policy", "%.0f/s", samples[1].rate(), "no policy", samples[0].rate(), least(0.5))
			return nil
		})
	})
}

func fillPolicy(ctx context.Context, api *client.Client) error {
	var patterns []string
	for i := range 25 {
		for _, form := range []string{`deploy\s+(?!--dry)prod%d`, `curl.*internal%d\.example`, `^drop\s+table\s+t%d\b`, `(aws|gcloud)\s+\S+\s+purge-%d`} {
			patterns = append(patterns, fmt.Sprintf(form, i))
		}
	}
	group := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError().WithMaxGoroutines(64)
	for i := range 10_000 {
		pipeline := map[string]any{"name": fmt.Sprint("p", i), "firewallConfig": map[string]any{"denylistPatterns": patterns[i%100:][:1]}}
		if i == 0 {
			pipeline["firewallConfig"] = map[string]any{"denylistPatterns": patterns}
		}
		for path, body := range map[string]any{"/v1/pipelines": pipeline, "/v1/keys": struct{}{}} {
			group.Go(func(ctx context.Context) error { return api.Call(ctx, http.MethodPost, path, body, &struct{}{}) })
		}
	}
	return group.Wait()
}

// hangingJudge times one caller while 64 others, on every partition, wait for a judge that never answers.
func (b *bench) hangingJudge(ctx context.Context) error {
	judge := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer judge.Close()
	return b.withServer(ctx, func(calm *launch.Server) error {
		return b.withServer(ctx, func(stuck *launch.Server) error {
			waiting, stop := context.WithCancel(ctx)
			callers := pool.New()
			defer callers.Wait()
			defer stop()
			for n := range 64 {
				callers.Go(func() {
					action := b.corpus.action(16 * n)
					action.Command, action.GroundRules = "ls", new("Never deploy.")
					for err := error(nil); err == nil; {
						_, err = stuck.Client().Evaluate(waiting, action)
					}
				})
			}
			samples, err := b.compare(ctx, 1, b.evaluator(keepAlive(calm), nil), b.evaluator(keepAlive(stuck), nil))
			if err != nil {
				return err
			}
			report("POST /v1/evaluate with no judge, 1 calling", "%v", &samples[0])
			report("while 64 others wait for a judge that hangs", "%v", &samples[1])
			b.versus("POST /v1/evaluate beside a judge that hangs", "%.0f/s", samples[1].rate(), "no judge", samples[0].rate(), least(0.8))
			return nil
		}, "--judge-url", judge.URL, "--judge-model", "hangs")
	})
}
