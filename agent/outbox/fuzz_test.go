package outbox

import (
	"bytes"
	"slices"
	"testing"

	"brine/internal/value"
)

// Damage is reported, costs only the records that it touches, and makes none up.
func FuzzDamage(f *testing.F) {
	records := [][]byte{[]byte("first"), []byte("the second"), {}, []byte("fourth"), []byte("last")}
	marker := []byte("\x9c\x17\xe2\x4b\x80\x3d\xf5\x66")
	whole := appendFrames(nil, marker, records)
	f.Add(uint8(25), uint8(3), []byte("\x00\x00\x00\x00"))
	f.Add(uint8(0), uint8(1), []byte{})
	f.Fuzz(func(t *testing.T, at, cut uint8, junk []byte) {
		from := int(at) % len(whole)
		to := min(from+int(cut), len(whole))
		damaged := slices.Concat(whole[:from], junk, whole[to:])
		found, start := readFrames(damaged), 0
		for _, record := range records {
			end := start + frameHeader + len(record)
			if (end <= from || start >= to) && !slices.ContainsFunc(found.Records, func(r []byte) bool { return bytes.Equal(r, record) }) {
				t.Errorf("%q was lost", record)
			}
			start = end
		}
		if sound := appendFrames(nil, marker, found.Records); found.Damaged == 0 && !bytes.Equal(sound, damaged) {
			t.Errorf("no damage was reported, with %q", found.Records)
		}
	})
}

// Whatever records a journal holds, a second start finds what the first made of them, and all of it is delivered.
func FuzzRecords(f *testing.F) {
	disk := &noDisk{}
	r := disk.open(f)
	r.put(0, "event")
	r.job("1", "a", "key", "done")
	r.begin("2", "b", "")
	var seed value.Tuple
	for _, packed := range disk.records {
		record, _ := value.Unpack(packed)
		seed = append(seed, record)
	}
	packed, _ := value.Pack(seed)
	f.Add(packed)
	f.Fuzz(func(t *testing.T, packed []byte) {
		list, _ := value.Unpack(packed)
		records, _ := value.AsItems(list)
		disk := &noDisk{rewrites: 1 << 30} // an epoch that the records do not have
		for _, record := range records {
			packed, _ := value.Pack(record)
			disk.records = append(disk.records, packed)
		}
		first, _ := disk.open(t).Status()
		r := disk.open(t)
		second, _ := r.Status()
		expect(t, "waiting after a restart", second, first)
		for _, master := range r.limits.Masters {
			r.SetRole(master, Active)
			for message, ok := r.Next(master); ok; message, ok = r.Next(master) {
				r.Ack(master, message.Origin)
			}
		}
		left, _ := r.Status()
		expect(t, "left", left, 0)
	})
}
