package mcpconfig_test

import (
	"fmt"
	"log"

	"github.com/belay-go/belay/mcpconfig"
	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/provider"
)

func ExampleLoad() {
	cfg, err := mcpconfig.Load("testdata/servers.json")
	if err != nil {
		log.Fatal(err)
	}
	hub, err := mcphub.New(mcphub.Config{Servers: cfg.Servers()})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
	id, settings, err := cfg.ResolveModel("")
	if err != nil {
		log.Fatal(err)
	}
	model, err := provider.New(id, settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cfg.Entries, id, model.Info().Window)
	// Output: [notes (npx)] compatible:qwen3:8b 40960
}
