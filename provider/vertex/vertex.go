// Package vertex adds the prefix "vertex:", for Google Cloud's Vertex AI.
//
//	model, err := provider.New("vertex:gemini-2.5-flash", provider.Config{
//		Hosts: []provider.Host{vertex.Host(vertex.Config{})},
//	})
//
// Gemini has the prices of the Gemini API. Claude has Anthropic's, and from Claude
// 4.5 on 10% more outside the location "global". Any other model uses Chat
// Completions, with no known price.
//
// The project defaults to that of the credentials. ANTHROPIC_VERTEX_PROJECT_ID and
// CLOUD_ML_REGION work too, and GOOGLE_VERTEX_BASE_URL names a private endpoint.
// GOOGLE_APPLICATION_CREDENTIALS keeps the search for credentials from asking the
// metadata address.
package vertex

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/oauth2/google"

	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/provider/internal/anthropic"
	"github.com/belay-go/belay/provider/internal/catalog"
	"github.com/belay-go/belay/provider/internal/chat"
	"github.com/belay-go/belay/provider/internal/gemini"
	"github.com/belay-go/belay/provider/internal/host"
	"github.com/belay-go/belay/provider/internal/wire"
)

const global = "global"

// Config adjusts the host. The zero Config is ready to use.
type Config struct {
	// Credentials are used when there is no API key. They default to the
	// Application Default Credentials.
	Credentials *google.Credentials
}

// Host returns the host, for [provider.Config.Hosts].
func Host(cfg Config) provider.Host {
	h := &host.Host{
		Name:            "vertex",
		BaseURLVariable: "GOOGLE_VERTEX_BASE_URL",
		KeyHeader:       "X-Goog-Api-Key",
		KeyOptional:     true,
		Open:            cfg.open,
	}
	if cfg.Credentials == nil { // what a program chose comes before the environment
		h.KeyVariables = []string{"GOOGLE_VERTEX_API_KEY"}
	}
	return provider.Host(host.NewHandle(h))
}

func (c Config) open(e *host.Endpoint, s *host.Settings) error {
	location := strings.ToLower(cmp.Or(s.Region, host.Getenv("GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"), global))
	if err := host.CheckLabel("location", location); err != nil {
		return err
	}
	if e.Base == nil {
		if err := e.SetBase(addressOf(location), ""); err != nil {
			return err
		}
	}
	e.TrimBase("/v1", "/v1beta1")

	var user *account
	if !e.HasKey {
		user = newAccount(c.Credentials, e.Secrets)
		e.KeySource = "GOOGLE_APPLICATION_CREDENTIALS, or your sign-in (gcloud auth application-default login) and its role"
		e.Sign = user.sign
	}
	version := setFormat(e, s, location)
	project := cmp.Or(s.Project, host.Getenv("GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"))
	e.Prefix = func(ctx context.Context) (string, error) {
		parent, err := parentOf(ctx, user, project, location)
		return version + parent, err
	}
	return nil
}

func addressOf(location string) string {
	switch location {
	case global:
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + location + ".rep.googleapis.com"
	}
	return "https://" + location + "-aiplatform.googleapis.com"
}

// parentOf returns the path of the project's location. user is nil if there is an API key.
func parentOf(ctx context.Context, user *account, project, location string) (string, error) {
	if project == "" && user == nil {
		return "", nil // the key tells the project
	}
	if project == "" {
		found, err := user.credentials(ctx)
		if err != nil {
			return "", err
		}
		project = found.project
	}
	if project == "" {
		return "", errors.New(`the credentials name no project; set GOOGLE_CLOUD_PROJECT, or the model's "project"`)
	}
	return "/projects/" + url.PathEscape(project) + "/locations/" + location, nil
}

// setFormat sets the format of the model's publisher, and returns the version of the API that serves it.
func setFormat(e *host.Endpoint, s *host.Settings, location string) (version string) {
	original := catalog.Original(e.Model)
	id := cmp.Or(s.Deployment, e.Model)
	name := url.PathEscape(id[strings.LastIndex(id, "/")+1:]) // the console shows it after its publisher
	switch original.Provider {
	case catalog.Anthropic:
		e.Format = anthropic.OnCloud(original.ID, s.Cache)
		e.PriceFactor = anthropic.CloudPriceFactor(original.ID, location != global)
		e.Route = func(r *wire.Request) {
			r.Path = "/publishers/anthropic/models/" + name + ":streamRawPredict"
			r.Fields["anthropic_version"] = "vertex-2023-10-16"
			delete(r.Fields, "model")
			delete(r.Header, "anthropic-version")
		}
		return "/v1"
	case catalog.Gemini:
		e.Format = gemini.New(original.ID)
		e.Format.Rules().ReplayFormat += "/vertex" // its signatures are not valid on the Gemini API
		e.PriceFactor = 1
		e.Route = func(r *wire.Request) { r.Path = "/publishers/google/models/" + name + ":streamGenerateContent" }
		return "/v1beta1"
	}
	e.Format = chat.Compatible(id, e.Base.Hostname())
	e.Route = func(r *wire.Request) { r.Path = "/endpoints/openapi" + r.Path }
	return "/v1"
}
