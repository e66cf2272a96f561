package builtin

import "math/bits"

const twisterSize = 624

// twister is the Mersenne Twister MT19937, seeded as Python seeds it.
type twister struct {
	state [twisterSize]uint32
	next  int
}

func newTwister(key []uint32) *twister {
	t := &twister{}
	s := &t.state
	s[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + uint32(i)
	}
	i := 1
	mix := func(factor, offset uint32) {
		s[i] = (s[i] ^ (s[i-1]^s[i-1]>>30)*factor) + offset
		if i++; i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	for round := range twisterSize {
		j := round % len(key)
		mix(1664525, key[j]+uint32(j))
	}
	for range twisterSize - 1 {
		mix(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) uint32() uint32 {
	s, i := &t.state, t.next
	t.next = (i + 1) % twisterSize
	y := s[i]&(1<<31) | s[t.next]&(1<<31-1)
	s[i] = s[(i+397)%twisterSize] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below returns a number under limit, which must be positive and fit 31 bits.
func (t *twister) below(limit int) int {
	for {
		if n := int(t.uint32() >> (32 - bits.Len(uint(limit)))); n < limit {
			return n
		}
	}
}
