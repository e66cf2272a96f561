package agent

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"brine/internal/config"
	"brine/internal/value"
)

func TestLocalCallRendersFromFileRoots(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"minion":    "id: web1\nenable_fqdns_grains: false\nroot_dir: " + dir + "\nfile_roots: {base: [" + dir + "]}",
		"map.jinja": "{% set port = 80 %}",
		"web.sls":   "{% from 'map.jinja' import port %}port: {{ port }}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	configured, err := config.LoadMinionWith(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	request := CallRequest{Fun: "slsutil.renderer", Arg: []value.Value{value.Str("salt://web.sls")}, Local: true}
	result, err := Call(t.Context(), configured, Options{Log: slog.New(slog.DiscardHandler)}, request)
	if got := value.JSON(result.Return); err != nil || got != `{"port":80}` {
		t.Errorf("got %s, %v", got, err)
	}
}
