package watch

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pfstest/pfstest/internal/cluster/link"
	"github.com/pfstest/pfstest/internal/cluster/wire"
	"github.com/pfstest/pfstest/internal/hang/diagnose"
	"github.com/pfstest/pfstest/internal/hang/native"
	"github.com/pfstest/pfstest/internal/hang/procinfo"
	"github.com/pfstest/pfstest/internal/history/trace"
	"github.com/pfstest/pfstest/internal/watch/observe"
	"github.com/pfstest/pfstest/internal/watch/recorder"
	"github.com/pfstest/pfstest/internal/words"
	"github.com/pfstest/pfstest/report"
)

// wrapper is the watchdog's side of a rank that runs under watch-rank.
type wrapper struct {
	observe.Hello
	conn    *wire.Conn
	answers chan observe.Evidence
	closed  chan struct{}
	job     *job // nil if no launcher of it was seen
	heard   atomic.Pointer[time.Time]
	goodbye atomic.Pointer[observe.Goodbye]
	// log is whole once it has a Node. It may be read when closed is.
	log trace.Log
}

// listen accepts wrappers, and returns the value of ContactVariable by which they find it.
func (s *suite) listen(choice link.Choice, ports link.Ports) (string, error) {
	if err := choice.Check(); err != nil {
		return "", fmt.Errorf("--interface: %w", err)
	}
	addresses, err := link.Addresses()
	if err != nil {
		return "", err
	}
	if addresses = choice.Among(addresses); len(addresses) == 0 {
		return "", errors.New("this node has no address for ranks to call: check --interface, or on one node leave out " + observe.RankCommand)
	}
	listener, endpoints, err := link.Offer(addresses, ports)
	if err != nil {
		return "", err
	}
	secret := link.NewSecret()
	go secret.Serve(listener, link.Coordinator, func(conn *net.TCPConn) { s.serve(wire.NewConn(conn)) }, nil)
	return string(secret) + "," + strings.Join(endpoints, ","), nil
}

func (s *suite) serve(conn *wire.Conn) {
	defer conn.Close()
	rank := &wrapper{conn: conn, answers: make(chan observe.Evidence, 1), closed: make(chan struct{})}
	defer close(rank.closed)
	send := func(p observe.Poll) { s.note(s.root, rank.job, p) }
	for {
		message, err := conn.Receive()
		if err != nil {
			return
		}
		rank.heard.Store(new(time.Now()))
		switch m := message.(type) {
		case observe.Hello:
			rank.Hello = m
			s.addWrapper(rank)
			conn.Send(observe.Welcome{Interval: s.interval, Node: observe.NodeName(), Trace: s.traceOrder})
			send(observe.Poll{Moved: true})
		case observe.Poll:
			send(m)
		case observe.Time:
			conn.Send(observe.Time{Now: recorder.Now()})
		case observe.TracePart:
			m.Log.Data = append(slices.Grow(rank.log.Data, m.Size-len(rank.log.Data)), m.Log.Data...)
			rank.log = m.Log
			send(observe.Poll{Moved: true})
		case observe.Evidence:
			select {
			case rank.answers <- m:
			default:
			}
		case observe.Goodbye:
			rank.goodbye.Store(&m)
			send(observe.Poll{Moved: true})
			return
		}
	}
}

// addWrapper finds a rank's job: one that lacks that rank, and if possible one whose launcher names the rank's program.
func (s *suite) addWrapper(rank *wrapper) {
	s.survey() // The launcher may be newer than the last survey.
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := func(j *job) bool {
		return j != nil && slices.Equal(j.line[max(len(j.line)-len(rank.Command), 0):], rank.Command)
	}
	for _, j := range s.live {
		taken := slices.ContainsFunc(s.wrappers, func(other *wrapper) bool { return other.job == j && other.ID.Rank == rank.ID.Rank })
		if j.isCommand || !taken && (rank.job == nil || fits(j) && !fits(rank.job)) {
			rank.job = j
		}
	}
	s.wrappers = append(s.wrappers, rank)
}

type wrappers []*wrapper

func (s *suite) allWrappers() wrappers {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.wrappers)
}

func (s *suite) wrappersOf(j *job) wrappers {
	return slices.DeleteFunc(s.allWrappers(), func(rank *wrapper) bool { return rank.job != j })
}

// inspect asks each wrapper about its rank, and adds the answers to the program.
func (ranks wrappers) inspect(ask observe.Inspection, s *diagnose.Program) {
	for _, rank := range ranks {
		select {
		case <-rank.answers: // came too late for the last one
		default:
		}
		rank.conn.Send(ask)
	}
	deadline := time.Now().Add(2 * observe.ToolLimit)
	for _, rank := range ranks {
		found, exited := rank.await(deadline, max(s.Stall*3/4, leastSilence))
		if s.Processes = append(s.Processes, found...); exited {
			s.Finished = append(s.Finished, rank.ID.Rank)
		} else {
			s.Wrapped = true
		}
	}
}

// leastSilence is longer than any poll that a wrapper makes.
const leastSilence = 5 * time.Second

func (rank *wrapper) await(deadline time.Time, tolerated time.Duration) (found []diagnose.Process, exited bool) {
	missing := diagnose.Process{ID: rank.ID, Node: rank.Node, PID: rank.PID, Name: observe.RankCommand, Condition: native.Silent}
	for {
		select {
		case answer := <-rank.answers:
			return answer.Processes, false
		case <-time.After(10 * time.Millisecond):
		}
		switch {
		case rank.goodbye.Load() != nil:
			return nil, true
		case time.Since(*rank.heard.Load()) > tolerated:
			return []diagnose.Process{missing}, false
		case time.Now().After(deadline):
			missing.Condition = native.Unreadable
			return []diagnose.Process{missing}, false
		}
	}
}

// end has each wrapper kill its rank, and says what may be left.
func (ranks wrappers) end() (left []report.Survivors) {
	for _, rank := range ranks {
		rank.conn.Send(observe.Finish{})
	}
	procinfo.Within(2*observe.KillTimeout, func() bool {
		for _, rank := range ranks {
			<-rank.closed
		}
		return true
	})
	for _, rank := range ranks {
		select {
		case <-rank.closed:
			if goodbye := rank.goodbye.Load(); goodbye != nil && len(goodbye.Left) > 0 {
				left = append(left, report.Survivors{Node: rank.Node, PIDs: words.Ranges(goodbye.Left)})
			}
		default: // It has not answered the order to end.
			left = append(left, report.Survivors{Node: rank.Node, PIDs: fmt.Sprint(rank.PID)})
		}
	}
	return left
}
