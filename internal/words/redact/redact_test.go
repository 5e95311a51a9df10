package redact

import (
	"strings"
	"testing"
)

func TestSecretsAreKnownByTheirForm(t *testing.T) {
	for _, form := range []string{
		"env API_TOKEN=§ app", "app --password=§ -v", "app --token § -v", "app -passwd §", "https://u:§@host/", "postgres://:§@db",
		"PGPASSWORD=§", "AWS_SECRET_ACCESS_KEY=§", "--api-key §", "DB_PASS=§", "MYSQL_PWD=§", "-Dapp.apiKey=§", "SLURM_JWT=§",
		"mpiexec -x MY_TOKEN=§ a", "mpiexec -genv MY_TOKEN § a", "srun --export=ALL,MY_TOKEN=§ a", "https://h/f?access_token=§",
		"curl -u me:§ h", "-H 'Authorization: Bearer §'", "-H 'X-Api-Key: §'", `{"password": "§"}`, "sh -c 'app --token §'",
		"--password \\\n  §", "curl -s -ume:§ h", "--export=ALL,MY_TOKEN=§,N=1", "h?token=§&file=a&api_key=§",
		"one\ntwo\nrw,password=§\n",
	} {
		for _, secret := range []string{"a", "p4ss.w0rd!"} {
			if got, want := ByForm(strings.ReplaceAll(form, "§", secret)), strings.ReplaceAll(form, "§", Mark); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	for _, text := range []string{`'--password=x y'`, `--password='x y'`, `--token "x y"`, `--password=x\ y`, "ftp://u:x@y@z/", "s3://u:x/y@b/c", `'a --password '\''x y'\'' b'`} {
		if got := ByForm(text); strings.ContainsAny(got, "xy") {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestOtherTextStays(t *testing.T) {
	for _, text := range []string{
		"want key=value", "bypass=1 monkey=2 author=me pass=3", "3 pass, 1 fail: the token manager is slow", "--password-file=/etc/p --token-file f",
		`--password="${DB_PASS?}"`, `--password=\$\{\{env.DB_PASS}}`, "env.SLURM_JWT=private-1f3a9c07", "--no-password host", "--token --verbose",
		"https://host:8080/a@b", "ssh://me@host", "10.0.0.1@tcp:/lustre", "PWD=/home/me", "python3 -u app.py", "docker run -u 1000:1000 x",
		"--max-tokens 100000", "rsync -u host:/data/x", "docker://img:1.0@sha256:abc",
	} {
		if got := ByForm(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestALearnedValueIsHiddenInAnyText(t *testing.T) {
	Learn([]string{"app", "--token", `it's "x"`, "https://u:correct-horse@h", "--secret=timeout", "--key", "temperature"})
	got := string(JSON([]byte(`{"verdict": "timeout", "text": "saw it's \"x\" and correct-horse\n", "hints": {"s3_secret": "a"}, "n": [1, "temperature"]}`)))
	if want := `{"verdict": "timeout", "text": "saw REDACTED and REDACTED\n", "hints": {"s3_secret": "REDACTED"}, "n": [1, "temperature"]}`; got != want {
		t.Errorf("got %s", got)
	}
}
