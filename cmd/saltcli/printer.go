package saltcli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"brine/internal/function"
	"brine/internal/value"
	"brine/views/output"
)

const maxIndent = 100

type outputFlags struct {
	format, indent, file      string
	appendFile, onlyChanges   bool
	noColor, forceColor       bool
	stateOutput, stateVerbose string
}

func (o *outputFlags) attach(flags *pflag.FlagSet) {
	flags.StringVar(&o.format, "out", "", "the outputter: "+strings.Join(output.Formats(), ", "))
	flags.StringVar(&o.indent, "out-indent", "", "spaces to indent json and yaml by; negative for one line")
	flags.StringVar(&o.file, "out-file", "", "write the result to a file")
	flags.BoolVar(&o.appendFile, "out-file-append", false, "add to --out-file rather than replace it")
	flags.BoolVar(&o.noColor, "no-color", false, "never use colour")
	flags.BoolVar(&o.forceColor, "force-color", false, "use colour even when not on a terminal")
	flags.StringVar(&o.stateOutput, "state-output", "", "how much of each state to show: full, terse, mixed, changes or filter")
	flags.StringVar(&o.stateVerbose, "state-verbose", "", "False hides the states that changed nothing")
	flags.BoolVar(&o.onlyChanges, "output-diff", false, "hide the states that changed nothing")
}

// options lays the flags over the settings.
func (o *outputFlags) options(opts *value.Dict) (output.Options, error) {
	const off = value.Bool(false)
	options := output.Options{Format: cmp.Or(o.format, opts.Str("output")), States: output.StateOptions{
		Mode:          strings.ToLower(cmp.Or(o.stateOutput, opts.Str("state_output"), "full")),
		HideUnchanged: opts.Get("state_verbose") == off,
		HideTimes:     opts.Get("state_output_profile") == off,
		Tabular:       opts.Bool("state_tabular"), Percentages: opts.Bool("state_output_pct"), CompressIDs: opts.Bool("state_compress_ids"),
		Terse: resultNames(opts.Get("state_output_terse")), Exclude: resultNames(opts.Get("state_output_exclude")),
	}}
	if _, isFormat := opts.Get("state_tabular").(value.Str); isFormat {
		return options, errors.New("state_tabular: brine takes True or False, and no format")
	}
	if options.Format == "text" {
		options.Format = "txt"
	}
	if options.Format != "" && !slices.Contains(output.Formats(), options.Format) {
		return options, usagef("brine has no outputter '%s'; it has %s", options.Format, strings.Join(output.Formats(), ", "))
	}
	if !slices.Contains(output.StateModes(), options.States.Mode) {
		return options, usagef("brine has no state output '%s'; it has %s", options.States.Mode, strings.Join(output.StateModes(), ", "))
	}
	if o.stateVerbose != "" {
		verbose, err := strconv.ParseBool(o.stateVerbose)
		if err != nil {
			return options, usagef("--state-verbose takes True or False, not '%s'", o.stateVerbose)
		}
		options.States.HideUnchanged = !verbose
	}
	options.States.HideUnchanged = options.States.HideUnchanged || o.onlyChanges || opts.Bool("state_output_diff")
	indent := o.indent
	if indent == "" && opts.Get("output_indent") != nil {
		indent = value.Text(opts.Get("output_indent"))
	}
	if indent != "" {
		spaces, err := strconv.Atoi(indent)
		if err != nil || spaces > maxIndent {
			return options, usagef("--out-indent takes a number up to %d, not '%s'", maxIndent, indent)
		}
		if options.Indent = &spaces; options.Format == "pprint" && spaces > 1 {
			return options, usagef("brine does not support --out-indent with pprint")
		}
	}
	return options, nil
}

// resultNames reads a list of results, such as "True,None".
func resultNames(v value.Value) []string {
	if _, isList := value.AsItems(v); isList || v == nil {
		return value.Strings(v)
	}
	return strings.Split(value.Text(v), ",")
}

// filterBy lets a job's own terse and exclude steer the state output "filter".
func (p *printer) filterBy(arg []value.Value) {
	_, kwargs := function.SplitArgs(arg)
	for key, results := range map[string]*[]string{"terse": &p.options.States.Terse, "exclude": &p.options.States.Exclude} {
		if kwargs.Has(key) {
			*results = resultNames(kwargs.Get(key))
		}
	}
}

// open checks the flags and opens the file, so that neither fails after a job has run.
func (o *outputFlags) open(command *cobra.Command, opts *value.Dict) (*printer, error) {
	options, err := o.options(opts)
	if err != nil {
		return nil, err
	}
	p := &printer{stdout: command.OutOrStdout(), options: options}
	destination := p.stdout
	if o.file != "" {
		mode := os.O_TRUNC
		if o.appendFile {
			mode = os.O_APPEND
		}
		if p.file, err = os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|mode, 0o666); err != nil {
			return nil, usagef("--out-file: %w", err)
		}
		destination = p.file
	}
	p.options.Terminal = isTerminal(destination)
	wanted := !o.noColor && os.Getenv("NO_COLOR") == "" && opts.Get("color") != value.Bool(false)
	p.options.Color = o.forceColor || wanted && p.options.Terminal
	return p, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printer writes results, and keeps the first failure to write for close.
type printer struct {
	stdout  io.Writer
	file    *os.File // takes the results, if there is one
	options output.Options
	err     error
}

// show prints a result. hint is the outputter that it suggests.
func (p *printer) show(data value.Value, hint string, failed bool) {
	destination := p.stdout
	if p.file != nil {
		destination = p.file
	}
	_, err := io.WriteString(destination, output.Render(data, hint, failed, p.options))
	p.err = cmp.Or(p.err, err)
}

// say prints a line that is no result, and so goes to stdout whatever --out-file says.
func (p *printer) say(format string, args ...any) {
	_, err := fmt.Fprintln(p.stdout, output.Harmless(fmt.Sprintf(format, args...)))
	p.err = cmp.Or(p.err, err)
}

// showDocs prints a map from function to description, as plain text unless an outputter was asked for.
func (p *printer) showDocs(docs *value.Dict) {
	for _, name := range slices.Sorted(slices.Values(value.Strings(value.Tuple(docs.Keys())))) {
		if p.options.Format == "" && p.file == nil {
			p.say("%s:\n%s", name, value.Text(docs.Get(name)))
		} else {
			p.show(value.NewDict().Set(name, docs.Get(name)), "", false)
		}
	}
}

// close returns the command's outcome, which is a failure if the output was not all written.
func (p *printer) close(outcome error) error {
	if p.file != nil {
		p.err = cmp.Or(p.err, p.file.Close())
	}
	return cmp.Or(p.err, outcome)
}
