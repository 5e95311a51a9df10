// Package pattern makes test data in which every byte says what it is.
//
// A byte's high four bits are the pattern's number, so two patterns differ in
// every byte, and none holds a zero or the poison. The low four bits of an
// aligned 8-byte word together are a reversible hash of its offset, so
// misplaced data shows where it belongs.
package pattern

import "encoding/binary"

// MaxNumber is the highest pattern number.
const MaxNumber = 14

// Poison fills a buffer before a read, to show the bytes that the read left alone.
const Poison = 0xFD

// Pattern is the content of a whole file, at every offset. Number 0 is all zeros.
type Pattern struct {
	Key    uint64 // from the run's seed, so that an earlier run's data never passes
	Number int
}

const (
	lowNibbles = 0x0F0F0F0F
	eachByte   = 0x0101010101010101

	multiplierA, inverseA = 0x9E3779B1, 0x0E8B2F51
	multiplierB, inverseB = 0x85EBCA6B, 0xA5CB9243
)

// salt folds the key and the bits of a word's index that the hash has no room for.
func (p Pattern) salt(index uint64) uint32 {
	return uint32((p.Key + index>>32*0xC2B2AE3D27D4EB4F) * 0x9E3779B97F4A7C15 >> 32)
}

func (p Pattern) word(index uint64) uint64 {
	if p.Number == 0 {
		return 0
	}
	h := uint32(index) * multiplierA
	h = (h ^ h>>16 ^ p.salt(index)) * multiplierB
	return uint64(h&lowNibbles) | uint64(h>>4&lowNibbles)<<32 | uint64(p.Number)<<4*eachByte
}

// indexOf undoes word, given the index's high bits.
func (p Pattern) indexOf(word, high uint64) uint64 {
	h := (uint32(word)&lowNibbles|uint32(word>>32)&lowNibbles<<4)*inverseB ^ p.salt(high<<32)
	return high<<32 | uint64((h^h>>16)*inverseA)
}

// At is the byte at an offset.
func (p Pattern) At(offset int64) byte { return byte(p.word(uint64(offset)/8) >> (offset % 8 * 8)) }

// Fill writes into buf what the pattern holds from offset on.
func (p Pattern) Fill(buf []byte, offset int64) {
	for ; len(buf) > 0 && offset%8 != 0; buf, offset = buf[1:], offset+1 {
		buf[0] = p.At(offset)
	}
	for ; len(buf) >= 8; buf, offset = buf[8:], offset+8 {
		binary.LittleEndian.PutUint64(buf, p.word(uint64(offset)/8))
	}
	for i := range buf {
		buf[i] = p.At(offset + int64(i))
	}
}

// Matching is how many of data's first bytes are the pattern's from offset on.
func (p Pattern) Matching(data []byte, offset int64) int {
	for i := 0; i < len(data); i++ {
		if (offset+int64(i))%8 == 0 {
			for len(data)-i > 8 && binary.LittleEndian.Uint64(data[i:]) == p.word(uint64(offset+int64(i))/8) {
				i += 8
			}
		}
		if data[i] != p.At(offset+int64(i)) {
			return i
		}
	}
	return len(data)
}

// Claimed is the pattern of this key that a byte says it belongs to.
func (p Pattern) Claimed(b byte) Pattern { return Pattern{p.Key, min(int(b>>4), MaxNumber)} }
