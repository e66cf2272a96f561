// Package turn lets one state run at a time go ahead, among a minion's jobs and the salt-calls beside it.
//
// Each run holds a lock on a numbered file. The kernel drops the lock when the process ends,
// however it ends, so a crash blocks nobody.
package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const (
	folderName = "brine.state_runs"
	pollEvery  = 50 * time.Millisecond
	// MaxQueue bounds the runs that may wait.
	MaxQueue = 100
)

// Holder is a run that is going on, or waiting.
type Holder struct {
	Fun string `json:"fun"`
	JID string `json:"jid"`
	PID int    `json:"pid"`

	number int
}

// Busy lists the runs that are in the way.
type Busy []Holder

func (b Busy) Error() string { return fmt.Sprintf("%d other state runs are going on", len(b)) }

// Rule says what to do about other runs. The zero Rule gives up at once.
type Rule struct {
	// Beside goes ahead regardless.
	Beside bool
	// Queue waits, unless that many runs are there already.
	Queue int
}

// Take waits for a run's turn, or fails with Busy. Runs that wait go in the order in which they came.
func Take(ctx context.Context, cacheDir string, own Holder, rule Rule) (release func(), err error) {
	folder := filepath.Join(cacheDir, folderName)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	var ticket *os.File
	err = inspect(folder, func(others []Holder) (err error) {
		if len(others) > 0 && !rule.Beside && len(others) >= min(rule.Queue, MaxQueue) {
			return Busy(others)
		}
		if len(others) > 0 {
			own.number = others[len(others)-1].number + 1
		}
		ticket, err = issue(filepath.Join(folder, strconv.Itoa(own.number)), own)
		return err
	})
	if err != nil {
		return nil, err
	}
	release = func() {
		_ = os.Remove(ticket.Name()) // if it stays, the next run clears it away
		_ = ticket.Close()
	}
	if !rule.Beside && own.number > 0 {
		if err := await(ctx, folder, own.number); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func issue(path string, own Holder) (*os.File, error) {
	ticket, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	// A full disk must not stop the run that would free it, and the lock needs no content.
	_ = json.NewEncoder(ticket).Encode(own)
	if err := lock(ticket); err != nil {
		return nil, errors.Join(err, ticket.Close())
	}
	return ticket, nil
}

func await(ctx context.Context, folder string, number int) error {
	for {
		first := true
		if err := inspect(folder, func(all []Holder) error {
			first = len(all) == 0 || all[0].number >= number
			return nil
		}); err != nil || first {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the state run was still waiting for its turn: %w", context.Cause(ctx))
		case <-time.After(pollEvery):
		}
	}
}

// Holders lists the runs that are going on or waiting, oldest first.
func Holders(cacheDir string) (holders []Holder, err error) {
	err = inspect(filepath.Join(cacheDir, folderName), func(all []Holder) error {
		holders = all
		return nil
	})
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return holders, err
}

// inspect gives use the living holders, while no other can join.
func inspect(folder string, use func([]Holder) error) error {
	gate, err := openGate(folder)
	if err != nil {
		return err
	}
	defer gate.Close()
	if err := lock(gate); err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var holders []Holder
	for _, entry := range entries {
		if holder, alive := read(filepath.Join(folder, entry.Name())); alive {
			holders = append(holders, holder)
		}
	}
	slices.SortFunc(holders, func(a, b Holder) int { return a.number - b.number })
	return use(holders)
}

func read(path string) (holder Holder, alive bool) {
	ticket, err := os.Open(path)
	if err != nil {
		return holder, false
	}
	if !isLocked(ticket) {
		_, _ = ticket.Close(), os.Remove(path) // Windows removes no open file
		return holder, false
	}
	defer ticket.Close()
	content, _ := io.ReadAll(ticket)
	_ = json.Unmarshal(content, &holder) // a nameless run is in the way all the same
	holder.number, _ = strconv.Atoi(filepath.Base(path))
	return holder, true
}
