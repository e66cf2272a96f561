// Package manual writes the reference of commands from their declarations, as man pages and as Markdown.
package manual

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"brine/internal/version"
)

// Command returns the hidden command by which packages get their man pages.
func Command() *cobra.Command {
	return &cobra.Command{
		Use: "man-pages DIR", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			for _, c := range listed(command.Root()) {
				err = errors.Join(err, os.WriteFile(filepath.Join(args[0], pageName(c)+".1"), []byte(manPage(c)), 0o644))
			}
			return err
		},
	}
}

// listed returns a command and all below it that help shows.
func listed(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, below := range command.Commands() {
		if below.IsAvailableCommand() {
			all = append(all, listed(below)...)
		}
	}
	return all
}

type option struct{ names, does string }

func optionsOf(command *cobra.Command) (options []option) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		argument, does := pflag.UnquoteUsage(flag)
		o := option{strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(argument)), does}
		if flag.Shorthand != "" {
			o.names = "-" + flag.Shorthand + ", " + o.names
		}
		switch flag.DefValue {
		case "", "false", "0", "0s", "[]":
		default:
			o.does += " (default " + flag.DefValue + ")"
		}
		options = append(options, o)
	})
	return options
}

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "\n", "\n\\&").Replace(text)
}

func manPage(command *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"brine %s\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s\n",
		strings.ToUpper(pageName(command)), version.Brine, pageName(command), command.Short, roff(command.UseLine()), roff(cmp.Or(command.Long, command.Short+".")))
	if options := optionsOf(command); len(options) > 0 {
		page.WriteString(".SH OPTIONS\n")
		for _, o := range options {
			fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", roff(o.names), roff(o.does))
		}
	}
	if command.Example != "" {
		fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(command.Example))
	}
	if below := listed(command)[1:]; len(below) > 0 {
		page.WriteString(".SH COMMANDS\n")
		for _, c := range below {
			fmt.Fprintf(&page, ".TP\n.BR %s (1)\n%s\n", pageName(c), roff(c.Short))
		}
	}
	if command.HasParent() {
		page.WriteString(".SH SEE ALSO\n.BR brine (1)\n")
	}
	return page.String()
}

// Markdown describes every command below root.
func Markdown(root *cobra.Command) string {
	var page strings.Builder
	cell := strings.NewReplacer("|", `\|`, "\n", " ").Replace
	for _, command := range listed(root)[1:] {
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n    %s\n", command.CommandPath(), command.Short, command.UseLine())
		if options := optionsOf(command); len(options) > 0 {
			page.WriteString("\n| Flag | Does |\n|---|---|\n")
			for _, o := range options {
				fmt.Fprintf(&page, "| `%s` | %s |\n", cell(o.names), cell(o.does))
			}
		}
	}
	return page.String()
}
