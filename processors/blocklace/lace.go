package blocklace

import (
	"crypto/ed25519"
	"sync"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
)

// A Lace is one party's blocks and the keys that it trusts, in memory. It is safe for concurrent use.
// The envelopes that it returns must not be changed.
type Lace struct {
	mu        sync.Mutex
	graph     *Graph
	keys      map[string]ed25519.PublicKey
	envelopes map[Hash]*Envelope
}

// New returns an empty lace with DefaultLimits.
func New() *Lace {
	return &Lace{graph: NewGraph(DefaultLimits), keys: map[string]ed25519.PublicKey{}, envelopes: map[Hash]*Envelope{}}
}

// Register sets the key that an author's blocks must have from now on. Its blocks, and any proof against it, stay.
func (l *Lace) Register(author string, key ed25519.PublicKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keys[author] = key
}

// A Receipt is a block that the lace holds, and what came of adding it.
type Receipt struct {
	*Envelope
	Hash Hash
	Outcome
	// Equivocator is set if there is proof against the block's author, new or old.
	Equivocator bool
}

// Append signs and adds an author's next block. Content is anything that marshals as JSON; a jsontext.Value or
// json.RawMessage keeps its numbers as they are spelt. The author's last block is always one of the parents.
func (l *Lace) Append(author string, key ed25519.PrivateKey, content any, parents ...Hash) (*Receipt, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, events.Reject(events.CodeInvalid, "content: %v", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(key) != ed25519.PrivateKeySize || !l.keys[author].Equal(key.Public()) {
		return nil, events.Reject(CodeUnknownAuthor, "the key is not the one registered for %q", author)
	}
	if parents, err = l.graph.NextParents(author, parents); err != nil {
		return nil, err
	}
	e, err := Sign(key, author, text, parents...)
	if err != nil {
		return nil, err
	}
	if size := len(e.JSON()); size > events.MaxJSONBytes { // no Lace would receive it, and all of the author's later blocks would wait
		return nil, events.Reject(events.CodeTooLarge, "the envelope is %d bytes; the limit is %d", size, events.MaxJSONBytes)
	}
	return l.add(e, Block{Hash: e.Sum(), Author: author, Parents: parents})
}

// Receive verifies an envelope's JSON and adds its block. Neither a missing parent nor a fork is an error.
func (l *Lace) Receive(envelope []byte) (*Receipt, error) {
	e, err := ParseEnvelope(envelope)
	if err != nil {
		return nil, err
	}
	var keys []ed25519.PublicKey
	l.mu.Lock()
	if key, known := l.keys[e.Author]; known {
		keys = append(keys, key)
	}
	l.mu.Unlock()
	b, err := e.Verify(keys...)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.add(e, b)
}

func (l *Lace) add(e *Envelope, b Block) (*Receipt, error) {
	outcome, err := l.graph.Add(b)
	if err != nil {
		return nil, err
	}
	l.envelopes[b.Hash] = e
	return &Receipt{e, b.Hash, outcome, l.graph.Equivocated(b.Author)}, nil
}

func (l *Lace) read(find func() []Block) (envelopes []*Envelope) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range find() {
		envelopes = append(envelopes, l.envelopes[b.Hash])
	}
	return envelopes
}

// Tips is Graph.Tips.
func (l *Lace) Tips() []*Envelope { return l.read(l.graph.Tips) }

// Waiting is Graph.Waiting.
func (l *Lace) Waiting() []*Envelope { return l.read(l.graph.Waiting) }

// Trail is Graph.Trail.
func (l *Lace) Trail(hash Hash) []*Envelope {
	return l.read(func() []Block { return l.graph.Trail(hash) })
}

// Proof is Graph.Proof. As JSON Lines, it is what sluice verify lace checks.
func (l *Lace) Proof(fork Fork) []*Envelope {
	return l.read(func() []Block { return l.graph.Proof(fork) })
}

// IsAncestor is Graph.IsAncestor.
func (l *Lace) IsAncestor(ancestor, of Hash) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.graph.IsAncestor(ancestor, of)
}

// Forks is Graph.Forks.
func (l *Lace) Forks() []Fork {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.graph.Forks()
}
