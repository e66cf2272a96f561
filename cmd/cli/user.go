package cli

import (
	"context"
	"fmt"
	"os"

	"brine/internal/client"
	"brine/internal/config"
	"brine/internal/process"
)

// AccountFor returns the account that this process must change to in order to be name, or nil if it need not.
func AccountFor(ctx context.Context, name string) (*process.Account, error) {
	if name == "" || name == client.UserName() { // who may have no account, as in a container
		return nil, nil
	}
	account, err := process.LookupAccount(ctx, name, "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("user: %w", err)
	case int(account.UID) == os.Geteuid():
		return nil, nil
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("user: only root can become '%s'", name)
	}
	return account, nil
}

// ActAsOwner has a command that root runs become the configured user, so that the daemon can read what it writes.
func ActAsOwner(ctx context.Context, settings *config.Common) error {
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := AccountFor(ctx, settings.RunAs())
	if account == nil {
		return err
	}
	// As a daemon would at its start, for a command may come first.
	if err := HandOver(account, settings.PKIDir); err != nil {
		return err
	}
	return Become(account)
}
