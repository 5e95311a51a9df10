// Withfault runs a command on two clients of the fault filesystem, as ci/bed does on a real one.
//
//	go run ./internal/testing/faultfs/withfault FAULT COMMAND [ARG...]
//
// FAULT is a name from the catalogue, or a fault in JSON. COMMAND finds the
// clients in $PFSTEST_DIR and $PFSTEST_PEER_DIR, and the server's pid in $FAULTFS_PID.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/pfstest/pfstest/internal/testing/faultfs"
)

func main() {
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "withfault:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: withfault FAULT COMMAND [ARG...]")
	}
	fault, known := faultfs.Named(args[0])
	if !known && json.Unmarshal([]byte(args[0]), &fault) != nil {
		return fmt.Errorf("%q is neither in the catalogue nor a fault in JSON", args[0])
	}
	home, err := os.MkdirTemp("", "faultfs-")
	if err != nil {
		return err
	}
	fs, err := faultfs.Mount(home, faultfs.Options{Clients: 2, Faults: []faultfs.Fault{fault}, OwnProcess: true})
	if err != nil {
		return err
	}
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Env = append(os.Environ(), "PFSTEST_DIR="+fs.Clients[0], "PFSTEST_PEER_DIR="+fs.Clients[1], fmt.Sprint("FAULTFS_PID=", fs.Pid()))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	ended := cmd.Run()
	if err := fs.Close(); err != nil {
		return err
	}
	return errors.Join(ended, os.RemoveAll(home))
}
