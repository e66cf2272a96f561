package agent

import (
	"errors"
	"fmt"
	"testing"

	"brine/internal/testfleet"
	"brine/internal/value"
	"brine/internal/wire"
)

func TestWhichAnswerTheHeldPillarKeeps(t *testing.T) {
	type answer struct {
		ticket  int64
		data    string // none for a request that failed
		failure error
	}
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		answers []answer
		want    string // data, stale, usable for jobs, usable for targets
	}{
		"a slow older answer":                    {[]answer{{2, "new", nil}, {1, "old", nil}}, "new false true true"},
		"a slow older failure":                   {[]answer{{2, "new", nil}, {1, "bad", broken}}, "new false true true"},
		"an error after a good one":              {[]answer{{1, "good", nil}, {2, "bad", broken}}, "good true true true"},
		"a slow good master beside a broken one": {[]answer{{2, "bad", broken}, {1, "good", nil}}, "good true true true"},
		"only an error":                          {[]answer{{1, "bad", broken}}, "bad true true false"},
		"no answer at all":                       {[]answer{{1, "", broken}}, " true false false"},
		"mended":                                 {[]answer{{1, "bad", broken}, {2, "good", nil}}, "good false true true"},
	} {
		held := newHeldPillar()
		for _, a := range c.answers {
			var got wire.Pillar
			if a.data != "" {
				got.Data = value.NewDict().SetStr("is", a.data)
			}
			held.settle(a.ticket, "m", got, a.failure)
		}
		testfleet.Expect(t, name, fmt.Sprintf("%s %v %v %v", held.data.Str("is"), held.status().Stale, held.missing(false) == nil, held.missing(true) == nil), c.want)
	}
}
