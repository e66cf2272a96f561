package preview

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"brine/internal/config"
	"brine/internal/gitrepo"
)

func refKinds() []string { return []string{"branch", "tag", "sha"} }

func describe(remote config.GitRemote, env string) string {
	branch, _ := branchFor(remote, env)
	return branch + " of " + gitrepo.Redact(remote.URL)
}

// hasRef looks in the copy that a compiler has fetched into cacheDir.
func hasRef(ctx context.Context, remote config.GitRemote, ref, cacheDir string, now func() time.Time) bool {
	set := gitrepo.NewSet(filepath.Join(cacheDir, "brine", "git_pillar"), slog.New(slog.DiscardHandler), now)
	snapshot := set.Add(remote).Current(ctx).Snapshot
	if snapshot == nil {
		return false
	}
	_, err := snapshot.Tree(refKinds(), ref)
	return err == nil
}

// export writes out the work tree that dir is in as it is at ref, and returns dir's place in that.
// All of it is written, as links may lead anywhere in it.
func export(dir, ref, into string) (exported string, found bool, _ error) {
	commit, inside := findCommit(dir, ref)
	if commit == nil {
		return "", false, nil
	}
	files, err := commit.Files()
	if err != nil {
		return "", true, err
	}
	if err := os.Mkdir(into, 0o700); err != nil {
		return "", true, err
	}
	root, err := os.OpenRoot(into) // no name or link in the commit can lead a write elsewhere
	if err != nil {
		return "", true, err
	}
	defer root.Close()
	return filepath.Join(into, inside), true, files.ForEach(func(file *object.File) error {
		text, err := file.Contents()
		if err != nil {
			return err
		}
		if err := root.MkdirAll(filepath.Dir(file.Name), 0o700); err != nil {
			return err
		}
		if file.Mode == filemode.Symlink {
			return root.Symlink(text, file.Name)
		}
		return root.WriteFile(file.Name, []byte(text), 0o600)
	})
}

// findCommit gives nil if dir is in no work tree, or its repository lacks the ref.
func findCommit(dir, ref string) (_ *object.Commit, inside string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, ""
	}
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return nil, ""
	}
	tree, treeErr := repo.Worktree()
	hash, refErr := repo.ResolveRevision(plumbing.Revision(ref))
	if treeErr != nil || refErr != nil {
		return nil, ""
	}
	commit, _ := repo.CommitObject(*hash)
	inside, _ = filepath.Rel(tree.Filesystem.Root(), dir) // both are absolute
	return commit, inside
}
