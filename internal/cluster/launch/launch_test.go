package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/pfstest/pfstest/internal/cluster/hostlist"
)

type env map[string]string

// around has host files that hold their own names.
func (e env) around() Surroundings {
	return Surroundings{Getenv: func(name string) string { return e[name] }, ReadHostfile: hostlist.Parse}
}

func TestPlan(t *testing.T) {
	job := env{"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_TASKS_PER_NODE": "4,3"}
	for _, c := range []struct {
		Options
		env
		want string
	}{
		{Options{}, nil, "local"},
		{Options{}, env{"PBS_NODEFILE": "a"}, "local"},
		{Options{Launcher: "Local"}, job, "local"},
		{Options{}, env{"SLURM_JOB_NODELIST": "n1", "SLURMD_NODENAME": "n1"}, "local"},
		{Options{}, env{"SLURM_JOB_NODELIST": "n1"}, "srun [{n1 1}]"},
		{Options{}, job, "srun [{n1 1} {n2 1}]"},
		{Options{}, env{"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_TASKS_PER_NODE": "4,3", "SLURM_NTASKS": "7"}, "srun [{n1 4} {n2 3}]"},
		{Options{}, env{"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_TASKS_PER_NODE": "1", "SLURM_NTASKS": "1"}, "srun [{n1 1} {n2 1}]"},
		{Options{Hosts: "n2"}, job, "srun [{n2 1}]"},
		{Options{Hostfile: "a:2"}, nil, "ssh [{a 2}]"},
		{Options{Launcher: "/opt/MPI/mpirun.openmpi"}, env{"PBS_NODEFILE": "a,a"}, "mpirun.openmpi [{a 2}]"},
		{Options{Launcher: " SRUN "}, job, "srun"},
		{Options{Launcher: "ssh"}, nil, "needs --hosts"},
		{Options{Launcher: "flux run", Hosts: "a"}, nil, "a command with {command}"},
		{Options{Launcher: "x {command}", LauncherArgs: "-v", Hosts: "a"}, nil, "leave out --launcher-args"},
		{Options{LauncherArgs: "'", Hosts: "a"}, nil, "--launcher-args: Unterminated"},
		{Options{Hosts: "a", Hostfile: "b"}, nil, "not both"},
		{Options{Hosts: "a", Launcher: "local"}, nil, "takes no hosts"},
		{Options{Hosts: "a["}, nil, `--hosts: "a[`},
		{Options{}, env{"SLURM_JOB_NODELIST": "n[1-2]", "SLURM_PROCID": "1"}, "start it once"},
	} {
		got := "local"
		if plan, err := c.Plan(c.around()); err != nil {
			got = err.Error()
		} else if plan != nil {
			got = fmt.Sprint(plan.Program(), " ", plan.List.Hosts)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v in %v gives %q, want %q", c.Options, c.env, got, c.want)
		}
	}
}

// The real launchers run in ci/nodes. This pins the order and the quoting of the words.
func TestCommands(t *testing.T) {
	agent := func(hostID string) []string { return []string{"/my dir/pfstest", hostID} }
	for options, want := range map[Options]string{
		{Launcher: "ssh", LauncherArgs: "-p 2222"}:     `ssh -p 2222 -T -o BatchMode=yes b 'exec '\''/my dir/pfstest'\'' 1'`,
		{Launcher: "srun", LauncherArgs: "-p 'a b'"}:   `--no-kill -p 'a b' '/my dir/pfstest' SLURMD_NODENAME`,
		{Launcher: "flux run -N{nodes} {command}"}:     `flux run -N2 '/my dir/pfstest' SLURMD_NODENAME`,
		{Launcher: "on {host} of {hosts} {command}"}:   `on b of a,b '/my dir/pfstest' 1`,
		{Launcher: "blaunch {host} {command}"}:         `blaunch b '/my dir/pfstest' 1`,
		{Launcher: "pdsh -w {hosts} 'nice {command}'"}: `pdsh -w a,b 'nice '\''/my dir/pfstest'\'' SLURMD_NODENAME'`,
	} {
		options.Hosts = "a,b"
		plan, err := options.Plan(env{}.around())
		if err != nil {
			t.Fatal(err)
		}
		commands := plan.commands(t.Context(), agent)
		if got := shellquote.Join(commands[len(commands)-1]...); !strings.HasSuffix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestATemplateNeverSplitsOrRunsAPath(t *testing.T) {
	for template, safe := range map[string]bool{
		`blaunch {host} {command}`:              true,
		`pdsh -w {hosts} 'nice {command}'`:      true,
		`sh -c 'exec on {host} {command}'`:      true,
		`rsh {host} {command}`:                  false,
		`sh -c 'ssh {host} {command}'`:          false,
		`ssh {host} sh -c 'nice {command}'`:     false,
		`sh -c 'on {host} "numactl {command}"'`: false,
	} {
		plan, err := Options{Launcher: template, Hosts: "a"}.Plan(env{}.around())
		if err != nil {
			t.Fatal(err)
		}
		if err := plan.checkTemplate([]string{"/x$(id) y/pfstest", "0"}); (err == nil) != safe {
			t.Errorf("%s: got %v", template, err)
		}
		if err := plan.checkTemplate([]string{"/opt/pfstest", "0", "[::1]:80"}); err != nil {
			t.Errorf("%s, with a plain path: %v", template, err)
		}
	}
}
