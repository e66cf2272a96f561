package modules

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/agent/fileclient"
	"brine/agent/system/safefile"
	"brine/internal/config"
	"brine/internal/files"
	"brine/internal/value"
)

const fileCases = "testdata/files"

// filesHost is a minion with file_roots of its own.
type filesHost struct {
	*testHost
	client *fileclient.Client
}

func (h filesHost) Files() *fileclient.Client { return h.client }

func (h filesHost) CompilePillar(context.Context, string, string, *value.Dict) (*value.Dict, error) {
	return h.pillar.Clone(), nil
}

// fileLab is a folder to work in, a tree, and a web server that serves the tree.
type fileLab struct {
	base, root, tree, url string
	pillar                *value.Dict
}

func newFileLab(t testing.TB, tree string) *fileLab {
	base, _ := filepath.EvalSymlinks(t.TempDir())
	l := &fileLab{base: base, root: filepath.Join(base, "root"), tree: tree}
	server := httptest.NewServer(http.HandlerFunc(l.serve))
	t.Cleanup(server.Close)
	l.url = server.URL
	l.pillar = value.NewDict().SetStr("root", l.root).SetStr("url", l.url).SetStr("tree", tree).SetStr("word", "salty").
		Set("data", value.NewDict().Set("z", value.Int(1)).Set("a", value.Int(2)))
	settings := fmt.Sprintf("id: lab\nroot_dir: %s\ncachedir: /cache\nfile_client: local\nenable_fqdns_grains: false\nfile_roots: {base: [%s]}\n", base, tree)
	for _, err := range []error{os.Mkdir(l.root, 0o755), os.WriteFile(filepath.Join(base, "minion"), []byte(settings), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func (l *fileLab) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/echo" {
		w.Header().Set("ETag", `"1"`)
		http.FileServer(http.Dir(l.tree)).ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode([]string{r.Method, r.URL.RawQuery, string(body), r.Header.Get("X-Word"), r.Header.Get("Authorization"), r.Header.Get("Content-Type")})
}

func (l *fileLab) modules(t testing.TB) *Modules {
	configured, err := config.LoadMinion(l.base)
	if err != nil {
		t.Fatal(err)
	}
	host := &testHost{opts: configured.Opts, grains: value.NewDict(), pillar: l.pillar}
	return New(filesHost{host, fileclient.Local(files.New(configured.Sources, host.Log(), time.Now), configured.Opts)})
}

func (l *fileLab) brine(t *testing.T, arg ...string) value.Value {
	return l.modules(t).Run(t.Context(), value.NewDict().SetStr("jid", "1"), "state.sls", value.FromStrings(arg).Items).Return
}

func (l *fileLab) salt(t *testing.T, arg ...string) value.Value {
	command := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("SALT_BIN"), "salt-call"),
		append([]string{"-c", l.base, "--out=json", "state.sls", "pillar=" + value.JSON(l.pillar)}, arg...)...)
	output, _ := command.Output()
	answer, err := value.RequireDict(value.DecodeJSON(string(output)))
	must(t, err)
	return answer.Get("local")
}

// survey describes every path in the folder, in a line each.
func (l *fileLab) survey(t *testing.T) map[string]string {
	found := map[string]string{}
	must(t, safefile.Walk(t.Context(), l.root, func(e safefile.Entry) error {
		content, _ := os.Readlink(e.Path)
		if e.Info.Mode().IsRegular() {
			raw, _ := os.ReadFile(e.Path)
			content = string(raw)
		}
		if strings.HasSuffix(e.Name, ".gz") {
			content = ""
		}
		owner := ""
		if uid, gid := safefile.Owner(e.Info); uid != os.Geteuid() || gid != os.Getegid() {
			owner = fmt.Sprintf(" %d:%d", uid, gid)
		}
		mode := e.Info.Mode()
		if mode.Type() == fs.ModeSymlink {
			mode = fs.ModeSymlink
		}
		found[e.Path[len(l.root)+1:]] = l.portable(fmt.Sprintf("%v%s %q", mode, owner, content))
		return nil
	}))
	return found
}

func (l *fileLab) portable(text string) string {
	host := strings.TrimPrefix(l.url, "http://")
	text = strings.NewReplacer(l.root, "ROOT", l.base, "BASE", l.tree, "TREE", l.url, "URL", strings.ReplaceAll(host, ":", ""), "HOST").Replace(text)
	return regexp.MustCompile(`owned by \S+:[\w.-]+`).ReplaceAllString(text, "owned by OWNER")
}

