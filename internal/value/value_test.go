package value

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"testing"
)

func TestPythonsMsgpackSurvivesByteForByte(t *testing.T) {
	// From msgpack.packb: ordered and mixed keys, bin, an ext, the largest uint64, a float, a tuple as a key.
	packed, _ := hex.DecodeString("87a17a0101a36f6e65a162c402ff00a165d54e6162a175cfffffffffffffffffa166cb3ff8000000000000920102c0")
	v, err := Unpack(packed)
	want := `{'z': 1, 1: 'one', 'b': b'\xff\x00', 'e': ExtType(code=78, data=b'ab'), 'u': 18446744073709551615, 'f': 1.5, (1, 2): None}`
	if err != nil || Repr(v) != want {
		t.Fatalf("got %s, %v", Repr(v), err)
	}
	if again, err := Pack(v); err != nil || !bytes.Equal(again, packed) {
		t.Errorf("packed again as %x, %v", again, err)
	}
}

func TestTextAndBytesOnTheNetworkAndOnTheBus(t *testing.T) {
	packed := []byte("\x93\xc4\x02ok\xa1\xff\xa2ok") // bin that is text, str that is not, str that is
	onBus, _ := Unpack(packed)
	onNetwork, _ := UnpackLoose(packed)
	if got := Repr(onBus) + Repr(onNetwork); got != `[b'ok', b'\xff', 'ok']['ok', b'\xff', 'ok']` {
		t.Errorf("got %s", got)
	}
	if got, _ := Pack(Str("\xff")); string(got) != "\xc4\x01\xff" {
		t.Errorf("text that is not UTF-8 was packed as %x", got)
	}
}

func TestHostileMsgpackIsRefused(t *testing.T) {
	for input, want := range map[string]error{
		"\xdd\xff\xff\xff\xff":     io.ErrUnexpectedEOF,
		"\xdf\xff\xff\xff\xff":     io.ErrUnexpectedEOF,
		"\xc6\xff\xff\xff\xff":     io.ErrUnexpectedEOF,
		"\xc9\xff\xff\xff\xff\x01": io.ErrUnexpectedEOF,
		"":                         io.ErrUnexpectedEOF,
		string(bytes.Repeat([]byte{0x91}, 10<<20)):           ErrTooDeep,
		"\xdd\x00\x50\x00\x00" + string(make([]byte, 5<<20)): ErrTooLarge,
	} {
		if _, err := Unpack([]byte(input)); !errors.Is(err, want) {
			t.Errorf("%.8x: got %v, want %v", input, err, want)
		}
	}
	for _, input := range []string{"\xc1", "\x01\x02", "\x81\x80\x01"} {
		if v, err := Unpack([]byte(input)); err == nil {
			t.Errorf("%x was read as %s", input, Repr(v))
		}
	}
	loop := NewList()
	loop.Append(loop)
	if _, err := Pack(loop); !errors.Is(err, ErrTooDeep) || Repr(loop) != "[[...]]" {
		t.Errorf("a list inside itself: %v, %s", err, Repr(loop))
	}
}

func TestDictAgreesWithAMapAcrossItsIndexThreshold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	d, model := NewDict(), map[string]Int{}
	for step := range 5000 {
		key := fmt.Sprint(random.IntN(2 * scanLimit))
		if random.IntN(2) == 0 {
			d.Delete(key)
			delete(model, key)
		} else {
			d.Set(key, Int(step))
			model[key] = Int(step)
		}
		for key, want := range model {
			if d.Get(key) != want || d.Len() != len(model) {
				t.Fatalf("step %d: %s, want %v", step, Repr(d), model)
			}
		}
	}
}

func TestEqualityAndDigests(t *testing.T) {
	d := NewDict().SetKey(Int(1), Str("a")).SetKey(Float(1), Str("b")).SetKey(Bool(true), Str("c")).SetKey(Str("1"), nil).SetKey(Bytes("1"), nil)
	if got := Repr(d); got != "{1: 'c', '1': None, b'1': None}" {
		t.Errorf("keys that Python holds equal: %s", got)
	}
	ab, ba := NewDict().Set("a", Int(1)).Set("b", nil), NewDict().Set("b", nil).Set("a", Int(1))
	if !Equal(ab, ba) || Digest(ab) != Digest(ba) || Equal(NewList(), Tuple{}) || !Equal(Int(1), Bool(true)) {
		t.Error("Equal differs from Python, or a digest depends on order")
	}
	digests := map[string]Value{}
	for _, v := range []Value{nil, Str("None"), Int(1), Bool(true), Float(1), Str("1"), Bytes("1"), NewList(), NewDict(), ab, FromStrings([]string{"a", "b"}), FromStrings([]string{"ab"})} {
		if other, taken := digests[Digest(v)]; taken {
			t.Errorf("%s and %s share a digest", Repr(v), Repr(other))
		}
		digests[Digest(v)] = v
	}
}

func TestReprIsPythons(t *testing.T) {
	got := Repr(Tuple{Str("it's"), Str("a\"'\n\x1b\u00e9\u200b"), Float(1e16), Float(1e-5), Float(100), Float(math.Inf(-1)), Tuple{nil}})
	if want := `("it's", 'a"\'\n\x1bé\u200b', 1e+16, 1e-05, 100.0, -inf, (None,))`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
