package blocklace_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/processors/blocklace"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(nil)
	return key
}

// The demo of blocklace-a2a. A block's hash does not depend on its author's key.
func Example() {
	lace, keys := blocklace.New(), map[string]ed25519.PrivateKey{}
	for _, author := range []string{"org-a", "org-b", "org-c"} {
		keys[author] = newKey()
		lace.Register(author, keys[author].Public().(ed25519.PublicKey))
	}
	show := func(r *blocklace.Receipt) *blocklace.Receipt {
		fmt.Printf("[%s] author=%s parents=%.8s content=%s\n", r.Hash.Short(), r.Author, r.Parents, r.Content)
		return r
	}
	hello := show(must(lace.Append("org-a", keys["org-a"], "Hello from A")))
	answer := show(must(lace.Append("org-b", keys["org-b"], "Hello from B", hello.Hash)))

	// Append would name the author's last block too, so it can't fork. These are signed elsewhere, and received.
	receive := func(author, content string, parent blocklace.Hash) *blocklace.Receipt {
		return show(must(lace.Receive(must(blocklace.Sign(keys[author], author, []byte(content), parent)).JSON())))
	}
	reply := receive("org-a", `"Reply from A"`, answer.Hash)
	receive("org-c", `"Approved: $100"`, reply.Hash)
	for _, fork := range receive("org-c", `"Approved: $999"`, reply.Hash).Forks {
		fmt.Println("Equivocation detected:", fork.Author())
		for _, envelope := range lace.Proof(fork) {
			fmt.Printf("  %.8s %s\n", envelope.BlockHash, envelope.Content)
		}
	}
	// Output:
	// [84c7b686] author=org-a parents=[] content="Hello from A"
	// [44ed8588] author=org-b parents=[84c7b686] content="Hello from B"
	// [67a3e7bf] author=org-a parents=[44ed8588] content="Reply from A"
	// [63eb9c6b] author=org-c parents=[67a3e7bf] content="Approved: $100"
	// [35331451] author=org-c parents=[67a3e7bf] content="Approved: $999"
	// Equivocation detected: org-c
	//   63eb9c6b "Approved: $100"
	//   35331451 "Approved: $999"
}

func ExampleMiddleware() {
	buyerKey, sellerKey := newKey(), newKey()
	buyerLace, sellerLace := blocklace.New(), blocklace.New()
	buyerLace.Register("seller", sellerKey.Public().(ed25519.PublicKey))
	sellerLace.Register("buyer", buyerKey.Public().(ed25519.PublicKey))
	buyer, seller := blocklace.NewMiddleware(buyerLace, "buyer", buyerKey), blocklace.NewMiddleware(sellerLace, "seller", sellerKey)

	serve := seller.Handle(func(_ context.Context, author string, order jsontext.Value) (any, error) {
		return map[string]any{"for": author, "accepted": order}, nil
	})
	request := must(buyer.WrapOutgoing(jsontext.Value(`{"tons": 1.0}`)))
	reply := must(buyer.VerifyIncoming(must(serve(context.Background(), request))))
	fmt.Println(reply.Author, reply.Content, len(buyerLace.Trail(reply.Hash)))
	// Output: seller {"accepted":{"tons":1.0},"for":"buyer"} 2
}
