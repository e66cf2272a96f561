// Package alternatives manages the links under /etc/alternatives.
package alternatives

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/agent/system/program"
	"brine/agent/system/tool"
)

// Run calls update-alternatives, which Red Hat's alternatives also answers to, with an action such as "--set".
func Run(ctx context.Context, action string, operands ...string) (tool.Output, error) {
	checked := operands
	if action == "--install" {
		checked = operands[:len(operands)-1] // a priority may be negative
	}
	if err := program.Operands("name or path of an alternative", checked...); err != nil {
		return tool.Output{}, err
	}
	return tool.Run(ctx, append([]string{"update-alternatives", action}, operands...)...)
}

// Current is the path that an alternative points to, or is empty.
func Current(name string) string {
	path, _ := os.Readlink(filepath.Join("/etc/alternatives", name)) // no link, no path
	return path
}

// Registered reports whether path is one of an alternative's choices.
func Registered(ctx context.Context, name, path string) (bool, error) {
	out, err := Run(ctx, "--display", name)
	return slices.ContainsFunc(out.Lines(), func(line string) bool { return strings.HasPrefix(line, path+" - ") }), err
}

// Automatic reports whether an alternative follows the highest priority.
func Automatic(ctx context.Context, name string) (bool, error) {
	out, err := tool.Checked(Run(ctx, "--display", name))
	first, _, _ := strings.Cut(out.Stdout, "\n")
	return strings.HasSuffix(first, " auto mode") || strings.HasSuffix(first, " is auto."), err
}

// Link is the generic name of an alternative, such as /usr/bin/editor, or is empty.
func Link(name string) (string, error) {
	for _, folder := range []string{"/var/lib/dpkg/alternatives", "/var/lib/alternatives"} {
		text, err := tool.ReadText(filepath.Join(folder, name))
		if err != nil {
			return "", err
		}
		if lines := strings.Split(text, "\n"); len(lines) > 1 {
			return lines[1], nil
		}
	}
	return "", nil
}
