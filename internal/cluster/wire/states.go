package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"sync"

	"github.com/pfstest/pfstest/internal/hang/diagnose"
)

// RankStates travel as a gob stream of their own, which begins with its types. Agents
// mostly send the same beginning, so the coordinator compiles one decoder and not one for each of thousands.
type RankStates []diagnose.RankState

var states = struct {
	sync.Mutex
	buffer   bytes.Buffer
	types    []byte
	encoder  *gob.Encoder
	decoders map[string]*gob.Decoder // by the types that they have read
}{decoders: map[string]*gob.Decoder{}}

// GobEncode writes the length of the types, the types, and then the value.
func (s RankStates) GobEncode() ([]byte, error) {
	states.Lock()
	defer states.Unlock()
	if states.buffer.Reset(); states.encoder == nil {
		states.encoder = gob.NewEncoder(&states.buffer)
		if err := states.encoder.Encode([]diagnose.RankState{}); err != nil {
			return nil, err
		}
		states.types = append(binary.LittleEndian.AppendUint32(nil, uint32(states.buffer.Len())), states.buffer.Bytes()...)
		states.buffer.Reset()
	}
	states.buffer.Write(states.types)
	err := states.encoder.Encode([]diagnose.RankState(s))
	return bytes.Clone(states.buffer.Bytes()), err
}

// GobDecode reads what GobEncode wrote.
func (s *RankStates) GobDecode(data []byte) error {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return io.ErrUnexpectedEOF
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	states.Lock()
	defer states.Unlock()
	states.buffer.Reset()
	var err error
	decoder := states.decoders[string(data[:end])]
	if decoder == nil {
		states.buffer.Write(data[4:end])
		decoder = gob.NewDecoder(&states.buffer)
		err = decoder.Decode(new([]diagnose.RankState))
		states.decoders[string(data[:end])] = decoder
	}
	states.buffer.Write(data[end:])
	return errors.Join(err, decoder.Decode((*[]diagnose.RankState)(s)))
}
