package labels

import (
	"reflect"
	"testing"

	"github.com/belay-go/belay/tool"
)

func TestAProjectCannotMakeAResultTrustedOrPublic(t *testing.T) {
	yes, no := new(true), new(false)
	for _, tt := range []struct{ base, by, want tool.Labels }{
		{tool.Labels{Private: yes}, tool.Labels{Trusted: yes, Private: no, Derived: true, Destinations: []string{"to"}}, tool.Labels{Private: yes}},
		{tool.Labels{Trusted: yes}, tool.Labels{Trusted: no, Private: yes}, tool.Labels{Trusted: no, Private: yes}},
		{tool.Labels{Trusted: yes}, tool.Labels{}, tool.Labels{Trusted: yes}},
	} {
		if got := Tighten(tt.base, tt.by); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%+v tightened by %+v gave %+v", tt.base, tt.by, got)
		}
	}
}
