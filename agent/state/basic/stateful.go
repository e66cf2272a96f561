package basic

import (
	"fmt"
	"strings"

	"brine/agent/state/step"
	"brine/internal/function/common"
	"brine/internal/value"
)

// reinterpret takes the changes and the comment from what a stateful command printed:
// a JSON object, or a last line of name=value pairs.
func reinterpret(result step.Result) (step.Result, error) {
	ran, stdout := result.Changes, result.Changes.Str("stdout")
	if result.Changes, result.Comment = nil, ""; stdout == "" {
		result.Comment = ran.Str("stderr")
		return result, nil
	}
	decoded, notJSON := value.DecodeJSON(stdout)
	said, isObject := decoded.(*value.Dict)
	before := ""
	if notJSON != nil {
		end := strings.LastIndexByte(strings.TrimRight(stdout, " \t\r\n"), '\n')
		if before, said = stdout[:max(end, 0)], pairs(stdout[end+1:]); said == nil {
			return step.Result{Comment: "Failed parsing script output! Stdout must be JSON or a line of name=value pairs.", Changes: ran}, nil
		}
	} else if !isObject {
		return step.Result{Comment: "script JSON output must be a JSON object (e.g., {})!"}, nil
	}
	if comment, given := said.Lookup("comment"); given {
		result.Comment = commentOf(comment)
		said.Delete("comment")
	}
	switch changed, given := said.Lookup("changed"); strings.ToLower(value.Text(changed)) {
	case "true", "yes", "1":
		result.Changes = said.Copy().Update(ran).Update(said).SetStr("stdout", before)
	case "false", "no", "0":
	default:
		if given {
			return step.Result{}, fmt.Errorf("Failed parsing boolean value: %s", value.Text(changed))
		}
	}
	return result, nil
}

// pairs returns nil for a line that is anything but name=value words.
func pairs(line string) *value.Dict {
	words, err := common.SplitWords(line)
	if err != nil {
		return nil
	}
	all := value.NewDict()
	for _, word := range words {
		if strings.Count(word, "=") != 1 {
			return nil
		}
		name, text, _ := strings.Cut(word, "=")
		all.SetStr(name, text)
	}
	return all
}
