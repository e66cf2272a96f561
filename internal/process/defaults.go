package process

import (
	"context"
	"fmt"
	"io/fs"
	"os"
)

// Jobs are goroutines, so what Salt sets for a whole process travels in the context.
type (
	userKey    struct{}
	umaskKey   struct{}
	refusalKey struct{}
)

// WithUser returns a context whose commands run as user, unless they name another.
func WithUser(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// User is the name given to WithUser, or "".
func User(ctx context.Context) string {
	user, _ := ctx.Value(userKey{}).(string)
	return user
}

// WithUmask returns a context whose commands have mask, unless they set another.
// Code that creates files asks Umask.
func WithUmask(ctx context.Context, mask fs.FileMode) context.Context {
	return context.WithValue(ctx, umaskKey{}, mask)
}

// Umask returns the mask given to WithUmask, if any.
func Umask(ctx context.Context) (mask fs.FileMode, set bool) {
	mask, set = ctx.Value(umaskKey{}).(fs.FileMode)
	return mask, set
}

// WithoutCommands returns a context under which Run starts nothing. It tells skipped, and reports a
// success with no output.
func WithoutCommands(ctx context.Context, skipped func()) context.Context {
	return context.WithValue(ctx, refusalKey{}, skipped)
}

func skips(ctx context.Context) bool {
	skipped, set := ctx.Value(refusalKey{}).(func())
	if set {
		skipped()
	}
	return set
}

func (c *Command) takeDefaults(ctx context.Context) (err error) {
	if mask, set := Umask(ctx); set && c.Umask == "" {
		c.Umask = fmt.Sprintf("%04o", uint32(mask))
	}
	user := User(ctx)
	if user == "" || c.As != nil {
		return nil
	}
	if c.As, err = LookupAccount(ctx, user, ""); err != nil {
		return err
	}
	if c.Env == nil {
		c.Env = os.Environ()
	}
	c.Env = append(c.Env[:len(c.Env):len(c.Env)], "HOME="+c.As.Home, "USER="+user, "LOGNAME="+user)
	return nil
}
