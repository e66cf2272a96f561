package builtin

import (
	"cmp"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"brine/internal/jinja/py"
	"brine/internal/value"
)

func defineRandom(t py.Table) {
	t.DefFree("random", "", func(c py.Call) value.Value {
		if c.Len(c.Self) == 0 {
			return c.Missing("No random item, sequence was empty.")
		}
		return c.Item(c.Self, value.Int(c.Rand().IntN(c.Len(c.Self))))
	})
	t.Def("random_sample", "size, seed=None", func(c py.Call) value.Value { return sample(c, c.Int(0), c.Args[1]) })
	t.Def("random_shuffle", "seed=None", func(c py.Call) value.Value { return sample(c, c.Len(c.Self), c.Args[0]) })
	t.Def("random_hash rand_str", "hash_type=None", func(c py.Call) value.Value {
		if c.Index(c.Self) < 0 {
			py.Raise("%s() needs a size that is not negative", c.Name)
		}
		number := c.Rand().Uint64N(uint64(c.Index(c.Self)) + 1)
		return digest(newHash(c.NeedText(cmp.Or[value.Value](c.Args[0], value.Str("md5")))), strconv.AppendUint(nil, number, 10))
	})
	t.Def("random_str", "", func(c py.Call) value.Value {
		const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
		text := make([]byte, py.Times(c.Index(c.Self), 1))
		for i := range text {
			text[i] = alphabet[c.Rand().IntN(len(alphabet))]
		}
		return value.Str(text)
	})
	t.Def("gen_mac", "", func(c py.Call) value.Value {
		r := c.Rand()
		return value.Str(fmt.Sprintf("%s:%02X:%02X:%02X", c.Text(c.Self), r.IntN(256), r.IntN(256), r.IntN(256)))
	})
}

// sample is Python's random.sample, draw for draw, so that a seed gives Salt's order.
func sample(c py.Call, size int, seed value.Value) value.Value {
	pool := c.Items(c.Self)
	if size < 0 || size > len(pool) {
		py.Raise("Sample larger than population or is negative")
	}
	below := c.Rand().IntN
	if seed != nil {
		below = newTwister(seedKey(raw(c, seed))).below
	}
	small := 21.0
	if size > 5 {
		small += math.Pow(4, math.Ceil(math.Log(float64(size*3))/math.Log(4)))
	}
	picked, taken := value.NewList(), map[int]bool{}
	for len(picked.Items) < size {
		if float64(len(pool)) <= small {
			left := len(pool) - len(picked.Items)
			i := below(left)
			picked.Append(pool[i])
			pool[i] = pool[left-1]
		} else if i := below(len(pool)); !taken[i] {
			taken[i] = true
			picked.Append(pool[i])
		}
	}
	return picked
}

// seedKey is the key that Python makes of a seed, once Salt has replaced it with its SHA-512 in hex.
func seedKey(seed []byte) []uint32 {
	digest := sha512.Sum512(seed)
	text := hex.AppendEncode(nil, digest[:])
	digest = sha512.Sum512(text)
	var key []uint32
	for word := range slices.Chunk(append(text, digest[:]...), 4) {
		key = append(key, binary.BigEndian.Uint32(word))
	}
	slices.Reverse(key)
	return key
}
