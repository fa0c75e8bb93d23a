package mpilib

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"io"
	"iter"

	"perch/inspect/internal/binary/cpu"
)

// memory reads another process within a budget, so that no damaged pointer or
// count can make a read slow or large.
type memory struct {
	from   io.ReaderAt
	budget int
}

const (
	readBudget = 1 << 30
	readCost   = 512 // a system call costs about as much as copying this
	maxRead    = 128 << 20
	wordSize   = cpu.WordSize
)

func newMemory(from io.ReaderAt) *memory { return &memory{from, readBudget} }

// read returns nil unless all of the bytes can be read.
func (m *memory) read(address uint64, size int) block {
	if address == 0 || size <= 0 || size > maxRead || m.budget < 0 {
		return nil
	}
	m.budget -= size + readCost
	b := make(block, size)
	if !cpu.Read(m.from, b, address) {
		return nil
	}
	return b
}

func (m *memory) word(address uint64) uint64 { return m.read(address, wordSize).word(0) }

// A block is a copy of some memory. What lies outside it reads as zero.
type block []byte

func (b block) slice(offset, size int) block {
	if offset < 0 || size < 0 || offset+size > len(b) {
		return nil
	}
	return b[offset : offset+size]
}

func (b block) unsigned(offset, size int) uint64 {
	var word [wordSize]byte
	copy(word[:], b.slice(offset, size))
	return binary.LittleEndian.Uint64(word[:])
}

func (b block) word(offset int) uint64 { return b.unsigned(offset, wordSize) }

func (b block) int(offset int) int { return int(int32(b.unsigned(offset, 4))) }

func (b block) text(offset, size int) string {
	text, _, _ := bytes.Cut(b.slice(offset, size), []byte{0})
	return string(text)
}

// pointers yields the words that could be addresses of objects, with their offsets.
func (b block) pointers() iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		for offset := 0; offset+wordSize <= len(b); offset += wordSize {
			w := binary.LittleEndian.Uint64(b[offset:])
			if isPointer(w) && !yield(offset, w) {
				return
			}
		}
	}
}

func isPointer(word uint64) bool {
	const lowest, highest = 1 << 16, 1 << 52
	return word >= lowest && word < highest && word%wordSize == 0
}

func digest(blocks ...block) uint64 {
	h := fnv.New64a()
	for _, b := range blocks {
		h.Write(b)
	}
	return h.Sum64()
}

// ring returns the items of a circular list. Each link, like the head, holds
// the address of the next one at the given offset.
func (m *memory) ring(head uint64, next int) ([]uint64, error) {
	var items []uint64
	for item := m.word(head + uint64(next)); item != head; item = m.word(item + uint64(next)) {
		if item == 0 {
			return nil, ErrChanged
		}
		if items = append(items, item); len(items) > MaxRequests {
			return nil, errTooMany
		}
	}
	return items, nil
}
