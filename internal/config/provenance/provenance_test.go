package provenance

import "testing"

func TestOnlyListedVariablesAreKept(t *testing.T) {
	kept := map[string]bool{
		"ROMIO_HINTS": true, "OMPI_MCA_io": true, "MPICH_MPIIO_HINTS": true,
		"AWS_SECRET_ACCESS_KEY": false, "HOME": false, "SLURM_JWT": false,
		"OMPI_MCA_orte_precondition_transports": false, "MPIR_CVAR_my_token": false,
	}
	for name := range kept {
		t.Setenv(name, "a=b")
	}
	current := Environment()
	for name, want := range kept {
		if got := current[name] == "a=b"; got != want {
			t.Errorf("%s kept: got %v, want %v", name, got, want)
		}
	}
}
