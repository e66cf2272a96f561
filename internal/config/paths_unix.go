//go:build unix

package config

const dirBelowRoot = "etc/salt"

func defaultRoot() string { return "/" }
