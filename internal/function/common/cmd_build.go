package common

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brine/internal/function"
	"brine/internal/platform"
	"brine/internal/process"
	"brine/internal/target"
	"brine/internal/value"
)

// buildCommand turns a call's arguments into a command, and the form of it that messages show.
func (e *Env) buildCommand(ctx context.Context, c *function.Call) (command process.Command, shown string, err error) {
	shell, err := findShell(cmp.Or(c.Text("shell"), process.Shell()))
	if err != nil {
		return command, "", err
	}
	line, dir, err := e.renderCommand(ctx, c)
	if err != nil {
		return command, "", err
	}
	if command, shown, err = e.arguments(c, line, shell); err != nil {
		return command, "", err
	}
	if command.As, err = account(ctx, c); err != nil {
		return command, "", err
	}
	if command.Dir, err = workingDir(dir, command.As); err != nil {
		return command, "", err
	}
	if command.Umask, err = umask(c); err != nil {
		return command, "", err
	}
	command.Timeout, command.Stdin = c.Seconds("timeout"), c.Text("stdin")
	if !c.Bool("stdin_raw_newlines") {
		command.Stdin = strings.ReplaceAll(command.Stdin, `\n`, "\n")
	}
	command.Env, err = environment(ctx, c, command.As, shell)
	return command, shown, err
}

func findShell(name string) (string, error) {
	if !platform.IsWindows && process.Which(name, "") != "" {
		return name, nil
	}
	if found := process.Find(name); platform.IsWindows && found != "" {
		return found, nil
	}
	return "", fmt.Errorf("The shell %s is not available", name)
}

func (e *Env) renderCommand(ctx context.Context, c *function.Call) (line value.Value, dir string, err error) {
	switch engine := c.Text("template"); engine {
	case "":
		return c.Value("cmd"), c.Text("cwd"), nil
	case "jinja":
	default:
		return nil, "", fmt.Errorf("Attempted to render file paths with unavailable engine %s", engine)
	}
	var rendered [2]string
	for i, name := range []string{"cmd", "cwd"} {
		if !c.Bool(name) {
			continue
		}
		// The shebang keeps one in the command itself from choosing the renderers.
		text, err := e.render(ctx, Template{Path: "<" + name + ">", Saltenv: c.Text("saltenv"), Source: []byte("#!jinja\n" + value.Text(c.Value(name))), Pipeline: "jinja"})
		if err != nil {
			return nil, "", fmt.Errorf("Failed to execute cmd with error: %w", err)
		}
		rendered[i] = strings.TrimPrefix(strings.TrimPrefix(value.Text(text), "#!jinja"), "\n")
	}
	return value.Str(rendered[0]), rendered[1], nil
}

func (e *Env) arguments(c *function.Call, line value.Value, shell string) (command process.Command, shown string, err error) {
	words := value.Strings(line)
	_, isList := value.AsItems(line)
	if !isList {
		text, isText := value.AsString(line)
		if !isText {
			text = value.Text(line)
		}
		line, words = value.Str(text), []string{text}
	}
	if joined := strings.Join(words, " "); c.Job != nil && !e.permits(joined) {
		return command, "", fmt.Errorf(`The shell command "%s" is not permitted`, joined)
	}
	inShell := c.Bool("python_shell")
	if c.Value("python_shell") == nil {
		inShell = c.Job != nil || e.Opts().Get("cmd_safe") == no
	}
	if platform.IsWindows {
		command, err = windowsCommand(shell, words, isList, inShell)
		return command, value.Text(line), err
	}
	if inShell {
		return process.Command{Args: append([]string{shell, "-c"}, words...)}, value.Text(line), nil
	}
	if text, ok := line.(value.Str); ok {
		words, err = SplitWords(string(text))
	}
	return process.Command{Args: words}, value.Repr(value.FromStrings(words)), err
}

// permits applies the allow and deny lists, which Salt reads as config.get does.
func (e *Env) permits(line string) bool {
	globs := func(name string) []string {
		for _, source := range e.configSources(func(string) bool { return false }) {
			if single := source.Str(name); single != "" {
				return []string{single}
			} else if source.Has(name) {
				return value.Strings(source.Get(name))
			}
		}
		return nil
	}
	matches := func(glob string) bool { return target.Glob(glob, line) }
	allowed := globs("cmd_whitelist_glob")
	return !slices.ContainsFunc(globs("cmd_blacklist_glob"), matches) && (len(allowed) == 0 || slices.ContainsFunc(allowed, matches))
}

