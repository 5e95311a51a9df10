package direct

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Message is a server's side of what one client sends or receives in a round.
type Message interface {
	Client() int
	// Begin lists the message's memory, just before that is needed.
	Begin(Vector) Vector
	// End says that all of it has been sent or filled.
	End()
}

// served is a server's connection to one node.
type served struct {
	*conn
	direction direction
	queue     []queued
	header    header
	vector    Vector // holds rest
	rest      Vector
	begun     bool // rest is the first message's, and not only a header
	inRound   bool // the last of the queue is of the round that is being started
}

type queued struct {
	Message
	next uint32
	note int64
}

// Expect starts receiving a round's messages. The round before must be over.
func (s *Set) Expect(messages []Message) { s.start(receiving, messages, 0) }

// Offer starts sending a round's messages, after any that are under way. Their clients must be in ascending order.
func (s *Set) Offer(messages []Message, note int64) {
	s.start(sending, messages, note)
	for _, c := range s.busy {
		s.advance(c)
	}
	s.dropIdle()
}

func (s *Set) start(d direction, messages []Message, note int64) {
	for _, m := range messages {
		c := s.clients[s.nodeOf(m.Client())]
		if c.direction = d; len(c.queue) == 0 {
			s.busy = append(s.busy, c)
		} else if last := &c.queue[len(c.queue)-1]; c.inRound {
			last.next = ticketOf(m.Client())
		}
		c.queue, c.inRound = append(c.queue, queued{m, nobody, note}), true
	}
	for _, c := range s.busy {
		c.inRound = false
	}
}

// ServeUntil serves until done reports true. That must follow from the End of messages that are under way.
func (s *Set) ServeUntil(done func() bool) {
	for !done() {
		s.awaitSocket(nil, receiving)
	}
}

// advance moves as much of a connection's messages as it can without waiting.
func (s *Set) advance(c *served) {
	for len(c.queue) > 0 {
		if len(c.rest) == 0 {
			c.vector = c.vector[:0].Add(c.header[:])
			if first := c.queue[0]; c.direction == sending {
				c.header.set(first.Client(), first.next, first.note)
				c.vector, c.begun = first.Begin(c.vector), true
			}
			c.rest = c.vector
		}
		d := c.direction
		if d == sending && c.queue[0].next != nobody {
			d = sendingMore
		}
		if c.rest = s.move(c.conn, d, c.rest); len(c.rest) > 0 {
			return
		}
		if !c.begun { // a client's header: they send in any order
			i := slices.IndexFunc(c.queue, func(q queued) bool { return ticketOf(q.Client()) == c.header.ticket() })
			if i < 0 {
				s.end.lose(c.conn, unix.EPROTO)
			}
			c.queue[0], c.queue[i] = c.queue[i], c.queue[0]
			c.vector = c.queue[0].Begin(c.vector[:0])
			c.rest, c.begun = c.vector, true
			continue
		}
		c.queue[0].End()
		c.queue, c.begun = slices.Delete(c.queue, 0, 1), false
	}
}

func (s *Set) dropIdle() {
	s.busy = slices.DeleteFunc(s.busy, func(c *served) bool { return len(c.queue) == 0 })
}
