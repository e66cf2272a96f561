package yaml

// MaxMarks bounds a document before it is parsed. The parser takes up to a
// kilobyte for each value, so a count of its nodes would come too late.
const MaxMarks = 1_000_000

// Cost is about the most bytes that it takes to load text, as YAML or as JSON.
func Cost(text string) int { return 4*len(text) + min(countMarks(text), MaxMarks)<<10 }

// countMarks counts what may introduce a value, without telling text from structure.
func countMarks[Text string | []byte](text Text) int {
	marks := 0
	for i := range len(text) {
		switch text[i] {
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
