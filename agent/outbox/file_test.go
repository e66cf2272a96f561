package outbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// sample is a file of four events, and where each ends in it.
func sample(t *testing.T) (r *rig, content []byte, ends []int) {
	r = newRig(t, Config{})
	ends = []int{r.size()}
	for _, tag := range []string{"one", "two", "three", "four"} {
		r.put(0, tag)
		ends = append(ends, r.size())
	}
	content, err := os.ReadFile(r.path)
	must(t, err)
	return r, content, ends
}

func (r *rig) size() int {
	info, err := os.Stat(r.path)
	must(r.t, err)
	return int(info.Size())
}

// read returns what a file with this content yields. It spares the syncs of a real restart.
func (r *rig) read(content []byte) (tags []string, damaged int64) {
	r.t.Helper()
	must(r.t, os.WriteFile(r.path, content, 0o600))
	_, found, err := OpenFile(r.path)
	must(r.t, err)
	r.Box = Open(r.limits, &noDisk{}, found, r.now)
	return strings.Fields(r.connect("a")), r.lost().Damaged
}

func TestATornWriteAtEveryOffset(t *testing.T) {
	r, content, ends := sample(t)
	for size := range len(content) + 1 {
		whole, clean := slices.BinarySearch(ends[1:], size)
		if clean {
			whole++
		}
		tags, damaged := r.read(content[:size])
		expect(t, "events", tags, []string{"one", "two", "three", "four"}[:whole])
		if size > ends[0] {
			expect(t, "damage reported", damaged == 1, !clean)
		}
	}
}

func TestWritingGoesOnAfterATornWrite(t *testing.T) {
	r, _, ends := sample(t)
	must(t, os.Truncate(r.path, int64(ends[4]-3)))
	r.restart().put(0, "five")
	expect(t, "events", r.restart().connect("a"), "one two three five")
	expect(t, "reported", r.report(), Dropped{Damaged: 1})
}

// This takes in the header and the first frame's marker.
func TestDamageToAnyByteCostsAtMostItsRecord(t *testing.T) {
	r, content, ends := sample(t)
	for offset := range content {
		broken := bytes.Clone(content)
		broken[offset] ^= 0xff
		want := []string{"one", "two", "three", "four"}
		if hit, _ := slices.BinarySearch(ends, offset+1); hit > 0 {
			want = slices.Delete(want, hit-1, hit)
		}
		tags, damaged := r.read(broken)
		expect(t, "events", tags, want)
		expect(t, "damaged", damaged, 1)
	}
}

func TestAZeroedStretch(t *testing.T) {
	r, content, ends := sample(t)
	for want, stretch := range map[string][2]int{"two three four": {0, ends[1] - 1}, "one four": {ends[2] - 9, ends[2] + 30}, "": {0, len(content)}} {
		broken := bytes.Clone(content)
		clear(broken[stretch[0]:stretch[1]])
		tags, damaged := r.read(broken)
		expect(t, "events", strings.Join(tags, " "), want)
		expect(t, "damaged", damaged, 1)
	}
}

func TestAJobThatPrintsAnOutboxAddsNoMessages(t *testing.T) {
	_, other, _ := sample(t)
	r := newRig(t, Config{})
	r.begin("1", "a", "")
	start := r.size()
	r.end("1", string(other))
	r.put(0, "real")
	content, err := os.ReadFile(r.path)
	must(t, err)
	content[start]++
	tags, _ := r.read(content)
	expect(t, "messages", tags, []string{"real", "1=interrupted"})
}

// testdata/version1 must open for ever. Never regenerate it.
func TestFormatVersion1(t *testing.T) {
	content, err := os.ReadFile("testdata/version1")
	must(t, err)
	r := rigAt(t, filepath.Join(t.TempDir(), "outbox"), Config{Epoch: "new", MaxAge: 24 * time.Hour})
	must(t, os.WriteFile(r.path, content, 0o600))
	expect(t, "drops", r.restart().report(), Dropped{Events: 1})
	expect(t, "a job of long ago", r.begin("1", "a", ""), false)
	expect(t, "a once key", r.begin("9", "a", "key"), false)
	expect(t, "for a", r.connect("a"), "drops waiting 3=interrupted drops 9=first")
	expect(t, "for b", r.connect("b"), "2=second")
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "outbox")
	const content = "brine outbox 2\nanything"
	must(t, os.WriteFile(path, []byte(content), 0o600))
	if _, _, err := OpenFile(path); err == nil || !strings.Contains(err.Error(), path+" was written by a newer brine") {
		t.Fatalf("got %v", err)
	}
	after, err := os.ReadFile(path)
	must(t, err)
	expect(t, "content", string(after), content)
}

func TestTheFileShrinksOnceDeliveredAndIsPrivate(t *testing.T) {
	r := newRig(t, Config{})
	r.put(rewriteAfter/2, slices.Repeat([]string{"tag"}, 12)...)
	r.connect("a")
	info, err := os.Stat(r.path)
	must(t, err)
	if info.Size() > 2*rewriteAfter || info.Mode().Perm() != 0o600 {
		t.Errorf("%d bytes, mode %v", info.Size(), info.Mode())
	}
}

func TestAppendingGoesOnWithNoRoomForARewrite(t *testing.T) {
	r := newRig(t, Config{})
	must(t, os.MkdirAll(filepath.Join(r.path+".new", "in the way"), 0o700))
	r.put(rewriteAfter, "one", "two")
	expect(t, "unsaved", r.Unsaved(), false)
	expect(t, "events", r.restart().connect("a"), "one two")
}
