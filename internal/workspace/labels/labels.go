// Package labels applies a project's labels to the user's.
package labels

import (
	"slices"

	"github.com/belay-go/belay/tool"
)

// Tighten returns base with those of by's labels that can only make the guard
// ask more.
func Tighten(base, by tool.Labels) tool.Labels {
	take := func(label **bool, other *bool, cautious bool) {
		if other != nil && *other == cautious {
			*label = new(cautious)
		}
	}
	take(&base.ReadOnly, by.ReadOnly, false)
	take(&base.Destructive, by.Destructive, true)
	take(&base.OpenWorld, by.OpenWorld, true)
	take(&base.Trusted, by.Trusted, false)
	take(&base.Private, by.Private, true)

	if base.Destinations == nil {
		return base // every argument is one already
	}
	for _, name := range slices.Concat(by.Destinations, by.ExtraDestinations) {
		if !slices.Contains(base.Destinations, name) && !slices.Contains(base.ExtraDestinations, name) {
			base.ExtraDestinations = append(slices.Clip(base.ExtraDestinations), name)
		}
	}
	return base
}
