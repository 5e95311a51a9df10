package join_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// together runs subtests side by side, beyond -parallel: these mostly wait for time-outs.
func together[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { run(t, c) }) })
	}
	running.Wait()
}

// dropOn begins a command whose rule matches the packets that come to a node from an address.
func dropOn(node, address string) string {
	return `on ` + node + ` nft "add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c ip saddr ` + address + ` `
}

var dropFromN2 = dropOn("n1", "192.0.2.2")

func TestPreflightNamesTheCause(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "nft", "nftables")
	type setUp struct{ launcher, script, want string }
	together(t, map[string]setUp{
		"no route":        {"slurm", `on n1 ip route add unreachable 192.0.2.2`, `n1 cannot connect to n2 at 192.0.2.2 \(no route to host\) or 203.0.113.2 `},
		"firewall":        {"bare", dropFromN2 + `drop"`, `n1 cannot connect to n2 at 192.0.2.2 \(no answer in 5.0 s\)`},
		"unknown name":    {"ssh", `PFSTEST_HOSTS=n1,n9`, `node n9 never called in; the name n9 does not resolve; ssh ended`},
		"no way back":     {"bare", `on n2 ip route add prohibit 192.0.2.254`, `node n2 never called in.*cannot connect to the coordinator at .*192.0.2.254`},
		"silent launcher": {"bare", `PFSTEST_LAUNCHER='sh -c "sleep 99; {command}"' PFSTEST_LAUNCH_TIMEOUT=1s`, `node n\[1-2\] never called in; sh is still running after 1s`},
		"no launcher":     {"bare", `PFSTEST_LAUNCHER=/nowhere/srun`, `never called in.*/nowhere/srun: not found`},
		"no executable":   {"bare", `cp "$pfstest" /run/local/p; on n1 cp "$pfstest" /run/local/p; pfstest=/run/local/p`, `node n2 never.*must be able to run /run/local/p`},
		"another build": {"bare", `cp "$pfstest" /run/local/p; for n in n1 n2; do on $n cp "$pfstest" /run/local/p; done
			on n2 sh -c 'echo >>/run/local/p'; pfstest=/run/local/p`, `node n2 runs another build`},
		"another filesystem":  {"bare", `on n2 mount -t tmpfs tmpfs "$PFSTEST_DIR"`, `node n2 does not see the same filesystem`},
		"no such interface":   {"bare", `export PFSTEST_INTERFACE=ib0`, `node n1 has no address that --interface ib0 allows: it has .*192.0.2.1 on eth0`},
		"one address for all": {"bare", `ip link delete docker0; export PFSTEST_INTERFACE=docker0`, `node n1 has no address of its own`},
	}, func(t *testing.T, c setUp) {
		result := onCluster(t, c.launcher, 2, c.script+"\n"+`"$pfstest" run; status=$?; all_go; exit $status`).Expect(report.ExitNothingChecked)
		if !regexp.MustCompile(`(?m)^pfstest: .*` + c.want).MatchString(result.Output) {
			t.Errorf("want %s in:\n%s", c.want, result.Output)
		}
	})
}

func TestFaultsInMidRunAreNamed(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "nft", "nftables")
	type fault struct {
		launcher, script string
		cause            report.Cause
		want             string
	}
	const link = `the link from (n1 to n2 at 192.0.2.2|n2 to n1 at 192.0.2.1) has carried nothing`
	together(t, map[string]fault{
		"node dies":              {"ssh", `kill -KILL $(processes n2)`, report.CauseNode, "node n2 is lost"},
		"launcher ends the rest": {"mpich", `kill -KILL $(processes n2)`, report.CauseNode, `node (n2 is lost|n\[.*\] is lost.*was seen to go first)`},
		"node is unplugged":      {"ssh", `ip link set n2 nomaster`, report.CauseNode, "node n2 is lost.*nothing from login has reached it at 192.0.2.2"},
		"node hears nothing":     {"ssh", dropOn("n2", "192.0.2.254") + `drop"`, report.CauseNode, "node n2 is lost.*nothing from login has reached it at 192.0.2.2"},
		"agent is stopped":       {"bare", `kill -STOP $(processes n2 -f role=agent)`, report.CauseNode, "node n2 is lost.*silent"},
		"packets are dropped":    {"bare", dropFromN2 + `drop"`, report.CauseLink, link},
		"long packets only":      {"bare", dropFromN2 + `ip length > 1000 drop"`, report.CauseLink, link},
		"route is removed":       {"bare", `on n1 ip route add unreachable 192.0.2.2`, report.CauseLink, link},
	}, func(t *testing.T, c fault) {
		result := onCluster(t, c.launcher, 3, "start --stall 12s --ranks-per-node 1\n"+c.script+"\nfinish").Expect(3)
		run := result.Report()
		all := slices.Concat(run.Specs, run.Problems)
		i := slices.IndexFunc(all, func(s report.Spec) bool { return s.Verdict == report.Hang })
		if i < 0 || all[i].Diagnosis.Cause != c.cause || !regexp.MustCompile(c.want).MatchString(all[i].Summary) {
			t.Errorf("want a hang with cause %s and %s:\n%s", c.cause, c.want, result.Output)
		}
	})
}

