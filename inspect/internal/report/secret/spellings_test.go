package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestOtherSpellingsAreMasked(t *testing.T) {
	long := strings.Repeat("a1B2", 9)
	for _, c := range []string{ // the secret stands between « and »
		"sshpass -p «hunter2» ssh n1", "+ sshpass -p«hunter2» ssh n1", "mysql -u ann -p«hunter2» db", "docker login -u ann -p «hunter2» host",
		"wandb login «" + long + "»", "machine host login ann password «hunter2»", "setenv API_TOKEN «abcdef»",
		"aws configure set aws_secret_access_key «" + long + "»", "DRIVER=x;UID=ann;PWD=«hunter2»", "./s --pass=«hunter2»", "db_pass=«hunter2»",
		`{\"password\": \"«hunter2»\"}`, `password => "«hunter2»"`, `password := "«hunter2»"`, "<password>«hunter2»</password>",
		`os.environ["API_TOKEN"] = "«abcdef»"`, `password=b'«hunter2»'`, `args=['./s', '--password', '«hunter2»']`,
		`PASSWORD='«$ecret1»'`, `PASSWORD='«(pa55)word»'`, `{"password": "«ab\"cd»"}`, "DB_PASSWORD_2=«hunter2»", "GITHUB_TOKEN2=«abcdef»",
		"SECRET_KEY_BASE=«" + long + "»", "AccountKey=«" + long + "»", "openssl enc -pass pass:«hunter2»", "Cookie: session=«" + long + "»",
		"password: «hunter2» (from the file)", "{user: ann, password: «hunter2», port: 1}", "curl -H 'X-Api-Key: «" + long + "»' host",
		"curl -H \"PRIVATE-TOKEN: «" + long + "»\" host", "API_TOKEN = «" + long + "» # mine",
		"«AIza" + long[:35] + "»", "«sk_live_" + long + "»", "«npm_" + long + "»", "«xapp-1-" + long + "»", "«pypi-AgE" + long + long + "»",
		"./s -token=«abcdef»", "redis://:«hunter2»@db",
	} {
		before, rest, _ := strings.Cut(c, "«")
		hidden, after, _ := strings.Cut(rest, "»")
		if got := Text(before + hidden + after); !strings.HasPrefix(got, before+Masked) || strings.Contains(got, hidden[len(hidden)-2:]) || Text(got) != got {
			t.Errorf("got %q, want %q", got, before+Masked+after)
		}
	}
}

func TestWordsOfACommandAreMasked(t *testing.T) {
	for _, words := range [][]string{{"sshpass", "-p", "hunter2", "ssh", "n1"}, {"mysql", "-phunter2"}, {"curl", "-u", "ann:hunter2", "host"}, {"./s", "--password=x hunter2"}} {
		NewScrubber(nil).Scrub(&words)
		if strings.Contains(strings.Join(words, " "), "hunter2") {
			t.Errorf("got %q", words)
		}
	}
	words := []string{"srun", "-p", "debug", "mkdir", "-p", "out"}
	want := slices.Clone(words)
	if NewScrubber(nil).Scrub(&words); !slices.Equal(words, want) {
		t.Errorf("got %q", words)
	}
}

func TestSettingsOfJobsAreLeftAlone(t *testing.T) {
	for _, line := range []string{
		"UCX_IB_PKEY=0x7fff", "FIRST_PASS=1", "NUM_PASS=3", "SORT_KEY=name", "first_pass=done", "pad_token=eos", "invalid password: expired",
		"Enter password: failed", "srun -p debug hostname", "sshpass -f file ssh -p 22 n1", "mysql -P 3306 --port=3306 -p db", "PWD=/home/ann", "OLDPWD=/home/ann",
		"API_TOKEN=${FROM_FILE}", "password=$(cat file)", "if password == other:", "bad credentials: 401 Unauthorized", "wandb login --relogin",
		"unexpected token: x1 at line 3", "Invalid job credential: expired", "Munge decode failed: Expired credential", "Error: missing token: EOF", "token_2=word",
		"next_token=[17, 4]", "SSH_KEY=$HOME/.ssh/id", "PASSWORD=$1", "password=%s",
		"def login(user=None, password=None, tries=3):", "    self.token = previous", `getpass("Password: ", stream)`, `print("token=" + word)`,
	} {
		if got := Text(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}
