package textedit

import (
	"slices"
	"sort"

	"github.com/pmezard/go-difflib/difflib"
)

const (
	// exactLines is how long texts may be for difflib to compare them whole. Its time grows with lines times changes.
	exactLines = 2000
	// pieceLines is how much of a longer text it is given at once.
	pieceLines = 400
)

// change puts the lines from J1 to J2 of the new text in the place of those from I1 to I2 of the old.
type change = difflib.OpCode

// changes lists the differences in order. Long texts are first parted at lines that each has just once.
func changes(before, after []string) (all []change) {
	compare := func(c change) {
		for _, op := range difflib.NewMatcher(before[c.I1:c.I2], after[c.J1:c.J2]).GetOpCodes() {
			if op.Tag != 'e' {
				all = append(all, change{I1: c.I1 + op.I1, I2: c.I1 + op.I2, J1: c.J1 + op.J1, J2: c.J1 + op.J2})
			}
		}
	}
	if max(len(before), len(after)) <= exactLines {
		compare(change{I2: len(before), J2: len(after)})
		return all
	}
	i, j := 0, 0
	for _, anchor := range append(anchors(before, after), [2]int{len(before), len(after)}) {
		endI, endJ := anchor[0], anchor[1]
		for i < endI && j < endJ && before[endI-1] == after[endJ-1] {
			endI, endJ = endI-1, endJ-1
		}
		for i < endI || j < endJ {
			if i < endI && j < endJ && before[i] == after[j] {
				i, j = i+1, j+1
				continue
			}
			piece := change{I1: i, I2: min(i+pieceLines, endI), J1: j, J2: min(j+pieceLines, endJ)}
			compare(piece)
			i, j = piece.I2, piece.J2
		}
		i, j = anchor[0]+1, anchor[1]+1
	}
	return all
}

// anchors returns the places, in both texts, of the most lines that each has once and in the same order.
func anchors(before, after []string) [][2]int {
	const repeated = -1
	once := func(lines []string) map[string]int {
		places := make(map[string]int, len(lines))
		for i, line := range lines {
			if _, seen := places[line]; seen {
				i = repeated
			}
			places[line] = i
		}
		return places
	}
	type link struct {
		at      [2]int
		earlier *link
	}
	var ends []*link // of the best chain of each length
	inBefore, inAfter := once(before), once(after)
	for i, line := range before {
		j, shared := inAfter[line]
		if !shared || j == repeated || inBefore[line] == repeated {
			continue
		}
		length, next := sort.Search(len(ends), func(n int) bool { return ends[n].at[1] > j }), &link{at: [2]int{i, j}}
		if length > 0 {
			next.earlier = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, nil)
		}
		ends[length] = next
	}
	if len(ends) == 0 {
		return nil
	}
	var chain [][2]int
	for l := ends[len(ends)-1]; l != nil; l = l.earlier {
		chain = append(chain, l.at)
	}
	slices.Reverse(chain)
	return chain
}
