package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"brine/internal/atomicfile"
	"brine/internal/event"
	"brine/internal/history"
	"brine/internal/metrics"
	"brine/internal/value"
)

const (
	// RepairedTag is the event that a repair leaves in the new file.
	RepairedTag = "brine/history/repaired"
	keptInfix   = ".damaged-"
	// Writes wait for a repair, so each table gets only this long. The rest stays in the damaged file.
	tablePatience = 20 * time.Second
	// Tries at a repair are this far apart at least, and take at most a tenth of the time.
	repairPause = 2 * time.Second
)

// Repairs counts the times that the file was replaced since it was opened.
func (s *Store) Repairs() int64 { return s.repairs.Load() }

// Describe adds the count of the damaged files that repairs have left, which lasts until someone has dealt with them.
func (s *Store) Describe(r *metrics.Registry, labels ...string) {
	r.Gauge("brine_history_damaged_files", "Damaged files that were set aside, and are still there.", func() float64 { return float64(len(s.kept())) }, labels...)
}

func (s *Store) kept() (paths []string) {
	entries, _ := os.ReadDir(filepath.Dir(s.path)) // Check tells of a folder that is out of reach
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, filepath.Base(s.path)+keptInfix) && !strings.HasSuffix(name, "-wal") && !strings.HasSuffix(name, "-shm") {
			paths = append(paths, filepath.Join(filepath.Dir(s.path), name))
		}
	}
	return paths
}

// checkPlace fails for a file that was removed, replaced or cut short. SQLite would write on, and all be lost at the next start.
func (s *Store) checkPlace() error {
	now, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.file) {
		return fmt.Errorf("%w: it was removed or replaced while in use", history.ErrDamaged)
	}
	if err != nil {
		return err
	}
	if now.Size() < s.file.Size() {
		// VACUUM shrinks it too.
		if size, err := (&Tx{s}).number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"); err != nil || now.Size() < size {
			return fmt.Errorf("%w: it was cut short while in use", history.ErrDamaged)
		}
	}
	s.file = now
	if sizeOf(s.path+"-wal") < s.logBytes && !s.logIsEmpty() {
		return fmt.Errorf("%w: its write-ahead log was removed or cut short while in use", history.ErrDamaged)
	}
	return nil
}

// logIsEmpty is true after another program's checkpoint has cut the write-ahead log short.
func (s *Store) logIsEmpty() bool {
	var busy, frames, copied int
	err := s.conn.QueryRowContext(context.Background(), "PRAGMA wal_checkpoint(noop)").Scan(&busy, &frames, &copied)
	return err == nil && frames == 0 && sizeOf(s.path+"-wal") == 0
}

// checkLog fails for a write-ahead log that SQLite would throw away without a word.
func (s *Store) checkLog() error {
	log, err := os.Open(s.path + "-wal")
	if err != nil {
		return nil //nolint:nilerr // usually there is none, and SQLite tells of anything else
	}
	defer log.Close()
	magic := make([]byte, 3)
	switch n, _ := log.Read(magic); {
	case n > 0 && sizeOf(s.path) == 0:
		return fmt.Errorf("%w: it is empty, and its write-ahead log is not", history.ErrDamaged)
	case n > 0 && string(magic) != "\x37\x7f\x06":
		return fmt.Errorf("%w: its write-ahead log has a broken header", history.ErrDamaged)
	}
	return nil
}

// mend repairs known damage, unless the last try was too lately, and reports whether it did.
func (s *Store) mend() bool {
	began := time.Now()
	if s.damage == nil || began.Before(s.nextRepair) {
		return false
	}
	err := s.repair(context.Background(), s.damage)
	s.nextRepair = time.Now().Add(max(repairPause, 9*time.Since(began)))
	if err != nil {
		s.log.Error("the history is damaged and cannot be repaired yet; that takes room for a copy", "file", s.path, "damage", s.damage, "error", err)
		return false
	}
	s.damage = nil
	return true
}

// repair puts a file with what can be read in the place of the damaged one, which is kept under another name.
func (s *Store) repair(ctx context.Context, damage error) error {
	now := time.Now()
	draft, kept := s.path+".repair", s.path+keptInfix+now.UTC().Format("20060102T150405.000Z")
	defer os.Remove(draft)
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	found, err := s.salvage(ctx, draft)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(s.path); err != nil {
		kept = ""
	}
	report := value.NewDict().SetStr("damage", damage.Error()).SetStr("kept", kept).
		Set("rows", value.Int(found.Rows)).Set("incomplete", value.FromStrings(found.Incomplete))
	if err := s.sign(ctx, draft, event.Stamped(RepairedTag, report, now), now); err != nil {
		return err
	}
	if err := s.replace(draft, kept); err != nil {
		return err
	}
	s.repairs.Add(1)
	s.log.Error("the history was damaged, and goes on in a new file with what could be read", "file", s.path, "damage", damage,
		"kept", kept, "rows_saved", found.Rows, "incomplete_tables", strings.Join(found.Incomplete, ","))
	return nil
}

// salvage reads through the writer's connection if there is one, since that may hold pages which the disk has lost.
func (s *Store) salvage(ctx context.Context, draft string) (history.Salvaged, error) {
	if s.conn != nil {
		return history.Salvage(ctx, s.conn, draft, tablePatience)
	}
	if sizeOf(s.path) <= 0 { // opening it would delete its write-ahead log
		return history.Salvage(ctx, nil, draft, tablePatience)
	}
	db, err := history.Connect(s.path, url.Values{"mode": {"ro"}})
	if err != nil {
		return history.Salvaged{}, err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return history.Salvaged{}, err
	}
	defer conn.Close()
	return history.Salvage(ctx, conn, draft, tablePatience)
}

// sizeOf is -1 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}

// sign adds the repair's event, above every id that this process has used: a cluster must not see one twice.
func (s *Store) sign(ctx context.Context, draft string, e event.Event, now time.Time) error {
	db, err := history.Connect(draft, url.Values{"_pragma": {"journal_mode(memory)"}})
	if err != nil {
		return err
	}
	packed, _ := value.Pack(e.Data) // it is flat
	_, err = db.ExecContext(ctx, "INSERT INTO events (id, time, tag, data) SELECT 1 + max(?, ifnull(max(id), 0)), ?, ?, ? FROM events",
		s.lastEvent, now.UnixMicro(), e.Tag, packed)
	return errors.Join(err, db.Close())
}

// replace leaves the writer closed. The path is never without a file, and the new one never meets the old one's log.
func (s *Store) replace(draft, kept string) error {
	for _, suffix := range []string{"", "-wal"} {
		if kept == "" {
			break
		}
		if err := os.Link(s.path+suffix, kept+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			_ = os.Remove(kept)
			return err
		}
	}
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Remove(s.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Rename(draft, s.path); err != nil {
		return err
	}
	atomicfile.SyncDir(filepath.Dir(s.path))
	_ = s.closeWriter() // SQLite leaves a file that has moved as it is
	return nil
}
