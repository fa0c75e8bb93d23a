package secret

import (
	"strings"
	"testing"
)

func TestSecretsAreToldFromSettings(t *testing.T) {
	for pair, want := range map[string]bool{
		"WANDB_API_KEY=x": true, "PGPASSWORD=x": true, "X=https://me:pw@host/": true, "X=--token=abc": true,
		"X=" + strings.Repeat("a1B2", 8): true, "X=ghp_" + strings.Repeat("z", 20): true,
		"PATH=/opt/spack/gcc-12-abcdefghijklmnopqrstuvwxyz234567/bin": false, "KEYBOARD=us": false,
		"OMP_NUM_THREADS=8": false, "LOADEDMODULES=gcc/12.2.0:openmpi/4.1.4": false, "API_TOKEN=": false,
	} {
		if name, value, _ := strings.Cut(pair, "="); Likely(name, value) != want {
			t.Errorf("%s: secret is %v", pair, !want)
		}
	}
}
