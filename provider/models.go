package provider

import (
	"strings"
	"time"

	"github.com/belay-go/belay/llm"
)

// What an unknown model is taken to have.
const (
	defaultWindow    = 32_768
	defaultMaxOutput = 4_096
)

// A listing is what is known of a model, as of December 2026. Prices are in US
// dollars per million tokens; zero means unknown. A cache price of zero is
// charged as plain input. docs/providers.md names the sources.
type listing struct {
	provider, id                 string
	window, maxOutput            int
	input, output, read, written float64
}

const fireworksModels = "accounts/fireworks/models/"

var listings = [...]listing{
	{nameAnthropic, "claude-fable-5-2", 1_000_000, 64_000, 8, 40, 0.8, 10},
	{nameAnthropic, "claude-opus-5-5", 1_000_000, 64_000, 4, 20, 0.4, 5},
	{nameAnthropic, "claude-sonnet-5-5", 1_000_000, 64_000, 2, 10, 0.2, 2.5},
	{nameAnthropic, "claude-haiku-5-5", 1_000_000, 64_000, 0.1, 0.5, 0.01, 0.125},
	{nameAnthropic, "claude-opus-5", 1_000_000, 64_000, 5, 25, 0.5, 6.25},
	{nameAnthropic, "claude-sonnet-5", 1_000_000, 64_000, 2, 10, 0.2, 2.5},
	{nameAnthropic, "claude-haiku-4-5", 200_000, 32_000, 1, 5, 0.1, 1.25},
	{nameAnthropic, "claude-fable-5", 1_000_000, 64_000, 10, 50, 1, 12.5},
	{nameAnthropic, "claude-opus-4-8", 1_000_000, 64_000, 5, 25, 0.5, 6.25},
	{nameAnthropic, "claude-opus-4-7", 1_000_000, 64_000, 5, 25, 0.5, 6.25},
	{nameAnthropic, "claude-opus-4-6", 200_000, 32_000, 5, 25, 0.5, 6.25},
	{nameAnthropic, "claude-sonnet-4-6", 200_000, 32_000, 3, 15, 0.3, 3.75},

	{nameOpenAI, "gpt-6.2-astra", 1_000_000, 64_000, 0, 0, 0, 0},
	{nameOpenAI, "gpt-6.2-sol", 1_000_000, 64_000, 2, 10, 0.2, 2.5},
	{nameOpenAI, "gpt-6.1-terra", 1_000_000, 64_000, 0, 0, 0, 0},
	{nameOpenAI, "gpt-6-luna", 1_000_000, 64_000, 0.1, 0.5, 0.01, 0.125},
	{nameOpenAI, "gpt-5.6-sol", 1_000_000, 64_000, 5, 30, 0.5, 6.25},
	{nameOpenAI, "gpt-5.6-luna", 1_000_000, 64_000, 1, 6, 0.1, 1.25},
	{nameOpenAI, "gpt-5.6-terra", 1_000_000, 64_000, 2.5, 15, 0.25, 3.125},
	{nameOpenAI, "gpt-5.5", 1_000_000, 64_000, 5, 30, 0.5, 0},
	{nameOpenAI, "gpt-5.4", 1_000_000, 64_000, 2.5, 15, 0.25, 0},
	{nameOpenAI, "gpt-5.4-mini", 400_000, 64_000, 0.75, 4.5, 0.075, 0},
	{nameOpenAI, "gpt-5", 400_000, 64_000, 1.25, 10, 0.125, 0},
	{nameOpenAI, "gpt-5-mini", 400_000, 64_000, 0.25, 2, 0.025, 0},
	{nameOpenAI, "gpt-4.1", 1_000_000, 16_384, 2, 8, 0.5, 0},
	{nameOpenAI, "gpt-4o", 128_000, 16_384, 2.5, 10, 1.25, 0},
	{nameOpenAI, "gpt-4o-mini", 128_000, 16_384, 0.15, 0.6, 0.075, 0},

	{nameGemini, "gemini-4-carbon", 1_000_000, 64_000, 4, 20, 0.4, 0},
	{nameGemini, "gemini-4-argon", 1_000_000, 64_000, 4, 20, 0.4, 0},
	{nameGemini, "gemini-4-neon", 1_000_000, 64_000, 3, 15, 0.3, 0},
	{nameGemini, "gemini-4-hydrogen", 1_000_000, 64_000, 1.5, 7.5, 0.15, 0},
	{nameGemini, "gemini-3.8-flash", 1_000_000, 64_000, 0, 0, 0, 0},
	{nameGemini, "gemini-3.5-flash-lite", 1_000_000, 64_000, 0.3, 2.5, 0.03, 0},
	{nameGemini, "gemini-3.7-flash", 1_000_000, 64_000, 0.75, 3.75, 0.075, 0},
	{nameGemini, "gemini-3.6-flash", 1_000_000, 64_000, 1.5, 7.5, 0.15, 0},
	{nameGemini, "gemini-2.5-flash", 1_000_000, 64_000, 0.3, 2.5, 0.03, 0},
	{nameGemini, "gemini-flash-latest", 1_000_000, 64_000, 0, 0, 0, 0},

	{nameFireworks, fireworksModels + "kimi-k3", 1_000_000, 32_000, 3, 15, 0.3, 0},
	{nameFireworks, fireworksModels + "glm-5p2", 1_000_000, 32_000, 1.4, 4.4, 0.14, 0},
	{nameFireworks, fireworksModels + "deepseek-v4-flash-0731", 1_000_000, 32_000, 0.14, 0.28, 0, 0},
	{nameFireworks, fireworksModels + "gpt-oss-120b", 131_072, 32_000, 0.15, 0.6, 0, 0},
}

func lookup(provider, id string) listing {
	for _, l := range &listings {
		if suffix, ok := strings.CutPrefix(id, l.id); ok && l.provider == provider && (suffix == "" || isDate(suffix)) {
			return l
		}
	}
	return listing{window: defaultWindow, maxOutput: defaultMaxOutput}
}

// isDate reports whether suffix names a snapshot. Any other suffix, such as
// "-mini", makes another model with another price.
func isDate(suffix string) bool {
	_, err := time.Parse("20060102", strings.ReplaceAll(suffix, "-", ""))
	return err == nil && suffix[0] == '-'
}

func (l listing) price() *llm.Price {
	if l.input == 0 {
		return nil
	}
	p := &llm.Price{Input: l.input, Output: l.output, CacheRead: l.read, CacheWrite: l.written}
	if l.id == "claude-haiku-5-5" {
		p.LongAbove = 100_000
		p.Long = &llm.Price{Input: 5 * p.Input, Output: 5 * p.Output, CacheRead: 5 * p.CacheRead, CacheWrite: 5 * p.CacheWrite}
	}
	return p
}

func (l listing) textOnly() bool {
	return l.provider == nameFireworks && l.id != fireworksModels+"kimi-k3"
}
