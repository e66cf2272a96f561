// Package check is brine check: it says in advance what is wrong with a configuration and its
// trees, and what they need that brine lacks.
package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"brine/agent/state"
	"brine/cmd/cli"
	"brine/internal/config"
)

type options struct {
	dir, saltenv, pillarenv   string
	minions, grainsFiles, sls []string
	json, strict, runCommands bool
}

// Command returns brine check.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "check [flags]",
		Short: "List errors, risky settings and all that brine cannot run, in a config folder and its trees",
		Long: "Reads the master's and the minion's configuration in a folder, and renders pillar and states for each known minion.\n" +
			"It changes nothing. The exit status is 0 if brine can run it all, 1 if not, and 2 for bad usage.",
		Example: "  brine check -c /etc/salt\n  brine check -c ci/salt --grains ci/web.yaml --json",
		Args:    cli.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			r, err := o.check(command.Context())
			if err != nil {
				return err
			}
			if err := r.print(command.OutOrStdout(), o.json, o.strict); err != nil || r.passes(o.strict) {
				return err
			}
			return cli.Exit(cli.StatusFailed)
		},
	}
	cli.ConfigDirFlag(command, &o.dir)
	flags := command.Flags()
	flags.StringArrayVar(&o.minions, "minion", nil, "check only the known minions that match a `glob`; a plain id need not be known")
	flags.StringArrayVar(&o.grainsFiles, "grains", nil, "check for the grains in a YAML or JSON `file`, in place of the known minions")
	flags.StringSliceVar(&o.sls, "sls", nil, "check these SLS `names` in place of the highstate")
	flags.StringVar(&o.saltenv, "saltenv", "", "the environment of the states")
	flags.StringVar(&o.pillarenv, "pillarenv", "", "the environment of the pillar")
	flags.BoolVar(&o.runCommands, "run-commands", false, "let templates and ext_pillar run commands and call any function, which may change this machine")
	flags.BoolVar(&o.strict, "strict", false, "fail on warnings too")
	flags.BoolVar(&o.json, "json", false, "print one JSON object")
	return command
}

func (o options) check(ctx context.Context) (*report, error) {
	hasMaster, hasMinion := o.has("master"), o.has("minion")
	if !hasMaster && !hasMinion {
		return nil, cli.Usagef("%s holds no master or minion configuration", o.dir)
	}
	given, err := readGrains(o.grainsFiles)
	if err != nil {
		return nil, cli.Usagef("%v", err)
	}
	scratch, err := os.MkdirTemp("", "brine-check")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	c := &checker{options: o, report: &report{}, scratch: scratch, given: given}
	if hasMaster {
		err = c.checkMaster(ctx)
	}
	if hasMinion && err == nil {
		err = c.checkMinion(ctx, hasMaster)
	}
	return c.report, errors.Join(err, ctx.Err())
}

func (o options) has(role string) bool {
	for _, name := range []string{role, role + ".d"} {
		if _, err := os.Stat(filepath.Join(o.dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return false
}

// checker makes one check.
type checker struct {
	options
	*report
	// scratch takes the place of every cache folder.
	scratch string
	given   []subject
}

func (c *checker) checkMaster(ctx context.Context) error {
	master, err := config.LoadMaster(c.dir)
	if err != nil {
		c.addLoadFailure(filepath.Join(c.dir, "master"), err)
		return nil
	}
	c.addSettings(&master.Common)
	subjects := c.given
	if len(subjects) == 0 {
		if subjects, err = c.knownMinions(ctx, master); err != nil {
			return err
		}
	}
	// The minions' own files are elsewhere, so they count as having Salt's defaults.
	minion, err := config.LoadMinionWith(c.scratch, master.StateOptions.Copy().SetStr("id", standInID))
	if err != nil {
		return fmt.Errorf("the master's settings for states: %w", err)
	}
	t := c.openTrees(ctx, &master.Common, minion.Opts.Copy().Update(master.StateOptions))
	t.checkMasterFiles(ctx, master)
	return t.check(ctx, subjects)
}

func (c *checker) checkMinion(ctx context.Context, besideMaster bool) error {
	minion, err := config.LoadMinion(c.dir)
	if err != nil {
		c.addLoadFailure(filepath.Join(c.dir, "minion"), err)
		return nil
	}
	c.addSettings(&minion.Common)
	locate := minion.Locator()
	for _, risk := range multiMasterRisks(minion) {
		c.addNotice(state.Doubtful, locate(risk.key, risk.text))
	}
	c.checkMinionNeeds(minion, locate)
	// salt-call --local takes the minion's own roots, whatever file_client says.
	if minion.FileClient != "local" && locate("file_roots", "").Line == 0 && locate("pillar_roots", "").Line == 0 {
		if !besideMaster {
			c.notes = append(c.notes, "This minion's trees are on its master; run brine check there as well.")
		}
		return nil
	}
	subjects := c.given
	if len(subjects) == 0 {
		subjects = []subject{{id: minion.ID}}
	}
	return c.openTrees(ctx, &minion.Common, minion.Opts).check(ctx, subjects)
}
