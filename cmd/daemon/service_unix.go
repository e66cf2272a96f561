//go:build unix

package daemon

import (
	"context"
	"errors"
	"io"
)

var errNoServices = errors.New("service is for Windows; elsewhere systemd or launchd runs brine minion")

func installService(flags, io.Writer) error { return errNoServices }

func removeService(context.Context, io.Writer) error { return errNoServices }

func runService(flags) error { return errNoServices }
