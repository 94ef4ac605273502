package oauth_test

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/belay-go/belay/mcphub"
	"github.com/belay-go/belay/oauth"
)

var notes = mcphub.Server{Name: "notes", URL: "https://mcp.example.com/mcp"}

func Example() {
	auth, err := oauth.New(oauth.Config{
		Store: oauth.NewKeychainStore("/home/ada/.local/state/myapp"),
		OpenURL: func(_ context.Context, server, url string) error {
			fmt.Printf("To sign in to %s, open %s\n", server, url)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	hub, err := mcphub.New(mcphub.Config{Servers: []mcphub.Server{notes}, Authorizer: auth})
	if err != nil {
		log.Fatal(err)
	}
	defer hub.Close()
}

// These stand for a service's own store and sessions.
var (
	credentials oauth.Store
	sessionUser func(*http.Request) string
)

func Example_service() {
	authorizer := func(r *http.Request) (*oauth.Authorizer, error) {
		return oauth.New(oauth.Config{
			User:        sessionUser(r), // from your own session, never from the URL
			Store:       credentials,
			RedirectURL: "https://app.example.com/oauth/done",
		})
	}
	http.HandleFunc("POST /oauth/begin", func(w http.ResponseWriter, r *http.Request) {
		var page string
		auth, err := authorizer(r)
		if err == nil {
			page, err = auth.Begin(r.Context(), &notes)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		http.Redirect(w, r, page, http.StatusSeeOther)
	})
	http.HandleFunc("GET /oauth/done", func(w http.ResponseWriter, r *http.Request) {
		auth, err := authorizer(r)
		if err == nil {
			_, err = auth.Finish(r.Context(), r.URL.Query())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	})
}
