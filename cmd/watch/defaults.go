package watch

import (
	"os"

	"github.com/spf13/cobra"

	"brine/backend/source"
	"brine/cmd/cli"
)

const aboutSources = `A SOURCE is [NAME=]WHERE. WHERE is the config folder of a master or a minion, stock or
brine; an event socket; a recording; ssh://[USER@]HOST[/FOLDER]; the URL of a salt-api; or a
name from ~/.config/brine/config.yaml. With none, that file's default or the config folder is used.`

// withDefault adds the config folder if it was asked for, or if there is neither a source nor a saved default.
func withDefault(command *cobra.Command, specs []string, dir string) ([]string, error) {
	switch {
	case command.Flags().Changed("config-dir"), len(specs) == 0 && os.Getenv("SALT_CONFIG_DIR") != "":
		return append([]string{dir}, specs...), nil
	case len(specs) > 0:
		return specs, nil
	}
	config, err := source.LoadUserConfig()
	if err != nil {
		return nil, cli.Usagef("%w", err)
	}
	if len(config.Default) > 0 {
		return config.Default, nil
	}
	return []string{dir}, nil
}
