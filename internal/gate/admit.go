package gate

import (
	"bytes"
	"encoding/json"

	"github.com/belay-go/belay/internal/stored"
	"github.com/belay-go/belay/internal/toolset"
	"github.com/belay-go/belay/llm"
	"github.com/belay-go/belay/secret"
)

// An Admitted call is ready for the journal.
type Admitted struct {
	Call     llm.Call        // as it was made, if that is fit to store
	Tool     *toolset.Tool   // nil if the name means none
	Repaired json.RawMessage // the arguments to use in place of the call's, if any
	Masked   bool            // its arguments held a credential, so it will be refused
	Changed  bool            // Call differs from what was made by more than spacing
}

// Admit resolves a call's name, and makes its arguments an object that can be stored.
func (g *Gate) Admit(call llm.Call, tools *toolset.Set) Admitted {
	return Admit(g.cfg.Masker, call, tools)
}

// Admit is [Gate.Admit] for a caller that has yet to choose the call's session.
func Admit(masker *secret.Masker, call llm.Call, tools *toolset.Set) Admitted {
	a := Admitted{Call: call, Tool: tools.Resolve(call.Name)}
	if a.Tool == nil {
		a.Call.Name = masker.Mask(call.Name)
		a.Changed = a.Call.Name != call.Name
	}
	if len(call.Arguments) == 0 {
		call.Arguments = []byte("{}")
	}
	arguments := stored.Compact(call.Arguments)
	if !stored.IsObject(arguments) || stored.CheckJSON(arguments) != nil {
		a.Call.Arguments = []byte("{}")
		a.Call.Malformed = true
		a.Changed = true
		return a
	}

	a.Call.Arguments = masker.JSON(arguments)
	a.Masked = !bytes.Equal(a.Call.Arguments, arguments)
	a.Changed = a.Changed || a.Masked
	if a.Tool != nil && !a.Masked && !call.Malformed {
		a.Repaired = a.Tool.Repair(arguments)
	}
	return a
}
