package tool

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/agent/fileclient"
	"brine/internal/function"
	"brine/internal/value"
)

// Machine is what a job or a state knows of its minion.
type Machine struct {
	Grains    *value.Dict
	Functions *function.Registry
	Files     *fileclient.Client
	// Saltenv is where salt:// sources come from.
	Saltenv string
}

// Family is the os_family grain.
func (m Machine) Family() string { return m.Grains.Str("os_family") }

// Setting looks a key up as config.get does.
func (m Machine) Setting(ctx context.Context, key string, fallback value.Value) (value.Value, error) {
	return m.Functions.Call(ctx, "config.get", []value.Value{value.Str(key), fallback}, nil)
}

// Fetch returns the path of a local file, or of a cached copy of a remote one.
func (m Machine) Fetch(ctx context.Context, source string) (string, error) {
	if local, ok := fileclient.LocalPath(source); ok {
		if _, err := os.Stat(local); err != nil {
			return "", fmt.Errorf("%s does not exist on minion", source)
		}
		return local, nil
	}
	if !strings.Contains(source, "://") {
		return "", function.Errorf(function.Invalid, "Path %s is either not absolute or an invalid protocol", source)
	}
	return m.Files.Cache(ctx, fileclient.Source{URL: source, Saltenv: m.Saltenv})
}

// Scoped moves a command out of the minion's own systemd unit, all of which ends when that unit stops.
func (m Machine) Scoped(ctx context.Context, args []string) ([]string, error) {
	if !Booted() || os.Geteuid() != 0 || !Installed("systemd-run") {
		return args, nil
	}
	wanted, err := m.Setting(ctx, "systemd.scope", value.Bool(true))
	if err != nil || !value.Truthy(wanted) {
		return args, err
	}
	return slices.Concat([]string{"systemd-run", "--scope", "--quiet"}, args), nil
}

// IsTrue is Salt's reading of a switch: text counts only if it is "true" or a positive number.
func IsTrue(v value.Value) bool {
	text, ok := value.AsString(v)
	if !ok {
		return value.Truthy(v)
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return err == nil && number > 0 || strings.EqualFold(text, "true")
}

// List reads a list, or text with commas between its items.
func List(v value.Value) []string {
	if _, ok := value.AsItems(v); ok || !value.Truthy(v) {
		return value.Strings(v)
	}
	items := strings.Split(value.Text(v), ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// Variables turns a map, or a list of maps, into NAME=value pairs.
func Variables(v value.Value) []string {
	maps, isList := value.AsItems(v)
	if !isList {
		maps = []value.Value{v}
	}
	var pairs []string
	for _, item := range maps {
		variables, _ := item.(*value.Dict)
		for name, text := range variables.All() {
			pairs = append(pairs, value.Text(name)+"="+value.Text(text))
		}
	}
	return pairs
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
