package trace

import "github.com/pfstest/pfstest/internal/config/cmdline"

// channel is a pipe, one way of a pair of sockets, or a semaphore.
type channel struct {
	sent, received int64
	// unread has the writes that no read has reached. all is what the end of a pipe, or a semaphore, tells.
	unread  []write
	all     knowledge
	writers []*process
	// holder has taken a semaphore, when it had made that many calls.
	holder    *process
	callsThen int64
}

type write struct {
	offset int64
	stamp
}

type channelKey struct {
	node string
	key  int64
}

func (c *checker) channel(p *process, key int64) *channel {
	k := channelKey{p.log.Node, key}
	if c.channels[k] == nil {
		c.channels[k] = &channel{}
	}
	return c.channels[k]
}

func (c *checker) onChannel(p *process, r *Record) {
	switch r.Op {
	case Pair:
		c.otherEnd[channelKey{p.log.Node, r.A}], c.otherEnd[channelKey{p.log.Node, r.B}] = r.B, r.A
	case Send:
		key, paired := c.otherEnd[channelKey{p.log.Node, r.A}]
		if !paired {
			key = r.A
		}
		ch := c.channel(p, key)
		if ch.all.learn(p.here()); r.B > 0 {
			ch.unread, ch.sent = append(ch.unread, write{ch.sent, p.stamp()}), ch.sent+r.B
			if n := len(ch.writers); n == 0 || ch.writers[n-1] != p {
				ch.writers = append(ch.writers, p)
			}
		}
	case Receive:
		ch := c.channel(p, r.A)
		for ch.received += r.B; len(ch.unread) > 0 && ch.unread[0].offset < ch.received; ch.unread = ch.unread[1:] {
			p.learn(ch.unread[0].stamp)
		}
		if r.B == 0 || ch.received > ch.sent { // A writer may not have been seen, or have closed by exiting.
			ch.received = min(ch.received, ch.sent)
			p.mayHaveWaited(byPipe)
		}
		if r.B == 0 {
			p.learn(ch.all.view())
			for _, writer := range ch.writers {
				if writer.ended {
					p.learn(writer.here())
				}
			}
			ch.writers = nil
		}
	case Semaphore:
		c.onSemaphore(p, r)
	case Unfollowed:
		if p.sharesMemory = p.sharesMemory || r.has(SharesMemory); r.has(Gives) {
			p.gives = append(p.gives, signal{p.time, r.A})
		}
		if r.has(Takes) {
			p.mayHaveWaited(r.A)
		}
	}
}

// onSemaphore tells a signal from a mutex, which its taker gives back. One that has guarded no call on the folder orders by chance, as a queue's does.
func (c *checker) onSemaphore(p *process, r *Record) {
	ch := c.channel(p, r.A)
	switch {
	case r.has(Takes):
		p.learn(ch.all.view())
		ch.holder, ch.callsThen = p, p.calls
		return
	case ch.holder == p && ch.callsThen == p.calls:
		p.gives = append(p.gives, signal{p.time, byMutex})
	default:
		ch.all.learn(p.here())
	}
	ch.holder = nil
}

// mpiJob is the ranks that one launcher has started.
type mpiJob struct {
	launcher *process
	size     int64
}

type mpiProcess struct {
	job mpiJob
	// made counts the collective calls of each group, and open has those that have not ended, by their numbers.
	made map[int64]int
	open map[int32]entered
	// inFile is the collective routine of MPI-IO that it is in.
	inFile *collective
	// sieves says that it has set a view or made a collective transfer, for which MPI-IO may touch more bytes than it is asked to.
	sieves bool
}

type entered struct {
	*collective
	flags Flags
}

type collective struct {
	key collectiveKey
	knowledge
	size, entered, left int64
	given               bool
}

type collectiveKey struct {
	job    mpiJob
	group  int64
	number int
}

type mailboxKey struct {
	job          mpiJob
	group, ranks int64
	tag          int32
}

type mailbox struct {
	sent []stamp
	// owed counts the receives whose sends have not been seen.
	owed int
}

// onMPI reports false for an event that must wait for one of another node, whose clock may be behind.
func (c *checker) onMPI(p *process, r *Record) (done bool) {
	m := &p.mpi
	switch r.Op {
	case MPIStart:
		launcher := p
		for r.B > 1 && launcher != nil && (launcher == p || !cmdline.IsLauncher(launcher.name())) {
			launcher = launcher.parent
		}
		*m, p.rank = mpiProcess{job: mpiJob{launcher, r.B}, made: map[int64]int{}, open: map[int32]entered{}}, int(r.A)
		c.ranksSeen[m.job]++
	case MPISend, MPIReceive:
		key := mailboxKey{m.job, r.A, r.B, r.FD}
		box := c.mailboxes[key]
		switch {
		case r.Op == MPISend && box.owed > 0:
			box.owed--
		case r.Op == MPISend:
			box.sent = append(box.sent, p.stamp())
		case len(box.sent) > 0:
			p.learn(box.sent[0])
			if !r.has(NoWait) {
				box.sent = box.sent[1:]
			}
		case !p.retried:
			return false
		default:
			if p.mayHaveWaited(byMPI); !r.has(NoWait) {
				box.owed++
			}
		}
		if c.mailboxes[key] = box; box.owed == 0 && len(box.sent) == 0 {
			delete(c.mailboxes, key)
		}
	case Enter:
		if m.made != nil { // It is not, in a child of a rank.
			c.enter(p, r)
		}
	case Leave:
		return c.leave(p, r)
	}
	return true
}

func (c *checker) enter(p *process, r *Record) {
	m := &p.mpi
	m.made[r.A]++
	key := collectiveKey{m.job, r.A, m.made[r.A]}
	call := c.collectives[key]
	if call == nil {
		call = &collective{key: key, size: r.B}
		c.collectives[key] = call
	}
	if call.entered++; r.has(Gives) {
		call.learn(p.here())
		call.given = true
	}
	if m.open[r.FD] = (entered{call, r.Flags}); r.has(InFile) {
		m.inFile, m.sieves = call, m.sieves || r.has(NotContiguous)
	}
}

// leave takes from a routine of MPI-IO only what had happened by then, since the standard does not make one wait for all ranks.
func (c *checker) leave(p *process, r *Record) (done bool) {
	call := p.mpi.open[r.FD]
	if call.collective == nil {
		return true
	}
	takes, fromAll := call.flags&Takes != 0, call.flags&Gives != 0
	if early := takes && call.flags&InFile == 0 && (!call.given || fromAll && call.entered < call.size); early && !p.retried {
		return false
	} else if early {
		p.mayHaveWaited(byMPI)
	}
	if takes {
		p.learn(call.view())
	}
	if call.left++; call.left == call.size {
		delete(c.collectives, call.key)
	}
	delete(p.mpi.open, r.FD)
	p.mpi.inFile = nil
	return true
}