// The agents' own links stay whole here, so only the watch on the ranks' connections can name these faults.
func TestFaultsOnDirectConnectionsAreNamed(t *testing.T) {
	t.Parallel()
	testenv.NeedProgram(t, "nft", "nftables")
	// Only a direct connection carries so much. The limit on the rate keeps the write going until the fault.
	const begin = `for n in n1 n2; do tc qdisc add dev $n root tbf rate 20mbit burst 64kb latency 50ms; done
		"$pfstest" bench "$PFSTEST_DIR" --ports 50000-50001 --ranks 4 --piece 4KiB --size 32MiB --stall 3s --out out >/run/log 2>&1 &
		until port=$(on n1 ss -Htni | grep -B1 -E 'bytes_received:[0-9]{7}' | grep -oE -m1 '192.0.2.2]?:[0-9]+'); do kill -0 $! || finish; sleep 0.05; done
		port=${port##*:}
		on n1 ss -Htn | grep -vE ':5000[01]\b' && exit 7
		`
	const link = `the link from (n1 to n2 at 192.0.2.2|n2 to n1 at 192.0.2.1) `
	together(t, map[string]struct{ script, want string }{
		"cut":            {dropFromN2 + `tcp sport $port ip length > 1000 drop"`, link + "has carried nothing"},
		"reset":          {dropFromN2 + `tcp sport $port ip length > 1000 reject with tcp reset"`, link + "broke: connection reset"},
		"stopped client": {`kill -STOP $(processes n2 -f 'role=rank 3')`, `rank 3 \(pid \d+ on n2\) is stopped`},
		"stopped server": {`kill -STOP $(processes n2 -f 'role=rank 2')`, `rank 2 \(pid \d+ on n2\) is stopped`},
		"dead node":      {`kill -KILL $(processes n2)`, `node n2 is lost`},
	}, func(t *testing.T, c struct{ script, want string }) {
		if result := onCluster(t, "bare", 2, begin+c.script+"\nfinish").Expect(3); !regexp.MustCompile(c.want).MatchString(result.Output) {
			t.Errorf("want %s in:\n%s", c.want, result.Output)
		}
	})
}

func TestAWantOfDescriptorsIsNoFaultOfALink(t *testing.T) {
	t.Parallel()
	// The last file of the sweep needs new connections. The limit leaves the process only what it has open.
	const script = `tc qdisc add dev n1 root tbf rate 50mbit burst 64kb latency 50ms
		"$pfstest" bench "$PFSTEST_DIR" --ranks 6 --piece 4KiB --size 2MiB --trials 1 --sweep cb_nodes=1,1,6 --stall 5s >/run/log 2>&1 &
		until on n1 ss -Htni | grep -qE 'bytes_received:[0-9]{7}'; do kill -0 $! || finish; sleep 0.05; done
		pid=$(processes n2 -f '%s')
		prlimit --pid $pid --nofile=$(ls /proc/$pid/fd | wc -l)
		finish`
	together(t, map[string]string{"agent": fmt.Sprintf(script, "role=agent"), "rank": fmt.Sprintf(script, "role=rank 4")}, func(t *testing.T, script string) {
		if result := onCluster(t, "bare", 2, script).Expect(1, "ERROR", "ulimit -n", "another node"); strings.Contains(result.Output, "link") {
			t.Error(result.Output)
		}
	})
}

func TestAllGoWhenTheCoordinatorDoes(t *testing.T) {
	t.Parallel()
	cases := map[string]string{"silently": `bare kill -STOP $!; for n in n1 n2; do ip link set $n nomaster; done
		ours() { processes n1 -f role= || processes n2 -f role=; }`}
	for _, launcher := range launchers {
		cases[launcher] = launcher + ` kill -KILL $!`
	}
	together(t, cases, func(t *testing.T, c string) {
		launcher, script, _ := strings.Cut(c, " ")
		onCluster(t, launcher, 2, "start --ranks-per-node 1\nours || exit 7\n"+script+"\nall_go").Expect(0)
	})
}
