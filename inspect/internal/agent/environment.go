package agent

import (
	"context"
	"os"
	"time"

	"perch/inspect/internal/agent/child"
	"perch/inspect/internal/agent/node"
)

// loginKey is the context key of the environment that WithLogin sets.
type loginKey struct{}

// OwnEnvironment is what the user would submit a job from.
func OwnEnvironment(ctx context.Context) node.Environment {
	if login, ok := ctx.Value(loginKey{}).(node.Environment); ok {
		return login
	}
	dir, _ := os.Getwd() // empty if the folder is gone, which the checks then report
	return node.Environment{Env: os.Environ(), Dir: dir}
}

// WithLogin returns a context in which the user's own environment is that of a
// login shell. If the shell fails, the bare environment is used, and ok is false.
func WithLogin(ctx context.Context) (_ context.Context, ok bool) {
	starting, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	login := node.Environment{Env: os.Environ(), Dir: os.Getenv("HOME")}
	env, err := child.Login(starting, login)
	if err == nil {
		login.Env = env
	}
	return context.WithValue(ctx, loginKey{}, login), err == nil
}

// HasLogin reports whether ctx comes from WithLogin.
func HasLogin(ctx context.Context) bool { return ctx.Value(loginKey{}) != nil }
