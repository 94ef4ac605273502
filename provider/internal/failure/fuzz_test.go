package failure

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/belay-go/belay/llm"
)

func FuzzFromResponse(f *testing.F) {
	f.Add(400, "", "", `{"error":{"message":"prompt is too long: 213462 tokens > 200000 maximum"}}`)
	f.Add(400, "", "", `{"error":{"type":"exceed_context_size_error","n_ctx":8192}}`)
	f.Add(400, "", "", `{"error":{"type":"exceed_context_size_error","n_ctx":-1}}`)
	f.Add(429, "2", "true", `{"error":{"code":"insufficient_quota","message":"Try again in 1.5s."}}`)
	f.Add(429, "", "", `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"7s"}]}}]`)
	f.Add(403, "", "true", `{"error":{"code":"content_filter","metadata":{"raw":"max_tokens: 9 > 8"}}}`)
	f.Add(502, "Wed, 21 Oct 2015 07:28:00 GMT", "false", "<html>Bad gateway</html>")
	kinds := []error{
		llm.ErrAuth, llm.ErrQuota, llm.ErrRateLimit, llm.ErrUnavailable,
		llm.ErrContextWindow, llm.ErrBadRequest, llm.ErrBadReply, llm.ErrHosted,
	}
	f.Fuzz(func(t *testing.T, status int, retryAfter, shouldRetry, body string) {
		header := http.Header{"Retry-After": {retryAfter}, "X-Should-Retry": {shouldRetry}}
		e := FromResponse(&http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))})
		switch {
		case e.Status != status || !slices.Contains(kinds, e.Kind):
			t.Errorf("the status or the kind is lost: %+v", *e)
		case e.RetryAfter < 0 || e.Window < 0 || e.MaxOutput < 0:
			t.Errorf("a figure is negative: %+v", *e)
		case e.Window > 0 && !errors.Is(e.Kind, llm.ErrContextWindow):
			t.Errorf("a window is learnt from another failure: %+v", *e)
		case e.Transient && (e.Refusal || errors.Is(e.Kind, llm.ErrQuota)):
			t.Errorf("a refusal or a spent quota is tried again: %+v", *e)
		case e.Rejected && errors.Is(e.Kind, llm.ErrUnavailable):
			t.Errorf("an outage counts as free: %+v", *e)
		case e.Message == "" && body != "":
			t.Errorf("the provider's words are lost: %+v", *e)
		}
	})
}
