package yaml

// MaxMarks bounds a document before it is parsed. The parser takes up to a
// kilobyte for each value, so a count of its nodes would come too late.
const MaxMarks = 1_000_000

// countMarks counts what may introduce a value, without telling text from structure.
func countMarks(text []byte) int {
	marks := 0
	for i, c := range text {
		switch c {
		case ',', '[', '{':
			marks++
		case ':', '-', '?':
			if i+1 == len(text) || text[i+1] <= ' ' {
				marks++
			}
		}
	}
	return marks
}
