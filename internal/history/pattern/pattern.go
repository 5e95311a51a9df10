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
	return lowBits(uint32(index)*multiplierA, p.salt(index)) | p.highBits()
}

func (p Pattern) highBits() uint64 { return uint64(p.Number) << 4 * eachByte }

func lowBits(h, salt uint32) uint64 {
	wide := uint64((h ^ h>>16 ^ salt) * multiplierB)
	return wide&lowNibbles | wide<<28&(lowNibbles<<32)
}

// words is how many whole words of so many bytes, from an aligned offset on, share its salt. Loops over them work that out once.
func words(length int, offset int64) int { return min(length/8, 1<<32-int(uint32(offset/8))) }

// indexOf undoes word, given the index's high bits.
func (p Pattern) indexOf(word, high uint64) uint64 {
	h := (uint32(word)&lowNibbles|uint32(word>>32)&lowNibbles<<4)*inverseB ^ p.salt(high<<32)
	return high<<32 | uint64((h^h>>16)*inverseA)
}

// At is the byte at an offset.
func (p Pattern) At(offset int64) byte { return byte(p.word(uint64(offset)/8) >> (offset % 8 * 8)) }

// Fill writes into buf what the pattern holds from offset on.
func (p Pattern) Fill(buf []byte, offset int64) {
	if p.Number == 0 {
		clear(buf)
		return
	}
	for ; len(buf) > 0 && offset%8 != 0; buf, offset = buf[1:], offset+1 {
		buf[0] = p.At(offset)
	}
	for len(buf) >= 8 {
		n, h, salt, high := 8*words(len(buf), offset), uint32(offset/8)*multiplierA, p.salt(uint64(offset)/8), p.highBits()
		for rest := buf[:n]; len(rest) >= 8; rest, h = rest[8:], h+multiplierA {
			binary.LittleEndian.PutUint64(rest, lowBits(h, salt)|high)
		}
		buf, offset = buf[n:], offset+int64(n)
	}
	for i := range buf {
		buf[i] = p.At(offset + int64(i))
	}
}

// Matching is how many of data's first bytes are the pattern's from offset on.
func (p Pattern) Matching(data []byte, offset int64) int {
	for i := 0; i < len(data); i++ {
		if (offset+int64(i))%8 == 0 {
			i += p.matchingWords(data[i:len(data)-1], offset+int64(i))
		}
		if data[i] != p.At(offset+int64(i)) {
			return i
		}
	}
	return len(data)
}

// matchingWords is Matching from an aligned offset, in whole words. It may stop early.
func (p Pattern) matchingWords(data []byte, offset int64) int {
	data = data[:8*words(len(data), offset)]
	rest, h, salt, high := data, uint32(offset/8)*multiplierA, p.salt(uint64(offset)/8), p.highBits()
	for p.Number == 0 && len(rest) >= 8 && binary.LittleEndian.Uint64(rest) == 0 {
		rest = rest[8:]
	}
	for ; p.Number != 0 && len(rest) >= 8 && binary.LittleEndian.Uint64(rest) == lowBits(h, salt)|high; h += multiplierA {
		rest = rest[8:]
	}
	return len(data) - len(rest)
}

// Claimed is the pattern of this key that a byte says it belongs to.
func (p Pattern) Claimed(b byte) Pattern { return Pattern{p.Key, min(int(b>>4), MaxNumber)} }
