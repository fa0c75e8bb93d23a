package pbs

import (
	"maps"
	"strings"
	"testing"

	"perch/scheduler"
)

func TestEachFaultOfAServerIsFoundWithItsRemedy(t *testing.T) {
	sound := map[string]string{
		"pbs_version": "23.06.06", "scheduling": "True", "job_history_enable": "True", "resv_enable": "True",
		"operators": "ops@*,perch@login1.example.org", "acl_resv_user_enable": "True", "acl_resv_users": "-bob@*,perch@*",
	}
	for _, c := range []struct {
		key, value string
		verdict    scheduler.Verdict
		remedy     string
	}{
		{"comment", "all is well", "", ""},
		{"pbs_version", "19.1.3", scheduler.Faulty, "upgrade"},
		{"scheduling", "False", scheduler.Faulty, "scheduling = true"},
		{"job_history_enable", "", scheduler.Doubtful, "job_history_enable = true"},
		{"operators", "", scheduler.Faulty, "operators += perch@*"},
		{"operators", "perch@login2.example.org", scheduler.Faulty, "operators += perch@*"},
		{"resv_enable", "False", scheduler.Faulty, "resv_enable = true"},
		{"acl_resv_users", "-perch@*", scheduler.Faulty, "acl_resv_users += perch@*"},
		{"acl_resv_user_enable", "", scheduler.Faulty, "acl_resv_user_enable = true"},
		{"acl_resv_users", "perch@*,+", scheduler.Faulty, "acl_resv_users = perch@*"},
		{"acl_resv_users", "perch@*,alice@*", scheduler.Doubtful, "acl_resv_users -= alice@*"},
	} {
		settings := maps.Clone(sound)
		settings[c.key] = c.value
		var verdicts, remedies string
		for _, f := range []scheduler.Finding{judgeServer(settings), judgeOperator(settings, "perch", "login1"), judgeBypass(settings, []string{"perch"})} {
			if f.Verdict != scheduler.Sound {
				verdicts, remedies = verdicts+string(f.Verdict), remedies+f.Remedy
			}
		}
		if verdicts != string(c.verdict) || !strings.Contains(remedies, c.remedy) {
			t.Errorf("with %s = %s: %q, %q", c.key, c.value, verdicts, remedies)
		}
	}
	if f := judgeOperator(sound, "root", "login1"); f.Verdict != scheduler.Faulty {
		t.Errorf("as root: %+v", f)
	}
}
