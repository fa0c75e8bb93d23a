package secret

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestSecretsInTextAreMasked(t *testing.T) {
	long := strings.Repeat("a1B2", 9)
	for _, c := range []string{ // the secret stands between « and »
		"+ export API_TOKEN=«made-up-value»",
		"psql: connection to postgres://ann:«p@ss»@db/x failed: Permission denied",
		"./s --password=«hunter2» -n 4", "./s --password «hunter2» -n 4", "./s --api-key «abcdef»",
		`PGPASSWORD='«two words»' psql`, `declare -x WANDB_API_KEY="«abc»"`, "DB_PASS=«1234»",
		`{"access_token": "«abc»", "n": 1}`, "db:\n  password: «hunter2»\n  port: 1", `password = "«hunter2»"`,
		"Authorization: Basic «YTpi»", "curl -s -u ann:«hunter2» host", "token: «" + long + "»",
		"cloning https://«" + long + "»@host/x", "used «ghp_" + long + "» here", "«sk-proj-" + long + "»",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n«" + long + "\nAA==»\n-----END OPENSSH PRIVATE KEY-----",
	} {
		before, rest, _ := strings.Cut(c, "«")
		hidden, after, _ := strings.Cut(rest, "»")
		if got, want := Text(before+hidden+after), before+Masked+after; got != want || Text(got) != got {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	lines := []string{
		"syntax error near unexpected token `fi'", "unexpected token: fi", "Unexpected token: 'x'", "cat: /etc/passwd: denied",
		"max_tokens=512 loss_per_token=0.25 ms_per_token: 12.5ms eos_token=</s> TOKENIZERS_PARALLELISM=false use_auth_token=True",
		"key=value pass=3 PWD=/home/ann sort_key=name password_file=/x/y", "the --password option is required",
		"Permission denied (publickey,password).", "Password: authentication failed", "token = next(lexer);",
		"ssh://git@host:22/x ann@host:/path", "task-0123456789abcdefghijklmnop /sw/gcc-12-abcdefghijklmnopqrstuvwxyz234567/bin",
		"sha256 " + strings.Repeat("0f", 32), "hf_model_checkpoint_000000000000001", "export API_TOKEN=$FROM_FILE", "check_token", "KeyError: 'secret'",
	}

	outputs, err := os.ReadFile("../../triage/testdata/examples.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines = append(lines, strings.Split(string(outputs), "\n")...)
	for _, line := range lines {
		if got := Text(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func TestEveryStringOfAReportIsReached(t *testing.T) {
	type inner struct{ Text string }
	const leak = "saw made-up-value"
	report := &struct {
		inner
		Pointer *inner
		List    []inner
		Map     map[string][]string
		Held    any
		Command []string
		Name    string
	}{inner{leak}, &inner{leak}, []inner{{leak}}, map[string][]string{leak: {leak}}, inner{leak}, []string{"./s", "--token", "plain"}, "run_2027_01_02_experiment_b"}
	NewScrubber([]string{"API_TOKEN=made-up-value", "SLURM_JOB_NAME=" + report.Name}).Scrub(report)
	shown, err := json.Marshal(report)
	if err != nil || strings.Count(string(shown), Masked) != 7 || !strings.Contains(string(shown), "experiment") {
		t.Errorf("got %s, %v", shown, err)
	}
}

func FuzzText(f *testing.F) {
	f.Add(`A_TOKEN="x" --password y1 a://b:c@d password: z`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := Text(text); got != text && !strings.Contains(got, Masked) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
