package engine

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func fuzzLimits() Limits {
	return Limits{CPU: 200 * time.Millisecond, Memory: 32 << 20, Calls: 8, Output: 64 << 10, Arguments: 128 << 10}
}

func start(t *testing.T, limits Limits) *Process {
	t.Helper()
	p, err := Start(t.Context(), limits)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

// play runs a script, and settles each of its calls with value.
func play(t *testing.T, limits Limits, code string, value []byte) []Step {
	t.Helper()
	p := start(t, limits)
	steps := []Step{p.Run(Script{Code: code, Tools: []string{"a"}, Seed: [4]uint32{0x9e3779b9, 0x7f4a7c15, 3, 4}, Now: 1})}
	waiting := len(steps[0].Calls)
	for seq := 1; waiting > 0 && !steps[seq-1].Done; seq++ {
		steps = append(steps, p.Settle(Result{Seq: seq, Now: int64(seq), Value: value}))
		waiting += len(steps[seq].Calls) - 1
	}
	return steps
}

func FuzzAScriptKeepsItsLimitsAndReplays(f *testing.F) {
	f.Add(`console.log(Math.random(), Date.now()); return await Promise.all([tools.a({n: 1n << 70n}), tools.b()])`)
	f.Add(`for (;;) tools.a(new Map([["k", new Set("\ud800")]]))`)
	f.Add(`for (;;) console.log("é".repeat(999))`)
	f.Add(`await tools.a(() => 1); throw {toJSON() { throw 1 }}`)
	f.Add(`}); (function () {`)
	f.Fuzz(func(t *testing.T, code string) {
		limits := fuzzLimits()
		steps := play(t, limits, code, []byte(`{"id":9007199254740993}`))
		var calls, output int
		for _, step := range steps {
			calls += len(step.Calls)
			output += len([]rune(step.Output)) // a byte that is not UTF-8 arrives as three
			if step.Error != "" && (!step.Done || len(step.Calls) > 0) || step.Line < 0 || step.Line > strings.Count(code, "\n")+1 {
				t.Errorf("a step is %+v", step)
			}
		}
		if calls > limits.Calls || output > limits.Output {
			t.Errorf("the script made %d calls and wrote %d characters", calls, output)
		}
		again := play(t, limits, code, []byte(`{"id":9007199254740993}`))
		if !ranOutOfTime(steps) && !ranOutOfTime(again) && !reflect.DeepEqual(steps, again) {
			t.Errorf("%+v\nwas replayed as\n%+v", steps, again)
		}
	})
}

func ranOutOfTime(steps []Step) bool { return strings.Contains(steps[len(steps)-1].Error, "CPU time") }

func FuzzAResultPassesThroughAScriptUnchanged(f *testing.F) {
	f.Add([]byte(`{"id":9007199254740993,"n":[-12345678901234567890123,1.5,null,true],"s":"é\n\u2028😀"}`))
	f.Add([]byte(`{"__proto__":{"toJSON":1}}`))
	f.Add([]byte(`"\u0000bigint:7"`))
	f.Add([]byte(`["\u0000bigint:x", "\"\u0000bigint:7", {"\u0000bigint:7":9007199254740993}]`))
	f.Add([]byte(`"a\u0000b"`))
	loneSurrogate := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, value []byte) {
		want, ok := decodeExactly(value)
		if !ok || loneSurrogate.Match(value) || len(value) > 400 {
			return
		}
		limits := fuzzLimits()
		limits.CPU = time.Minute
		steps := play(t, limits, `await tools.a({value: await tools.a()})`, value)
		if len(steps) != 3 {
			t.Fatalf("the steps are %+v", steps)
		}
		sent := steps[1].Calls[0].Arguments
		if got, _ := decodeExactly([]byte(sent)); !reflect.DeepEqual(got, map[string]any{"value": want}) {
			t.Errorf("%s was passed on as %s", value, sent)
		}
	})
}

// decodeExactly decodes JSON whose numbers JavaScript can hold, with an integer as its digits.
func decodeExactly(data []byte) (any, bool) {
	var plain, exact any
	if json.Unmarshal(data, &plain) != nil || !bytes.Equal(data, bytes.ToValidUTF8(data, nil)) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&exact) // it has just been read
	ok := true
	var walk func(any) any
	walk = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			n, _ := v.Float64()
			isLarge := n >= 1<<53 || n <= -(1<<53)
			if !isLarge {
				return n
			}
			ok = ok && !strings.ContainsAny(v.String(), ".eE")
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = walk(v[key])
			}
		}
		return v
	}
	exact = walk(exact)
	return exact, ok
}
