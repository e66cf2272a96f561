package tui

import (
	"context"
	"strings"
	"testing"

	"brine/internal/testfleet"
)

func TestRequestsPastTheLimitAreRefused(t *testing.T) {
	m := &model{errands: newErrands()}
	defer m.errands.finish()
	taken := 0
	for range maxErrands + 1 {
		if m.later(func(context.Context) answer { return nil }) {
			taken++
		}
	}
	testfleet.Expect(t, "requests taken", taken, "16")
	testfleet.ExpectText(t, "the message", m.state.Message, "Too many requests")
}

func TestACopyThatTerminalsWouldDropIsRefused(t *testing.T) {
	m := &model{}
	m.frame.DetailText = func() string { return strings.Repeat("x", maxCopyBytes+1) }
	m.copy("Y")
	testfleet.ExpectText(t, "the message", m.state.Message, "That is 74001 bytes")
}
