// Package fallback hands a job to a stock salt-call and reads its answer.
package fallback

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"brine/internal/config"
	"brine/internal/function"
	"brine/internal/process"
	"brine/internal/value"
	"brine/internal/yaml"
)

// guardVariable stops a salt_fallback that leads back to brine from calling itself for ever.
const guardVariable = "BRINE_IN_FALLBACK"

// SaltCall is a stock salt-call that works from this minion's configuration and keys.
type SaltCall struct {
	Program string
	// Opts is the configuration in force, with what flags have changed.
	Opts *value.Dict
	// Master, if set, is the one of several to take files and pillar from.
	Master string
}

// Answer is what Salt returned.
type Answer struct {
	Return  value.Value
	Retcode int
	// Out names an outputter, or is empty.
	Out string
}

// Run runs one function. Salt sends no return of its own, and ends when ctx does.
func (s SaltCall) Run(ctx context.Context, fun string, args []value.Value, kwargs *value.Dict) (Answer, error) {
	if os.Getenv(guardVariable) != "" {
		return Answer{}, fmt.Errorf("salt_fallback must be a stock salt-call, but %s leads back to brine", s.Program)
	}
	for key := range kwargs.All() {
		// Salt reads a line for each argument, so any other name could pass for further ones.
		if _, read := function.SplitArgs([]value.Value{value.Str(value.Text(key) + "=0")}); !read.Has(value.Text(key)) {
			return Answer{}, function.Errorf(function.Invalid, "salt_fallback cannot pass a keyword named %s", value.Repr(key))
		}
	}
	folder, err := os.MkdirTemp("", "brine-fallback-")
	if err != nil {
		return Answer{}, err
	}
	defer os.RemoveAll(folder)
	// Custom code may print, so the answer goes to a file. Arguments may be secret, so they stay off the command line.
	answerFile := filepath.Join(folder, "answer.json")
	flags := append(s.flags(), "--metadata", "--out=json", "--out-file="+answerFile)
	ran, err := process.Run(ctx, process.Command{
		Args: slices.Concat([]string{s.Program}, flags, []string{"--args-stdin", "--", fun}),
		// Salt resets every flag that standard input does not repeat, the config folder included.
		Stdin: strings.Join(flags, "\n") + "\n--\n" + argumentLines(args, kwargs), Dir: "/",
		Env: append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "NOTIFY_SOCKET=") }), guardVariable+"=1"),
	})
	if err != nil {
		return Answer{}, fmt.Errorf("salt_fallback %s: %w", s.Program, err)
	}
	written, _ := os.ReadFile(answerFile) // Salt writes none when it fails
	decoded, _ := value.RequireDict(value.DecodeJSON(string(bytes.TrimSpace(written))))
	if fields := decoded.Dict("local"); fields.Has("return") {
		answer := Answer{fields.Get("return"), int(fields.Int("retcode")), fields.Str("out")}
		if !fields.Has("retcode") {
			answer.Retcode = 1
		}
		return answer, nil
	}
	return Answer{}, fmt.Errorf("salt_fallback %s gave no answer and ended with status %d: %s", s.Program, ran.Status, cmp.Or(strings.TrimSpace(ran.Stderr), strings.TrimSpace(ran.Stdout)))
}

// flags repeat what brine's own command line may have changed.
func (s SaltCall) flags() []string {
	dir := filepath.Dir(s.Opts.Str("conf_file"))
	flags := []string{"--config-dir=" + dir, "--id=" + s.Opts.Str("id"), "--no-return-event"}
	if s.Opts.Str("file_client") == "local" {
		flags = append(flags, "--local")
	} else if s.Master != "" {
		flags = append(flags, "--master="+s.Master)
	}
	written, err := config.LoadMinion(dir)
	if err != nil {
		return flags // Salt will say what is wrong with the files
	}
	for _, override := range [][2]string{{"master", "--master="}, {"cachedir", "--cachedir="}, {"file_roots", "--file-root="}, {"pillar_roots", "--pillar-root="}} {
		held := s.Opts.Get(override[0])
		if roots, isMap := held.(*value.Dict); !value.Equal(held, written.Opts.Get(override[0])) && isMap {
			for _, root := range value.Strings(roots.Get("base")) {
				flags = append(flags, override[1]+root)
			}
		} else if text, isText := held.(value.Str); isText && !value.Equal(held, written.Opts.Get(override[0])) {
			flags = append(flags, override[1]+string(text))
		}
	}
	return flags
}

func argumentLines(args []value.Value, kwargs *value.Dict) string {
	var lines strings.Builder
	for _, arg := range args {
		lines.WriteString(flow(arg) + "\n")
	}
	for key, arg := range kwargs.All() {
		if name := value.Text(key); !strings.HasPrefix(name, "__pub_") {
			lines.WriteString(name + "=" + flow(arg) + "\n")
		}
	}
	return lines.String()
}

// flow writes v as one line of YAML that Salt reads back unchanged. Salt would not parse text that holds a #.
func flow(v value.Value) string {
	if text, ok := value.AsString(v); ok {
		return strings.ReplaceAll(yaml.DoubleQuoted(text, yaml.DumpOptions{Width: -1, ASCII: true}), "#", `\x23`)
	}
	var parts []string
	if d, ok := v.(*value.Dict); ok {
		for key, item := range d.All() {
			parts = append(parts, flow(key)+": "+flow(item))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if items, ok := value.AsItems(v); ok {
		for _, item := range items {
			parts = append(parts, flow(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	scalar, _, _ := strings.Cut(yaml.Dump(v, yaml.DumpOptions{}), "\n")
	return scalar
}
