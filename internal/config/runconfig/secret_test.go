package runconfig

import "testing"

func TestWhatRedactionHidesIsASecretHereToo(t *testing.T) {
	for name, want := range map[string]bool{"SLURM_JWT": true, "DB_PASS": true, "MY_KEY": true, "OMPI_MCA_io": false} {
		if got := IsSecret(Env + name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
