package link

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"regexp"
	"strconv"
	"syscall"
)

// Ports is the value of --ports: the range that a firewall leaves open. The zero value allows any port.
type Ports struct{ First, Last uint16 }

// Set reads "50000-50100", also with the colon of iptables, or one port.
func (p *Ports) Set(text string) error {
	parts := regexp.MustCompile(`^\s*(\d+)\s*(?:(?:-|:|\.\.)\s*(\d+)\s*)?$`).FindStringSubmatch(text)
	if parts == nil {
		return errors.New("want a range of ports, such as 50000-50100")
	}
	if parts[2] == "" {
		parts[2] = parts[1]
	}
	first, errFirst := strconv.ParseUint(parts[1], 10, 16)
	last, errLast := strconv.ParseUint(parts[2], 10, 16)
	if errFirst != nil || errLast != nil || first == 0 || first > last {
		return errors.New("want a rising range of ports, from 1 to 65535")
	}
	*p = Ports{uint16(first), uint16(last)}
	return nil
}

func (p Ports) String() string {
	if p == (Ports{}) {
		return ""
	}
	return fmt.Sprintf("%d-%d", p.First, p.Last)
}

// Type names the value in a command's help.
func (Ports) Type() string { return "range" }

// Listen opens a free port of the range on every address.
func (p Ports) Listen() (listener *net.TCPListener, port uint16, err error) {
	count := int(p.Last-p.First) + 1
	start := rand.IntN(count) // so that runs which share a node seldom try the same ports
	config := net.ListenConfig{Control: avoidBBR}
	config.SetMultipathTCP(false) // its sockets take fewer options
	for i := range count {
		var opened net.Listener
		if opened, err = config.Listen(context.Background(), "tcp", fmt.Sprint(":", int(p.First)+(start+i)%count)); err == nil {
			return opened.(*net.TCPListener), opened.Addr().(*net.TCPAddr).AddrPort().Port(), nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) && !errors.Is(err, syscall.EACCES) {
			return nil, 0, err
		}
	}
	if p == (Ports{}) {
		return nil, 0, err
	}
	return nil, 0, fmt.Errorf("no port of --ports %s can be opened (%s)", p, Reason(err))
}