// describe leaves out what depends on the order in which a system lists a folder.
func (l *fileLab) describe(t *testing.T, state *value.Dict) string {
	lines := strings.Split(state.Str("comment"), "\n")
	switch first := lines[0]; {
	case strings.HasPrefix(first, "An exception occurred in this state"):
		lines = strings.SplitN(lines[len(lines)-2], ": ", 2)[1:]
	case strings.HasPrefix(first, "Patch would not apply"):
		lines = strings.SplitN(lines[0], ".", 2)[:1]
	case strings.HasPrefix(first, "####"), strings.HasPrefix(first, "The following files"):
		slices.Sort(lines)
	}
	changes := state.Dict("changes").Clone()
	if changes.Delete("pid"); changes.Items("removed") != nil {
		changes.Set("removed", value.FromStrings(slices.Sorted(slices.Values(value.Strings(changes.Get("removed"))))))
	}
	encoded, err := value.EncodeJSON(value.Tuple{state.Get("result"), value.Str(strings.Join(lines, "\n")), changes}, value.JSONOptions{SortKeys: true})
	must(t, err)
	return l.portable(encoded)
}

// observe applies an SLS as a dry run, for real, and for real again. It gives a line for each state's result and each changed path.
func observe(t *testing.T, sls string, apply func(*fileLab, *testing.T, ...string) value.Value) map[string]string {
	cases, _ := filepath.Abs(fileCases)
	l, seen := newFileLab(t, filepath.Join(cases, "tree")), map[string]string{}
	prepare := exec.CommandContext(t.Context(), "sh", "-e", filepath.Join(cases, "prepare.sh"), l.tree)
	prepare.Dir = l.root
	must(t, prepare.Run())
	runs := []string{"0 dry", "1 first", "2 second"}
	if sls == "functions" {
		runs = runs[1:2]
	}
	for _, run := range runs {
		before := l.survey(t)
		answer := apply(l, t, sls, "test="+value.Text(value.Bool(run == "0 dry")))
		states, ok := answer.(*value.Dict)
		if !ok {
			t.Fatalf("%s: %s", run, value.Text(answer))
		}
		for _, state := range states.All() {
			seen[l.portable(state.(*value.Dict).Str("__id__"))+" | "+run] = l.describe(t, state.(*value.Dict))
		}
		after := l.survey(t)
		for _, path := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
			if before[path] != after[path] {
				seen[path+" on disk | "+run] = after[path] + "."
			}
		}
	}
	return seen
}

func linesOf(seen map[string]string) string {
	var out strings.Builder
	for _, key := range slices.Sorted(maps.Keys(seen)) {
		out.WriteString(key + "\t" + seen[key] + "\n")
	}
	return out.String()
}

// With -update and SALT_BIN, NAME.salt is recorded anew. NAME.differs holds each line on which brine means to differ.
func TestFileStatesAnswerAsSaltDoes(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	for _, sls := range []string{"whole", "edits", "archives", "patches", "owners", "functions"} {
		t.Run(sls, func(t *testing.T) {
			if _, err := exec.LookPath("patch"); sls == "owners" && os.Geteuid() != 0 || sls == "patches" && err != nil {
				t.Skip("changing owners takes root, and patching takes patch")
			}
			recording, exceptions := filepath.Join(fileCases, sls+".salt"), filepath.Join(fileCases, sls+".differs")
			if *update && os.Getenv("SALT_BIN") != "" {
				must(t, os.WriteFile(recording, []byte(linesOf(observe(t, sls, (*fileLab).salt))), 0o644))
			}
			wanted, got, differing := readObserved(t, recording), observe(t, sls, (*fileLab).brine), map[string]string{}
			for _, key := range slices.Concat(slices.Collect(maps.Keys(wanted)), slices.Collect(maps.Keys(got))) {
				if wanted[key] != got[key] {
					differing[key] = got[key]
				}
			}
			if *update {
				must(t, os.WriteFile(exceptions, []byte(linesOf(differing)), 0o644))
			}
			maps.Copy(wanted, readObserved(t, exceptions))
			for key, line := range wanted {
				if delete(differing, key); got[key] != line {
					t.Errorf("%s\n got %s\nwant %s", key, got[key], line)
				}
			}
			if len(differing) > 0 {
				t.Errorf("Salt does not do this:\n%s", linesOf(differing))
			}
		})
	}
}

func readObserved(t *testing.T, path string) map[string]string {
	content, err := os.ReadFile(path)
	must(t, err)
	seen := map[string]string{}
	for line := range strings.Lines(string(content)) {
		key, observed, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		seen[key] = observed
	}
	return seen
}
