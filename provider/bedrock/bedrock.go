// Package bedrock adds the prefix "bedrock:", for Amazon Bedrock.
//
//	model, err := provider.New("bedrock:global.anthropic.claude-sonnet-4-6", provider.Config{
//		Hosts: []provider.Host{bedrock.Host(bedrock.Config{})},
//	})
//
// Claude with a geography ("us.") or a version ("-v1:0") uses InvokeModel, and from
// Claude 4.5 on costs 10% more than at Anthropic unless it is "global.". Claude
// with neither uses the Messages API on Mantle, at 10% more. "openai.gpt-5.5" and
// the like use the Responses API, and any other model Chat Completions, with no
// known price.
//
// AWS_ENDPOINT_URL_BEDROCK_RUNTIME and AWS_ENDPOINT_URL_BEDROCK_MANTLE name a
// private endpoint, which partitions outside amazonaws.com need.
// AWS_EC2_METADATA_DISABLED=true keeps the chain of credentials from asking the
// metadata address.
package bedrock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"

	"github.com/belay-go/belay/provider"
	"github.com/belay-go/belay/provider/internal/anthropic"
	"github.com/belay-go/belay/provider/internal/catalog"
	"github.com/belay-go/belay/provider/internal/chat"
	"github.com/belay-go/belay/provider/internal/host"
	"github.com/belay-go/belay/provider/internal/responses"
	"github.com/belay-go/belay/provider/internal/wire"
)

const refreshMargin = 2 * time.Minute

// Config adjusts the host. The zero Config is ready to use.
type Config struct {
	// AWS gives the credentials and the default region. It defaults to what
	// [config.LoadDefaultConfig] finds.
	AWS *aws.Config
}

// Host returns the host, for [provider.Config.Hosts].
func Host(cfg Config) provider.Host {
	h := &host.Host{
		Name:            "bedrock",
		KeyOptional:     true,
		SecretVariables: []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
		Open:            cfg.open,
	}
	if cfg.AWS == nil { // what a program chose comes before the environment
		h.KeyVariables = []string{"AWS_BEARER_TOKEN_BEDROCK"}
	}
	return provider.Host(host.NewHandle(h))
}

// A service is one of Bedrock's two endpoints.
type service struct {
	signingName string
	address     string // with a verb for the region
	variable    string // replaces the address
}

func runtimeService() service {
	return service{"bedrock", "https://bedrock-runtime.%s.amazonaws.com", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"}
}

func mantleService() service {
	return service{"bedrock-mantle", "https://bedrock-mantle.%s.api.aws", "AWS_ENDPOINT_URL_BEDROCK_MANTLE"}
}

// serviceOf tells the endpoints apart by their ids. The runtime's are ARNs, or
// have a geography ("us.") or a version ("-v1:0"). Mantle's have neither.
func serviceOf(id string) service {
	geography, _, _ := strings.Cut(id, ".")
	geographies := []string{"global", "us", "us-gov", "eu", "apac", "au", "ca", "in", "jp"}
	if slices.Contains(geographies, geography) || strings.Contains(id, ":") || strings.HasSuffix(id, "-v1") {
		return runtimeService()
	}
	return mantleService()
}

func (c Config) open(e *host.Endpoint, s *host.Settings) error {
	id := cmp.Or(s.Deployment, e.Model)
	service := serviceOf(id)
	if e.Base == nil || !e.HasKey {
		if err := c.connect(e, s, id, service); err != nil {
			return err
		}
	}
	e.TrimBase("/v1", "/openai", "/anthropic")

	original := catalog.Original(e.Model)
	path := "/openai/v1"
	switch {
	case original.Provider == catalog.Anthropic:
		path = "/anthropic"
		e.Format = anthropic.OnCloud(original.ID, s.Cache)
		e.PriceFactor = anthropic.CloudPriceFactor(original.ID, !strings.Contains(id, "global."))
		if service == runtimeService() {
			useInvoke(e, id)
			return nil
		}
	case original.Provider == catalog.OpenAI:
		e.Format = responses.OpenAI(original.ID)
		e.Format.Rules().ReplayFormat += "/" + e.Base.Hostname() // no other host can decrypt its reasoning
	case strings.Contains(e.Model, ":application-inference-profile/"):
		return errors.New(`the ARN does not say which model it serves; give the model's id, and the ARN as its "deployment"`)
	default:
		e.Format = chat.Compatible(e.Model, e.Base.Hostname())
		if service == mantleService() {
			path = "/v1"
		}
	}
	e.Route = func(r *wire.Request) {
		r.Path = path + r.Path
		r.Fields["model"] = id
	}
	return nil
}

// connect takes the address and the credentials that e lacks from the AWS config.
func (c Config) connect(e *host.Endpoint, s *host.Settings, id string, service service) error {
	resource, _ := arn.Parse(id) // any other id has no region
	cfg, err := c.load(s.Profile, cmp.Or(s.Region, resource.Region))
	if err != nil {
		return fmt.Errorf("reading the AWS config: %w", err)
	}
	addProfileSecrets(e.Secrets, cfg)
	if cfg.Region == "" {
		return errors.New(`bedrock needs a region; set AWS_REGION, or the model's "region"`)
	}
	if err := host.CheckLabel("region", cfg.Region); err != nil {
		return err
	}
	if e.Base == nil {
		address := cmp.Or(host.Getenv(service.variable), fmt.Sprintf(service.address, cfg.Region))
		if err := e.SetBase(address, ""); err != nil {
			return fmt.Errorf("%s: %w", service.variable, err)
		}
	}
	if e.HasKey {
		return nil
	}
	if cfg.Credentials == nil {
		return errors.New("the AWS config has no credentials")
	}
	e.KeySource = "AWS_BEARER_TOKEN_BEDROCK, or your AWS credentials (aws sso login) and their access to the model"
	e.Sign = newSigner(cfg, service.signingName, e.Secrets).sign
	return nil
}

// load reads the environment and the AWS files. Credentials are fetched on first use.
func (c Config) load(profile, region string) (aws.Config, error) {
	if c.AWS != nil {
		cfg := c.AWS.Copy()
		cfg.Region = cmp.Or(region, cfg.Region)
		return cfg, nil
	}
	return config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(profile),
		config.WithRegion(region),
		config.WithLogger(logging.Nop{}),
		config.WithDefaultsMode(aws.DefaultsModeStandard), // "auto" would ask the instance's metadata service now
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = refreshMargin }),
	)
}

// useInvoke moves Anthropic's requests to InvokeModelWithResponseStream.
func useInvoke(e *host.Endpoint, id string) {
	betas := strings.Fields(strings.ReplaceAll(e.Header.Get("Anthropic-Beta"), ",", " "))
	e.Header.Del("Anthropic-Beta")
	e.Unframe = readEvents
	e.Route = func(r *wire.Request) {
		r.Path = "/model/" + url.QueryEscape(id) + "/invoke-with-response-stream"
		r.Header = nil
		r.Fields["anthropic_version"] = "bedrock-2023-05-31"
		if len(betas) > 0 {
			r.Fields["anthropic_beta"] = betas
		}
		delete(r.Fields, "model")
		delete(r.Fields, "stream")
	}
}
