package value

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
)

var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Pack encodes v as msgpack, as Python would. Only valid UTF-8 is written as
// str: one bad str makes Salt read a whole event as bytes.
func Pack(v Value) ([]byte, error) {
	const largestKept = 64 << 10
	out, _ := scratch.Get().(*bytes.Buffer)
	out.Reset()
	encoder := msgpack.GetEncoder()
	defer msgpack.PutEncoder(encoder)
	encoder.Reset(out)
	if err := pack(encoder, v, 0); err != nil {
		return nil, err
	}
	if out.Cap() > largestKept {
		return out.Bytes(), nil
	}
	defer scratch.Put(out)
	return bytes.Clone(out.Bytes()), nil
}

func pack(e *msgpack.Encoder, v Value, depth int) error {
	if depth > MaxDepth {
		return ErrTooDeep
	}
	switch v := v.(type) {
	case nil:
		return e.EncodeNil()
	case Bool:
		return e.EncodeBool(bool(v))
	case Int:
		return e.EncodeInt(int64(v))
	case BigInt:
		if v.IsUint64() {
			return e.EncodeUint(v.Uint64())
		}
		return e.EncodeString(v.String())
	case Float:
		return e.EncodeFloat64(float64(v))
	case Str:
		if utf8.ValidString(string(v)) {
			return e.EncodeString(string(v))
		}
		return pack(e, Bytes(v), depth)
	case Bytes:
		return packRaw(e, e.EncodeBytesLen(len(v)), string(v))
	case Ext:
		return packRaw(e, e.EncodeExtHeader(v.Type, len(v.Data)), v.Data)
	case Tuple:
		return packItems(e, v, depth)
	case *List:
		return packItems(e, v.Items, depth)
	case *Dict:
		return packDict(e, v, depth)
	}
	return fmt.Errorf("a value of type %s cannot be encoded", v.TypeName())
}

func packRaw(e *msgpack.Encoder, headerErr error, body string) error {
	if headerErr != nil {
		return headerErr
	}
	_, err := io.WriteString(e.Writer(), body)
	return err
}

func packItems(e *msgpack.Encoder, items []Value, depth int) error {
	if err := e.EncodeArrayLen(len(items)); err != nil {
		return err
	}
	for _, item := range items {
		if err := pack(e, item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func packDict(e *msgpack.Encoder, d *Dict, depth int) error {
	if err := e.EncodeMapLen(d.Len()); err != nil {
		return err
	}
	for key, item := range d.All() {
		if err := pack(e, key, depth+1); err != nil {
			return err
		}
		if err := pack(e, item, depth+1); err != nil {
			return err
		}
	}
	return nil
}
