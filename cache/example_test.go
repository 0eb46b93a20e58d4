package cache_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

// A server that cannot wait for a slow token gives up on it, and finds it ready when the caller comes back.
func Example() {
	ctx := context.Background()
	secret := make([]byte, 32)
	rand.Read(secret) // replicas that share Options.Redis need the same one
	tokens, err := cache.New(cache.Options{Keys: [][]byte{secret}})
	if err != nil {
		log.Fatal(err)
	}
	defer tokens.Close(ctx)

	providerAnswers := make(chan struct{})
	mint := func(context.Context, bool) cache.Entry {
		<-providerAnswers
		fmt.Println("the provider answers")
		return cache.Entry{Kind: cache.Token, Value: []byte("token-for-orders"), Expires: time.Now().Add(time.Hour)}
	}
	key := cache.NewScope("orders").Key("the caller's token")

	budget, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	defer cancel()
	if _, done, _ := tokens.Load(budget, key, mint).Wait(budget); !done {
		fmt.Println("first request: still pending")
	}

	// The load has run on. The second request joins it, so the provider is asked only once.
	close(providerAnswers)
	entry, _, err := tokens.Load(ctx, key, mint).Wait(ctx)
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("second request: %s\n", entry.Value)

	if entry, ok := tokens.Lookup(key); ok {
		fmt.Printf("third request, from memory: %s\n", entry.Value)
	}
	// Output:
	// first request: still pending
	// the provider answers
	// second request: token-for-orders
	// third request, from memory: token-for-orders
}