// SplitWords is Python's shlex.split.
func SplitWords(line string) ([]string, error) {
	var words []string
	var word []byte // nil between words
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case quote == 0 && strings.IndexByte(" \t\r\n", c) >= 0:
			if word != nil {
				words, word = append(words, string(word)), nil
			}
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, errors.New("No escaped character")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word = append(word, c)
			}
			word = append(word, line[i])
		case quote == 0 && (c == '"' || c == '\''):
			quote, word = c, append([]byte{}, word...)
		case quote != 0 && c == quote:
			quote = 0
		default:
			word = append(word, c)
		}
	}
	if quote != 0 {
		return nil, errors.New("No closing quotation")
	}
	if word != nil {
		words = append(words, string(word))
	}
	return words, nil
}

func account(ctx context.Context, c *function.Call) (*process.Account, error) {
	name, group := cmp.Or(c.Text("runas"), process.User(ctx)), c.Text("group")
	if name == "" && group == "" {
		return nil, nil
	}
	if name == "" {
		current, err := process.Self()
		if err != nil {
			return nil, err
		}
		name = current.Username
	}
	return process.LookupAccount(ctx, name, group)
}

func workingDir(dir string, as *process.Account) (string, error) {
	given := dir != ""
	if !given && as != nil {
		dir = as.Home
	} else if !given {
		dir = ExpandUser("~")
	}
	// The last element makes the check fail for a folder that cannot be entered.
	if _, err := os.Stat(dir + "/."); err == nil && filepath.IsAbs(dir) {
		return dir, nil
	}
	if given {
		return "", fmt.Errorf("Specified cwd '%s' either not absolute or does not exist", dir)
	}
	return "/", nil
}

func umask(c *function.Call) (string, error) {
	if c.Value("umask") == nil {
		return "", nil
	}
	mask, err := strconv.ParseUint(c.Text("umask"), 8, 9)
	switch {
	case err != nil:
		return "", fmt.Errorf("Invalid umask: '%s'", c.Text("umask"))
	case mask == 0:
		return "", errors.New("Zero umask is not allowed.")
	}
	return fmt.Sprintf("%04o", mask), nil
}

func environment(ctx context.Context, c *function.Call, as *process.Account, shell string) ([]string, error) {
	given, err := givenVariables(c.Value("env"))
	if err != nil {
		return nil, err
	}
	env := value.NewDict()
	add := func(variables ...string) {
		for _, variable := range variables {
			name, text, _ := strings.Cut(variable, "=")
			if name != "" { // Windows keeps each drive's working folder under such a name
				env.SetStr(process.VariableName(name), text)
			}
		}
	}
	if !c.Bool("clean_env") {
		add(os.Environ()...)
		env.Delete("NOTIFY_SOCKET") // a child must not speak to systemd in the minion's name
	}
	if c.Bool("reset_system_locale") && !platform.IsWindows {
		for _, part := range strings.Fields("CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION") {
			add("LC_" + part + "=C")
		}
		add("LANGUAGE=C")
	}
	if as != nil {
		add(as.LoginEnv(ctx, shell)...)
	}
	add(given...)
	if first := c.Text("prepend_path"); first != "" {
		const separator = string(os.PathListSeparator)
		env.SetStr("PATH", strings.TrimSuffix(first+separator+env.Str("PATH"), separator))
	}
	variables := make([]string, 0, env.Len())
	for name, text := range env.All() {
		variables = append(variables, value.Text(name)+"="+value.Text(text))
	}
	return variables, nil
}

// givenVariables reads a map, or a list of maps.
func givenVariables(env value.Value) ([]string, error) {
	maps, isList := value.AsItems(env)
	if !isList && value.Truthy(env) {
		maps = []value.Value{env}
	}
	var variables []string
	for _, item := range maps {
		d, ok := item.(*value.Dict)
		if !ok {
			return nil, function.Errorf(function.Invalid, "env must be a map of variables, or a list of such maps")
		}
		for name, v := range d.All() {
			if v == nil {
				v = empty
			}
			variables = append(variables, value.Text(name)+"="+value.Text(v))
		}
	}
	return variables, nil
}
