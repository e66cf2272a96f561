// Package debconf reads and sets the answers that Debian packages are configured with.
package debconf

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"brine/agent/system/tool"
	"brine/internal/process"
)

// Answer is the answer to one question of one package.
type Answer struct{ Package, Question, Type, Value string }

// Answers lists every answer.
func Answers(ctx context.Context) ([]Answer, error) {
	if !tool.Installed("debconf-get-selections") {
		return nil, errors.New("debconf-utils is not installed")
	}
	out, err := tool.Checked(tool.Run(ctx, "debconf-get-selections"))
	return Parse(out.Stdout), err
}

// Parse reads answers in the format of debconf-set-selections.
func Parse(text string) []Answer {
	var answers []Answer
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", ""), "\n") {
		var words [3]string
		for i := range words {
			line = strings.TrimLeft(line, " \t")
			end := strings.IndexAny(line+" ", " \t")
			words[i], line = line[:end], line[end:]
		}
		if words[2] != "" && !strings.HasPrefix(words[0], "#") {
			answers = append(answers, Answer{words[0], words[1], words[2], strings.TrimSpace(line)})
		}
	}
	return answers
}

// Set stores one answer. It passes through no file, since it may be a password.
func Set(ctx context.Context, a Answer) error {
	if len(strings.Fields(a.Package+" "+a.Question+" "+a.Type)) != 3 || strings.ContainsAny(a.Package+a.Question+a.Type+a.Value, "\r\n") {
		return fmt.Errorf("the answer to %q does not fit on a line of package, question, type and value", a.Question)
	}
	return SetText(ctx, a.Package+" "+a.Question+" "+a.Type+" "+a.Value+"\n")
}

// SetText stores the answers in the text of a selections file.
func SetText(ctx context.Context, text string) error {
	_, err := tool.Checked(tool.RunCommand(ctx, process.Command{Args: []string{"debconf-set-selections"}, Stdin: text}))
	return err
}

// ReadFile fetches a selections file.
func ReadFile(ctx context.Context, machine tool.Machine, source string) (string, error) {
	path, err := machine.Fetch(ctx, source)
	if err != nil {
		return "", err
	}
	return tool.ReadText(path)
}

// SetFile stores the answers in a selections file.
func SetFile(ctx context.Context, machine tool.Machine, source string) error {
	text, err := ReadFile(ctx, machine, source)
	if err != nil {
		return err
	}
	return SetText(ctx, text)
}
