package search

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sourcegraph/conc/pool"

	"example.com/sluice/processors/firewall/rules"
	"example.com/sluice/sinks/clickhouse"
)

// modelWait is how long a search waits for the model to load before it goes on by words alone.
const modelWait = 5 * time.Second

// A Hit is a text that was found.
type Hit struct {
	*clickhouse.Text
	// Match is meaning, where the score is a cosine, or words.
	Match string
}

// Results are the best first.
type Results struct {
	Hits []Hit
	// Unavailable says why there was no search by meaning, if there was none.
	Unavailable string
}

// Search returns up to K texts. Those that hold the query's words are found even if they have not been embedded.
func (s *Service) Search(ctx context.Context, q clickhouse.Search, query string) (*Results, error) {
	s.catchUp(ctx)
	results, words := &Results{}, clickhouse.Words(query)
	var nearest, containing, ruled []*clickhouse.Text
	searches := pool.New().WithContext(ctx).WithCancelOnError().WithFirstError()
	searches.Go(func(ctx context.Context) (err error) {
		vector, missing := s.vector(ctx, query)
		if missing == nil {
			nearest, err = s.DB.Nearest(ctx, q, vector)
		} else {
			results.Unavailable = missing.Error()
		}
		return err
	})
	if len(words) > 0 {
		searches.Go(func(ctx context.Context) (err error) {
			containing, err = s.DB.Containing(ctx, q, words)
			if described := s.describedBy(q.Tenant, words); err == nil && len(described) > 0 {
				ruled, err = s.DB.RuledBy(ctx, q, described)
			}
			return err
		})
	}
	if err := searches.Wait(); err != nil {
		return nil, err
	}
	// A command scores by how much of it the words are, and one that is known only by its rule scores the least.
	for _, text := range containing {
		text.Score = 0.5 + 0.5*min(1, float64(len(words))/float64(len(clickhouse.Words(text.Command))))
	}
	for _, text := range ruled {
		text.Score = 0.5
	}
	results.Hits = merge(q.K, nearest, slices.Concat(containing, ruled))
	return results, nil
}

// catchUp gives an idle indexer a moment for what has come since it last looked. A busy one is not waited for.
func (s *Service) catchUp(ctx context.Context) {
	caughtUp := make(chan struct{})
	select {
	case s.wanted <- caughtUp:
	default:
		return
	}
	select {
	case <-caughtUp:
	case <-time.After(2 * time.Second):
	case <-ctx.Done():
	}
}

func (s *Service) vector(ctx context.Context, query string) ([]float32, error) {
	if s.EmbedCPU == 0 {
		return nil, errors.New("embedding is switched off by --embed-cpu 0")
	}
	ctx, cancel := context.WithTimeout(ctx, modelWait)
	defer cancel()
	model, err := s.model.await(ctx)
	if err != nil {
		return nil, err
	}
	vectors, err := model.Embed([]string{query})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (s *Service) rules(tenant string) []rules.Info {
	gates, err := s.Policy().Firewall(tenant)
	if err != nil {
		return nil // the tenant's evaluations say why
	}
	return gates.Rules()
}

func description(rule rules.Info) string {
	return strings.ReplaceAll(rule.Pack+": "+rule.ID, "-", " ") + ". " + rule.Reason
}

// describedBy returns the rules whose description has all the words.
func (s *Service) describedBy(tenant string, words []string) (ids []string) {
	for _, rule := range s.rules(tenant) {
		has := clickhouse.Words(description(rule))
		if !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(has, word) }) {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// merge takes from the two lists in turn, since their scores do not measure the same thing.
func merge(k int, byMeaning, byWords []*clickhouse.Text) (hits []Hit) {
	slices.SortStableFunc(byWords, func(a, b *clickhouse.Text) int { return cmp.Compare(b.Score, a.Score) })
	taken := map[uint64]bool{}
	take := func(list []*clickhouse.Text, i int, match string) {
		if i < len(list) && len(hits) < k && !taken[list[i].Hash] {
			taken[list[i].Hash], hits = true, append(hits, Hit{list[i], match})
		}
	}
	for i := range max(len(byMeaning), len(byWords)) {
		take(byWords, i, "words")
		take(byMeaning, i, "meaning")
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits
}
