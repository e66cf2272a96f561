// Package e2e tests the built binary as its users run it: real processes on real
// sockets and terminals. With SALT_BIN set to the folder of an installed Salt's
// commands, it also mixes brine with that Salt.
package e2e
