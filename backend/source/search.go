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

// Stored returns the newest stored or recorded events that the query picks, oldest first.
// Where the source keeps none, the error says why.
func (s Source) Stored(ctx context.Context, q Query) ([]Observation, error) {
	q = q.withDefaults()
	if err := s.CheckHistory(); err != nil {
		return nil, err
	}
	if s.recording != nil {
		return q.among(ctx, s.recording.replay(s.rename))
	}
	if s.master.asksRemote() {
		return s.master.remote.search(ctx, s.name, q)
	}
	return q.inFile(ctx, s.name, s.master.historyPath())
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

func (q Query) inFile(ctx context.Context, name, path string) (found []Observation, _ error) {
	file, err := history.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	weight := 0
	for e, err := range file.EventsBack(ctx, q.Since, q.Before, q.storedAsTyped()...) {
		if err != nil {
			return nil, err
		}
		if fact, isEvent := storedFact(e.Event).(Event); isEvent && q.Picks(fact) {
			found, weight = append(found, Observation{name, e.Received, fact}), weight+fact.Weight
		}
		if len(found) == q.Limit || weight > maxQueueBytes {
			break
		}
	}
	slices.Reverse(found)
	return found, nil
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
