package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
)

func mineContent(t *testing.T, s *Store) (text string) {
	t.Helper()
	for e, err := range s.MineOf(t.Context(), "web1") {
		testfleet.Must(t, err)
		text += fmt.Sprintf("%s=%s ", e.Name, value.JSON(e.Data))
	}
	times, err := s.MineTimes(t.Context())
	testfleet.Must(t, err)
	return text + fmt.Sprint(len(times), "@", times["web1"].Hour())
}

func TestTheMineOfAReleasedFileIsReadAndChanged(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v2.db")
	testfleet.Must(t, err)
	path := filepath.Join(t.TempDir(), "brine.db")
	testfleet.Write(t, path, string(fixture))
	s := open(t, path)
	testfleet.Expect(t, "as stored", mineContent(t, s), `a={"n":1} b={"n":2} 1@2`)
	testfleet.Must(t, s.Write(func(tx *Tx) error {
		return errors.Join(tx.SetMine(hour(3), "web1", "b", numbered(3)), tx.DeleteMine(hour(4), "web1", "a"))
	}))
	testfleet.Expect(t, "changed", mineContent(t, s), `b={"n":3} 1@4`)
	testfleet.Must(t, s.Write(func(tx *Tx) error { return tx.FlushMine(hour(5), "web1") }))
	testfleet.Expect(t, "flushed", mineContent(t, s), `1@5`)
	testfleet.Must(t, s.Write(func(tx *Tx) error {
		return errors.Join(tx.SetMine(hour(6), "web1", "b", numbered(3)), tx.ForgetMinion("web1"))
	}))
	testfleet.Expect(t, "forgotten", mineContent(t, s), `0@0`)
}
