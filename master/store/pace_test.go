package store

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"brine/internal/history"
	"brine/internal/testfleet"
)

func TestUnhurriedWritesWaitForCompanyButHoldUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := open(t, filepath.Join(t.TempDir(), "brine.db")), time.Now()
		stored := make(chan error, 1)
		add := func(tx *Tx) error { return tx.AddEvent(began, "tag", numbered(1)) }
		queue := func() { s.QueueUnhurried(add, func(err error) { stored <- err }) }
		for range unhurriedBurst {
			queue()
			testfleet.Must(t, <-stored)
		}
		testfleet.Expect(t, "a burst", time.Since(began), "0s")
		queue()
		synctest.Wait()
		testfleet.Expect(t, "stored beyond the burst", len(stored), "0")
		testfleet.Must(t, errors.Join(s.Write(add), <-stored))
		testfleet.Expect(t, "with one in a hurry", time.Since(began), "0s")
		queue()
		testfleet.Must(t, <-stored)
		testfleet.Expect(t, "alone", time.Since(began), "20ms")
	})
}

func TestReturnsSeenByTheFirstReleaseStaySeen(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v1.db")
	testfleet.Must(t, err)
	path := filepath.Join(t.TempDir(), "brine.db")
	testfleet.Write(t, path, string(fixture))
	db, err := history.Connect(path, url.Values{})
	testfleet.Must(t, err)
	_, err = db.Exec("INSERT INTO seen VALUES ('web1/return/7', 1), ('web1/origin/a/return/8', 1)")
	testfleet.Must(t, errors.Join(err, db.Close()))
	testfleet.Must(t, open(t, path).Write(func(tx *Tx) error {
		for key, want := range map[string]bool{"/return/7/web1": false, "web1/origin/a/return/8": false, "/return/8/web1": true} {
			isNew, err := tx.Remember(hour(4), key)
			testfleet.Expect(t, key, fmt.Sprint(isNew, err), fmt.Sprint(want, nil))
		}
		return nil
	}))
}
