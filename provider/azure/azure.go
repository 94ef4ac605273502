// Package azure adds the prefix "azure:", for Azure OpenAI and Microsoft Foundry.
//
//	model, err := provider.New("azure:gpt-5-mini", provider.Config{
//		Hosts: []provider.Host{azure.Host(azure.Config{})},
//	})
//
// GPT and the o-series use the Responses API, Claude the Messages API, and any
// other model Chat Completions, with no known price. Any address that the portal
// shows will do. Its api-version is dropped, so use "compatible:" for a dated API.
// ANTHROPIC_FOUNDRY_RESOURCE, ANTHROPIC_FOUNDRY_BASE_URL and
// ANTHROPIC_FOUNDRY_API_KEY work for Claude.
//
// With no key it uses DefaultAzureCredential, which AZURE_TOKEN_CREDENTIALS=dev
// keeps from asking the metadata address.
package azure

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"golang.org/x/oauth2"

	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/provider/internal/anthropic"
	"github.com/belay-go/belay/provider/internal/bearer"
	"github.com/belay-go/belay/provider/internal/catalog"
	"github.com/belay-go/belay/provider/internal/chat"
	"github.com/belay-go/belay/provider/internal/host"
	"github.com/belay-go/belay/provider/internal/responses"
	"github.com/belay-go/belay/provider/internal/wire"
	"github.com/belay-go/belay/secret"
)

const (
	openAIScope     = "https://cognitiveservices.azure.com/.default"
	governmentScope = "https://cognitiveservices.azure.us/.default"
	foundryScope    = "https://ai.azure.com/.default"

	refreshMargin = 2 * time.Minute
)

// Config adjusts the host. The zero Config is ready to use.
type Config struct {
	// Credential signs in to Microsoft Entra ID when there is no API key. It
	// defaults to [azidentity.DefaultAzureCredential].
	Credential azcore.TokenCredential
}

// Host returns the host, for [provider.Config.Hosts].
func Host(cfg Config) provider.Host {
	return provider.Host(host.NewHandle(&host.Host{
		Name:        "azure",
		KeyHeader:   "Api-Key",
		KeyOptional: true,
		SecretVariables: slices.Concat(azureVariables().key, foundryVariables().key,
			[]string{"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD", "IDENTITY_HEADER"}),
		Open: cfg.open,
	}))
}

// variables name one resource and its key.
type variables struct {
	address  string
	resource string
	key      []string
}

func azureVariables() variables {
	return variables{"AZURE_OPENAI_ENDPOINT", "AZURE_RESOURCE_NAME", []string{"AZURE_OPENAI_API_KEY", "AZURE_API_KEY"}}
}

// foundryVariables are those of Anthropic's own clients.
func foundryVariables() variables {
	return variables{"ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE", []string{"ANTHROPIC_FOUNDRY_API_KEY"}}
}

func (v variables) anySet() bool {
	return host.Getenv(v.address, v.resource) != "" || host.Getenv(v.key...) != ""
}

func (c Config) open(e *host.Endpoint, s *host.Settings) error {
	original := catalog.Original(e.Model)
	env := azureVariables()
	if original.Provider == catalog.Anthropic && foundryVariables().anySet() {
		env = foundryVariables()
	}
	if err := setBase(e, env); err != nil {
		return err
	}
	key := host.Getenv(env.key...)
	if key != "" && !e.HasKey && c.Credential == nil { // what a program chose comes before the environment
		if err := e.SetHeader("Api-Key", secret.New(key)); err != nil {
			return err
		}
		e.KeySource = strings.Join(env.key, " or ")
	}

	hostname := e.Base.Hostname()
	path := "/openai/v1"
	scope := openAIScope
	if strings.HasSuffix(hostname, ".azure.us") {
		scope = governmentScope
	}

	switch original.Provider {
	case catalog.Anthropic:
		path = "/anthropic"
		scope = foundryScope
		e.Base.Host = strings.Replace(e.Base.Host, ".openai.azure.com", ".services.ai.azure.com", 1)
		e.MoveKey("Api-Key", "X-Api-Key")
		e.Format = anthropic.New(original.ID, s.Cache)
		e.PriceFactor = 1
	case catalog.OpenAI:
		e.Format = responses.OpenAI(original.ID)
		e.Format.Rules().ReplayFormat += "/" + hostname // only this resource can decrypt its reasoning
		e.PriceFactor = 1
	default:
		e.Format = chat.Compatible(e.Model, hostname)
	}
	deployment := cmp.Or(s.Deployment, e.Model)
	e.Route = func(r *wire.Request) {
		r.Path = path + r.Path
		r.Fields["model"] = deployment
	}
	if e.HasKey {
		return nil
	}
	return c.useEntra(e, scope)
}

// setBase leaves the resource's own address in e.Base, from any of the longer
// ones that the portal shows.
func setBase(e *host.Endpoint, env variables) error {
	if e.Base == nil {
		address, err := env.baseURL()
		if err != nil {
			return err
		}
		if err := e.SetBase(address, ""); err != nil {
			return fmt.Errorf("%s: %w", env.address, err)
		}
	}
	for _, start := range []string{"/openai/deployments/", "/api/projects/"} {
		if _, rest, found := strings.Cut(e.Base.EscapedPath(), start); found {
			e.TrimBase(start + rest)
		}
	}
	e.TrimBase("/v1", "/openai", "/anthropic", "/models")
	query := e.Base.Query()
	query.Del("api-version") // the v1 API has no dated versions
	e.Base.RawQuery = query.Encode()
	return nil
}

func (v variables) baseURL() (string, error) {
	if address := host.Getenv(v.address); address != "" {
		return address, nil
	}
	resource := host.Getenv(v.resource)
	if resource == "" {
		return "", fmt.Errorf("azure needs the address of your resource, such as https://NAME.openai.azure.com; set %s or a base URL", v.address)
	}
	return "https://" + resource + ".openai.azure.com", host.CheckLabel("resource", resource)
}

func (c Config) useEntra(e *host.Endpoint, scope string) error {
	credential := c.Credential
	if credential == nil {
		chain, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return err
		}
		credential = chain
	}
	// The credential of the Azure CLI keeps no token, and would start a process for each request.
	source := oauth2.ReuseTokenSourceWithExpiry(nil, &tokenSource{credential, scope}, refreshMargin)
	e.KeySource = "AZURE_OPENAI_API_KEY, or your Entra ID sign-in (az login) and its role"
	e.Sign = func(req *http.Request) error { return bearer.Sign(req, source, e.Secrets) }
	return nil
}

type tokenSource struct {
	credential azcore.TokenCredential
	scope      string
}

func (s *tokenSource) Token() (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(context.Background(), bearer.Timeout)
	defer cancel()
	token, err := s.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{s.scope}})
	if err != nil {
		return nil, err
	}
	return &oauth2.Token{AccessToken: token.Token, Expiry: token.ExpiresOn}, nil
}
