package failure

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/belay-go/belay/llm"
)

const maxBodyBytes = 1 << 20

// FromResponse reads a response with an error status.
func FromResponse(res *http.Response) *Error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, maxBodyBytes)) // the status says enough if this fails
	e := Parse(usualStatus(res), string(body))
	e.Status = res.StatusCode
	e.RetryAfter = cmp.Or(retryAfter(res.Header), e.RetryAfter)
	shouldRetry, err := strconv.ParseBool(res.Header.Get("X-Should-Retry"))
	if err == nil {
		e.Transient = shouldRetry && !e.Refusal && !errors.Is(e.Kind, llm.ErrQuota)
	}
	return e
}

// usualStatus returns the status that others give to what res reports. Bedrock
// says 400 for a quota, and 424 for a model's own failure.
func usualStatus(res *http.Response) int {
	exception, _, _ := strings.Cut(res.Header.Get("X-Amzn-Errortype"), ":")
	switch exception {
	case "ServiceQuotaExceededException":
		return http.StatusTooManyRequests
	case "ModelErrorException", "ModelStreamErrorException":
		return http.StatusBadGateway
	}
	return res.StatusCode
}

// retryAfter returns the wait that a response's headers ask for, or zero.
func retryAfter(h http.Header) time.Duration {
	for _, text := range []string{h.Get("Retry-After-Ms") + "ms", h.Get("Retry-After") + "s"} {
		wait, err := time.ParseDuration(text)
		if err == nil && wait >= 0 {
			return max(wait, time.Millisecond)
		}
	}
	at, err := http.ParseTime(h.Get("Retry-After"))
	if err != nil {
		return 0
	}
	return max(time.Until(at), time.Millisecond)
}

// FromEvent returns the error that an event of a stream reports, or nil.
func FromEvent(event gjson.Result) error {
	if event.Get("error").Type == gjson.Null && event.Get("object").Str != "error" {
		return nil
	}
	return Parse(0, event.Raw)
}

// Parse reads any provider's error. The status is zero inside a stream.
func Parse(status int, body string) *Error {
	root := gjson.Parse(body)
	if root.IsArray() {
		root = root.Get("0")
	}
	fields := root.Get("error")
	if !fields.IsObject() {
		fields = root
	}

	e := &Error{Status: status}
	e.Message = cmp.Or(fields.Get("message").Str, fields.Get("error").Str, fields.Get("detail").String(), body)
	if upstream := fields.Get("metadata.raw").Str; upstream != "" { // OpenRouter
		e.Message += ": " + upstream
	}
	e.param = fields.Get("param").Str
	for _, path := range []string{"type", "code", "status", "details.error_code", "innererror.code"} {
		e.codes = append(e.codes, fields.Get(path).Str)
	}
	e.RetryAfter = statedWait(e.Message)
	for _, detail := range fields.Get("details").ForEach {
		e.codes = append(e.codes, detail.Get("reason").Str)
		wait, err := time.ParseDuration(detail.Get("retryDelay").Str)
		if err == nil {
			e.RetryAfter = max(wait, 0)
		}
	}
	code := fields.Get("code").Int()
	if status == 0 && 400 <= code && code < 600 {
		status = int(code)
	}

	e.Refusal = e.isRefusal()
	e.Kind = e.classify(status)
	e.MaxOutput = statedMaxOutput(e.Message)
	if errors.Is(e.Kind, llm.ErrContextWindow) && !e.Mentions("bytes", "message size") {
		e.Window = cmp.Or(max(int(fields.Get("n_ctx").Int()), 0), statedWindow(e.Message))
	}
	e.Transient = slices.Contains([]error{llm.ErrRateLimit, llm.ErrUnavailable, llm.ErrBadReply}, e.Kind)
	e.Rejected = !slices.Contains([]error{llm.ErrUnavailable, llm.ErrBadReply}, e.Kind)
	return e
}
