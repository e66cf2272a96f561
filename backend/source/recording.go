package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"brine/internal/value"
)

const (
	versionKey       = "brine_recording"
	recordingVersion = 1
	maxLineBytes     = 256 << 20
	maxRecordedNames = 256
)

// recording is a file that --record wrote, or the plain output of --json, which has no header.
type recording struct {
	path  string
	names []string
}

// openRecording reads the whole file, so that a fault is reported before anything is shown.
func openRecording(path string) (*recording, error) {
	r := &recording{path: path}
	for o, err := range r.records() {
		if err != nil {
			return nil, err
		}
		if !slices.Contains(r.names, o.Source) {
			if r.names = append(r.names, o.Source); len(r.names) > maxRecordedNames {
				return nil, fmt.Errorf("it holds more than %d sources", maxRecordedNames)
			}
		}
	}
	if len(r.names) == 0 {
		return nil, errors.New("the file holds no records")
	}
	return r, nil
}

// replay gives the records under their new names, and supplies what plain --json output leaves out.
func (r *recording) replay(rename func(string) string) past {
	return func(yield func(Observation, error) bool) {
		described, bare, connected := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for o, err := range r.records() {
			if err != nil {
				yield(o, err)
				return
			}
			o.Source = rename(o.Source)
			var facts []Fact
			if _, ok := o.Fact.(Description); !ok && !described[o.Source] {
				facts, bare[o.Source] = append(facts, Description{Where: r.path, Recorded: true}), true
			}
			described[o.Source] = true
			if _, ok := o.Fact.(Event); ok && bare[o.Source] && !connected[o.Source] {
				facts, connected[o.Source] = append(facts, Connected{}), true
			}
			if gap, ok := o.Fact.(Gap); ok && gap.Down {
				connected[o.Source] = false
			}
			for _, fact := range append(facts, o.Fact) {
				if !yield(Observation{o.Source, o.Time, fact}, nil) {
					return
				}
			}
		}
	}
}

func (r *recording) records() past {
	return func(yield func(Observation, error) bool) {
		file, err := os.Open(r.path)
		if err != nil {
			yield(Observation{}, err)
			return
		}
		defer file.Close()
		var last Observation
		lines, begun, unfinished := bufio.NewScanner(file), false, false
		lines.Buffer(nil, maxLineBytes)
		lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			unfinished = atEOF && !bytes.Contains(data, []byte("\n"))
			return bufio.ScanLines(data, atEOF)
		})
		number := 1
		for ; lines.Scan(); number++ {
			o, err := parseRecord(lines.Bytes())
			if _, cut := errors.AsType[*value.JSONError](err); cut && unfinished && last.Fact != nil {
				o, err = Observation{last.Source, last.Time, Gap{Reason: "the recording ends in the middle of a record", Missed: 1}}, nil
			}
			switch {
			case err != nil && !begun && !errors.Is(err, errNewer):
				err = fmt.Errorf("%s is not a recording (line %d: %w); for a master, give its config folder", r.path, number, err)
			case err != nil:
				err = fmt.Errorf("%s, line %d: %w", r.path, number, err)
			}
			begun = begun || o.Fact != nil || bytes.Contains(lines.Bytes(), []byte(versionKey))
			if err == nil && o.Fact == nil {
				continue
			}
			if last = o; !yield(o, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(Observation{}, fmt.Errorf("%s, line %d: it is longer than %d MiB", r.path, number, maxLineBytes>>20))
		} else if err != nil {
			yield(Observation{}, fmt.Errorf("%s: %w", r.path, err))
		}
	}
}

var errNewer = fmt.Errorf("this brine reads recordings of version %d", recordingVersion)

// parseRecord gives no fact for a header or a blank line.
func parseRecord(text []byte) (Observation, error) {
	if len(bytes.Trim(text, " \t\r\ufeff")) == 0 {
		return Observation{}, nil
	}
	line, err := value.RequireDict(value.DecodeJSON(string(text)))
	switch {
	case err != nil:
		return Observation{}, err
	case !line.Has(versionKey):
		return parseLine(line)
	case line.Int(versionKey) != recordingVersion:
		return Observation{}, fmt.Errorf("%w, and this one is version %s", errNewer, value.JSON(line.Get(versionKey)))
	}
	return Observation{}, nil
}
