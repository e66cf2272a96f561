package cli

import (
	"errors"
	"os"

	"brine/internal/process"
)

var errOneAccount = errors.New("user: a process cannot change its account on Windows")

// Become fails on Windows.
func Become(*process.Account) error { return errOneAccount }

// HandOver fails on Windows.
func HandOver(*process.Account, string) error { return errOneAccount }

// GiveFile fails on Windows.
func GiveFile(*process.Account, *os.File) error { return errOneAccount }
