package agenttest_test

import (
	"testing"

	"github.com/belay-go/belay/agent"
	"github.com/belay-go/belay/agenttest"
)

func TestMemoryStore(t *testing.T) {
	agenttest.TestStore(t, func(*testing.T) agent.Store { return agent.NewMemoryStore() })
}
