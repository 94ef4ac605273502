package engine

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"modernc.org/quickjs"
)

//go:embed prelude.js
var prelude string

// A machine is the script inside the child.
type machine struct {
	vm     *quickjs.VM
	script Script
	lines  int // of the script

	// abort sends the last step, and does not return. An interrupt would not do,
	// since a promise's executor turns it into a rejection.
	abort func(Step)

	run, deliver quickjs.Value // the prelude's functions

	step          Step // so far
	output        strings.Builder
	outputBytes   int // in all steps
	argumentBytes int // in all steps
	stepBytes     int // of arguments, in this step
	calls         int
}

func newMachine(script Script) (*machine, error) {
	vm, err := quickjs.NewVM()
	if err != nil {
		return nil, err
	}
	vm.SetMemoryLimit(uintptr(script.Limits.Memory))
	m := &machine{vm: vm, script: script, lines: strings.Count(script.Code, "\n") + 1}
	if err := vm.RegisterHostFunc("host", m.host); err != nil {
		return nil, err
	}
	// Stack traces name no files, so the prelude's lines are numbered past the script's.
	setUp, err := vm.EvalValue(strings.Repeat("\n", m.lines+1)+prelude, quickjs.EvalGlobal)
	if err != nil {
		return nil, err
	}
	exports, err := setUp.CallValue(quickjs.UndefinedValue, script.Tools, script.Seed, float64(script.Now), script.bigIntTag())
	if err != nil {
		return nil, err
	}
	m.run, err = m.member(exports, "run")
	if err != nil {
		return nil, err
	}
	m.deliver, err = m.member(exports, "deliver")
	return m, err
}

func (m *machine) member(object quickjs.Value, name string) (quickjs.Value, error) {
	atom, err := m.vm.NewAtom(name)
	if err != nil {
		return quickjs.UndefinedValue, err
	}
	return object.GetPropertyValue(atom)
}

func (m *machine) start() Step {
	body, err := m.vm.EvalValue("(async function () {"+m.script.Code+"\n})", quickjs.EvalGlobal)
	if err == nil {
		_, err = m.run.Call(quickjs.UndefinedValue, body)
	}
	return m.finishStep(err)
}

func (m *machine) settle(result Result) Step {
	value, hasBigInts := markBigInts(result.Value, m.script.bigIntTag())
	_, err := m.deliver.Call(quickjs.UndefinedValue, result.Seq, float64(result.Now), string(value), hasBigInts, result.Error)
	return m.finishStep(err)
}

// finishStep lets the script go as far as it can.
func (m *machine) finishStep(err error) Step {
	for jobs := 1; err == nil && jobs > 0 && m.step.Error == ""; {
		jobs, err = m.vm.ExecutePendingJobs()
	}
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		m.fail(thrown.Error(), thrown.Stack)
	} else if err != nil {
		m.fail(err.Error(), "")
	}
	step := m.step
	step.Output = m.output.String()
	m.step = Step{}
	m.output.Reset()
	m.stepBytes = 0
	return step
}

// host is all that the prelude can do outside the engine.
func (m *machine) host(args []any) (any, error) {
	text := func(i int) string {
		s, _ := args[i].(string)
		return s
	}
	if len(args) != 3 || m.step.Error != "" {
		return nil, nil
	}
	switch text(0) {
	case "call":
		m.call(Call{Name: text(1), Arguments: text(2)})
	case "log":
		m.write(text(1))
	case "return":
		m.write(text(1))
		m.step.Done = true
	case "throw":
		m.fail(text(1), text(2))
	}
	if m.step.Error != "" {
		m.abort(m.finishStep(nil))
	}
	return nil, nil
}

func (m *machine) call(call Call) {
	limits := m.script.Limits
	m.calls++
	size := len(call.Name) + len(call.Arguments)
	m.argumentBytes += size
	m.stepBytes += size
	switch {
	case m.calls > limits.Calls:
		m.fail(fmt.Sprintf("the script made more than %d calls", limits.Calls), "")
	case m.argumentBytes > limits.Arguments:
		m.fail(fmt.Sprintf("the script's calls had more than %d bytes of arguments in all", limits.Arguments), "")
	case m.stepBytes > limits.Output:
		m.fail(fmt.Sprintf("the script's calls had more than %d bytes of arguments at once", limits.Output), "")
	default:
		m.step.Calls = append(m.step.Calls, call)
	}
}

func (m *machine) write(text string) {
	m.outputBytes += len(text)
	if limit := m.script.Limits.Output; m.outputBytes > limit {
		m.fail(fmt.Sprintf("the script logged and returned more than %d bytes", limit), "")
		return
	}
	m.output.WriteString(text)
}

// fail ends the script, unless it has failed already.
func (m *machine) fail(message, stack string) {
	const maxMessage = 64 << 10
	if m.step.Error != "" {
		return
	}
	m.step = Step{Done: true, Error: "Error", Line: m.lineOf(stack)}
	if message != "" {
		m.step.Error = message[:min(len(message), maxMessage)]
	}
}

// lineOf returns the innermost of the script's own lines in a stack trace, or zero.
func (m *machine) lineOf(stack string) int {
	for _, match := range regexp.MustCompile(`<eval>:(\d+)`).FindAllStringSubmatch(stack, -1) {
		// The line after the last is the one that closes the function.
		if line, _ := strconv.Atoi(match[1]); line <= m.lines+1 {
			return min(line, m.lines)
		}
	}
	return 0
}

// bigIntTag follows a NUL in a string that stands for a BigInt. It comes from
// the seed, so that no text in a server's result passes for one.
func (s Script) bigIntTag() string { return fmt.Sprintf("%x%x:", s.Seed[0], s.Seed[1]) }

// markBigInts turns each integer that a JavaScript number cannot hold, such as
// an id, into a string that the prelude reads as a BigInt.
func markBigInts(value json.RawMessage, tag string) (marked []byte, found bool) {
	const maxSafe = 1<<53 - 1
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	copied := 0
	for {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) && found {
			return append(marked, value[copied:]...), true
		}
		if err != nil {
			return value, false
		}
		if token.Kind() != '0' {
			continue
		}
		digits := token.String()
		size, _ := strconv.ParseUint(strings.TrimPrefix(digits, "-"), 10, 64) // the most it can hold, if too large
		if strings.ContainsAny(digits, ".eE") || size <= maxSafe {
			continue
		}
		end := int(decoder.InputOffset())
		marked = append(marked, value[copied:end-len(digits)]...)
		marked = append(marked, `"\u0000`+tag+digits+`"`...)
		copied = end
		found = true
	}
}
