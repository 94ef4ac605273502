package provider

import (
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/tool"
)

// live runs a test against the real providers whose keys are set. It costs money.
func live(t *testing.T, test func(*testing.T, llm.Model), providers ...string) {
	if os.Getenv("BELAY_TEST_LIVE") != "1" {
		t.Skip("set BELAY_TEST_LIVE=1 and a provider's key to call it")
	}
	for _, name := range providers {
		t.Run(name, func(t *testing.T) {
			m, err := New(name+":", Config{MaxOutput: 4096})
			if errors.Is(err, ErrNoKey) {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			test(t, m)
		})
	}
}

// converse answers every call with a code word and approves every request,
// until the model has finished. It returns how many parts of each kind it saw.
func converse(t *testing.T, m llm.Model, req *llm.Request) (*llm.Response, map[llm.PartKind]int) {
	kinds := map[llm.PartKind]int{}
	for range 8 {
		res, err := m.Generate(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "usage is reported", res.Usage.Output > 0, true)
		for _, p := range res.Message.Parts {
			kinds[p.Kind]++
		}
		req.Messages = stored(t, append(req.Messages, res.Message))
		if next := answer(res.Message); next.Role == llm.RoleTool {
			for _, p := range next.Parts {
				p.Result.Content = tool.Text("The code word is tamarind.").Content
				p.Result.References = []string{"get_code_word"}
			}
			req.Messages = append(req.Messages, next)
		} else if res.Stop != llm.StopPause {
			return res, kinds
		}
	}
	t.Fatal("the model did not finish")
	return nil, nil
}

func TestLiveClientRoute(t *testing.T) {
	live(t, func(t *testing.T, m llm.Model) {
		req := &llm.Request{Messages: []*llm.Message{user("Use your tools to find the code word.")}, Tools: []llm.Tool{
			{Name: "search_tools", Description: "Finds more tools.", Search: true},
			{Name: "get_code_word", Description: "Returns the code word.", Deferred: true},
		}}
		res, _ := converse(t, m, req)
		contains(t, res.Message.Text(), "amarind")

		req.Messages = append(req.Messages, user("Give the word as `why`, and its length as `n`."))
		req.Schema, req.ForbidCalls = json.RawMessage(answerSchema), true
		res, _ = converse(t, m, req)
		equal(t, "the answer is JSON", json.Valid([]byte(res.Message.Text())), true)
	}, nameAnthropic, nameOpenAI, nameGemini, nameFireworks)
}

func TestLiveProviderRoute(t *testing.T) {
	live(t, func(t *testing.T, m llm.Model) {
		req := hosted(llm.Hosted{URL: "https://mcp.deepwiki.com/mcp"})
		req.Messages = []*llm.Message{user("Use the wiki to list the documentation topics of golang/go.")}
		if m.Info().Provider == nameGemini {
			_, err := m.Generate(t.Context(), req)
			failsWith(t, err, llm.ErrUnsupported)
			return
		}
		_, kinds := converse(t, m, req)
		equal(t, "the provider called the server", kinds[llm.PartHostedCall] > 0, true)
		equal(t, "approval was asked for", kinds[llm.PartApprovalRequest] > 0, m.Info().Provider == nameOpenAI)

		req.Messages = append(req.Messages, user("Repeat the first topic."))
		res, _ := converse(t, m, req)
		equal(t, "the conversation goes on", res.Message.Text() != "", true)
	}, nameAnthropic, nameOpenAI, nameGemini, nameFireworks)
}
