package inspect

import (
	"context"
	"os"
	"strings"
	"time"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/agent/node"
)

// loginKey marks the environment that stands for the user's own in a context.
type loginKey struct{}

// ownEnvironment is what the user would submit a job from.
func ownEnvironment(ctx context.Context) node.Environment {
	if login, ok := ctx.Value(loginKey{}).(node.Environment); ok {
		return login
	}
	dir, _ := os.Getwd() // empty if the folder is gone, which the checks then report
	return node.Environment{Env: os.Environ(), Dir: dir}
}

// expandHome does for a path from a form what a shell does for one that is typed.
func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || rest[0] == '/') && os.Getenv("HOME") != "" {
		return os.Getenv("HOME") + rest
	}
	return path
}

// logIn returns the environment of the user's login shell, or the bare one and
// false if that shell does not get as far as showing it.
func logIn(ctx context.Context) (node.Environment, bool) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	login := node.Environment{Env: os.Environ(), Dir: os.Getenv("HOME")}
	env, err := child.Login(ctx, login)
	if err == nil {
		login.Env = env
	}
	return login, err == nil
}
