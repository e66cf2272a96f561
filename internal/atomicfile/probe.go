package atomicfile

import (
	"errors"
	"os"
	"sync"
)

// Probe fails unless dir takes a new file of size bytes.
func Probe(dir string, size int) error {
	file, err := os.CreateTemp(dir, ".brine-*")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.Write(make([]byte, size))
		err = errors.Join(err, file.Close())
	}
	return naming(dir, err)
}

// Trouble remembers that a folder could not be written, until it can. The zero value is none.
type Trouble struct {
	mu      sync.Mutex
	failure error
}

// Note takes the failure of a write.
func (t *Trouble) Note(failure error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = failure
}

// Check returns the failure that was noted, for as long as dir takes no file.
func (t *Trouble) Check(dir string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure != nil && Probe(dir, 1) == nil {
		t.failure = nil
	}
	return t.failure
}
