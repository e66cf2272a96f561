package source

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"brine/internal/history"
	"brine/internal/value"
)

// MaxFound bounds the answer to a Query.
const MaxFound = 5000

// Words have no index, which would cost a master more than storing the events does. So a search
// of a file goes back in slices, and pauses to show what it has.
const (
	searchSlice = 1000
	searchPause = 20 * time.Millisecond
)

// Query picks stored events. Every field may be left out.
type Query struct {
	Since, Before time.Time
	Words         []string // each must occur in the tag or the masked data, in any case
	Limit         int      // at most MaxFound
}

func endOfTime() time.Time { return time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC) }

func (q Query) withDefaults() Query {
	q.Limit = min(cmp.Or(max(q.Limit, 0), MaxFound), MaxFound)
	if q.Before.IsZero() {
		q.Before = endOfTime()
	}
	return q
}

// Found is what a search has found so far.
type Found struct {
	Events []Observation // oldest first
	// Paused is zero at the end. Otherwise, the events before it are yet to be searched.
	Paused time.Time
	weight int
}

// Search looks for the newest stored or recorded events that the query picks, from where it paused.
// Where the source keeps none, the error says why.
func (s Source) Search(ctx context.Context, q Query, sofar Found) (found Found, err error) {
	q = q.withDefaults()
	switch err = s.CheckHistory(); {
	case err != nil:
	case s.recording != nil:
		found.Events, err = q.among(ctx, s.recording.replay(s.rename))
	case s.master.asksRemote():
		found.Events, err = s.master.remote.search(ctx, s.name, q)
	default:
		return q.inFile(ctx, s.name, s.master.historyPath(), sofar, searchPause)
	}
	return found, err
}

// Stored is Search with no pause.
func (s Source) Stored(ctx context.Context, q Query) ([]Observation, error) {
	found, err := s.Search(ctx, q, Found{})
	for err == nil && !found.Paused.IsZero() {
		found, err = s.Search(ctx, q, found)
	}
	return found.Events, err
}

// ProbeHistory is CheckHistory that also asks the far side of ssh.
func (s Source) ProbeHistory(ctx context.Context) error {
	if s.master == nil || !s.master.asksRemote() {
		return s.CheckHistory()
	}
	_, err := s.Stored(ctx, Query{Limit: 1})
	return err
}

func (q Query) among(ctx context.Context, records past) (found []Observation, _ error) {
	for o, err := range records {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if !o.Time.Before(q.Since) && o.Time.Before(q.Before) && q.Picks(o.Fact) {
			found = append(found[max(0, len(found)+1-q.Limit):], o)
		}
	}
	return found, nil
}

func (q Query) inFile(ctx context.Context, name, path string, sofar Found, pause time.Duration) (Found, error) {
	began := time.Now()
	file, err := history.Open(ctx, path)
	if err != nil {
		return Found{}, err
	}
	defer file.Close()
	var older []Observation
	weight, before := sofar.weight, cmp.Or(sofar.Paused, q.Before)
	result := func(paused time.Time) (Found, error) {
		slices.Reverse(older)
		return Found{append(older, sofar.Events...), paused, weight}, nil
	}
	for {
		since, err := file.TimeBack(ctx, q.Since, before, searchSlice)
		if err != nil {
			return Found{}, err
		}
		for e, err := range file.EventsBack(ctx, cmp.Or(since, q.Since), before, q.storedAsTyped()...) {
			if err != nil {
				return Found{}, err
			}
			if fact, isEvent := storedFact(e.Event).(Event); isEvent && q.Picks(fact) {
				older, weight = append(older, Observation{name, e.Received, fact}), weight+fact.Weight
			}
			if len(older)+len(sofar.Events) == q.Limit || weight > maxQueueBytes {
				return result(time.Time{})
			}
		}
		if before = since; since.IsZero() || time.Since(began) >= pause {
			return result(since)
		}
	}
}

// storedAsTyped returns the words that can only match text, and so must be in an event's stored bytes.
// SQLite then passes over the other events, which is many times faster than decoding them.
func (q Query) storedAsTyped() (texts []string) {
	const (
		plain         = "abcdefghijklmnopqrstuvwxyz0123456789-_./@"
		spelledByJSON = "true false null nan -infinity base64"
		longestNumber = 19
	)
	for _, word := range q.Words {
		word = strings.ToLower(word)
		isNumber := strings.Trim(word, "0123456789.e-") == "" && strings.Count(word, ".") < 2 && len(word) <= longestNumber
		isTime := strings.Trim(word, "0123456789.t-") == "" && strings.ContainsAny(word, "t-")
		if strings.Trim(word, plain) == "" && !isNumber && !isTime && !strings.Contains(spelledByJSON, word) {
			texts = append(texts, word)
		}
	}
	return texts
}

// Picks matches the words. It looks only at what is shown, so that a search cannot be used to guess a masked value.
func (q Query) Picks(fact Fact) bool {
	e, isEvent := fact.(Event)
	if !isEvent || len(q.Words) == 0 {
		return isEvent
	}
	e, _ = e.Masked()
	text := strings.ToLower(e.Tag + " " + value.JSON(e.Data))
	return !slices.ContainsFunc(q.Words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
}
