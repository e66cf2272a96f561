package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Limits on one decoded value. Its size in bytes is bounded by whoever reads it in.
const (
	MaxDepth    = 256
	MaxElements = 4 << 20
)

// Errors for values over the limits.
var (
	ErrTooDeep  = fmt.Errorf("data is nested more than %d levels deep", MaxDepth)
	ErrTooLarge = errors.New("data holds too many elements")
)

// Unpack decodes msgpack from an event or a file, where bin is bytes.
func Unpack(data []byte) (Value, error) { return unpackAll(data, false, MaxElements) }

// UnpackLoose decodes msgpack from the network, where Salt makes no difference
// between str and bin: both are text if they are valid UTF-8.
func UnpackLoose(data []byte) (Value, error) { return unpackAll(data, true, MaxElements) }

// UnpackLooseUpTo is UnpackLoose with a lower limit on elements.
func UnpackLooseUpTo(data []byte, elements int) (Value, error) {
	return unpackAll(data, true, elements)
}

// UnpackDict is Unpack for data that must be a map.
func UnpackDict(data []byte) (*Dict, error) { return RequireDict(Unpack(data)) }

// RequireDict narrows the result of a decoder to a map.
func RequireDict(v Value, err error) (*Dict, error) {
	if err != nil {
		return nil, err
	}
	d, ok := v.(*Dict)
	if !ok {
		return nil, fmt.Errorf("expected a map, found %s", TypeName(v))
	}
	return d, nil
}

// unpacker walks msgpack itself, because the library's Unmarshal trusts
// declared lengths and recurses without limit.
type unpacker struct {
	data     []byte
	rest     *bytes.Reader
	decoder  *msgpack.Decoder
	loose    bool
	elements int // still allowed
}

func unpackAll(data []byte, loose bool, elements int) (Value, error) {
	u := unpacker{data: data, rest: bytes.NewReader(data), decoder: msgpack.GetDecoder(), loose: loose, elements: elements}
	defer msgpack.PutDecoder(u.decoder)
	u.decoder.Reset(u.rest)
	v, err := u.value(0)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil && u.rest.Len() > 0 {
		err = fmt.Errorf("%d bytes follow the value", u.rest.Len())
	}
	if err != nil {
		return nil, fmt.Errorf("bad msgpack: %w", err)
	}
	return v, nil
}

func (u *unpacker) value(depth int) (Value, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	code, err := u.decoder.PeekCode()
	if err != nil {
		return nil, err
	}
	switch {
	case code == msgpcode.Nil:
		return nil, u.decoder.DecodeNil()
	case code == msgpcode.True, code == msgpcode.False:
		b, err := u.decoder.DecodeBool()
		return Bool(b), err
	case code == msgpcode.Float, code == msgpcode.Double:
		f, err := u.decoder.DecodeFloat64()
		return Float(f), err
	case code == msgpcode.Uint64:
		n, err := u.decoder.DecodeUint64()
		return FromBig(new(big.Int).SetUint64(n)), err
	case msgpcode.IsString(code), msgpcode.IsBin(code):
		raw, err := u.take(u.decoder.DecodeBytesLen())
		if msgpcode.IsBin(code) && !u.loose {
			return Bytes(raw), err
		}
		return FromRaw(raw), err
	case msgpcode.IsExt(code):
		kind, size, err := u.decoder.DecodeExtHeader()
		raw, err := u.take(size, err)
		return Ext{Type: kind, Data: raw}, err
	case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
		return u.list(depth)
	case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
		return u.dict(depth)
	}
	n, err := u.decoder.DecodeInt64()
	return Int(n), err
}

func (u *unpacker) take(size int, err error) (string, error) {
	if err != nil {
		return "", err
	}
	if size < 0 || size > u.rest.Len() {
		return "", io.ErrUnexpectedEOF
	}
	start := len(u.data) - u.rest.Len()
	_, err = u.rest.Seek(int64(size), io.SeekCurrent)
	return string(u.data[start : start+size]), err
}

// count admits a declared number of elements, each of which needs at least a byte.
func (u *unpacker) count(n int, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	if n < 0 || n > u.rest.Len() {
		return 0, io.ErrUnexpectedEOF
	}
	if u.elements -= n; u.elements < 0 {
		return 0, ErrTooLarge
	}
	return n, nil
}

func (u *unpacker) list(depth int) (Value, error) {
	n, err := u.count(u.decoder.DecodeArrayLen())
	if err != nil {
		return nil, err
	}
	items := make([]Value, 0, min(n, 64))
	for range n {
		item, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return &List{Items: items}, nil
}

func (u *unpacker) dict(depth int) (Value, error) {
	n, err := u.count(u.decoder.DecodeMapLen())
	if err != nil {
		return nil, err
	}
	d := &Dict{entries: make([]entry, 0, min(n, 64))}
	for range n {
		key, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		if list, ok := key.(*List); ok {
			key = Tuple(list.Items)
		}
		if err := CheckKey(key); err != nil {
			return nil, err
		}
		item, err := u.value(depth + 1)
		if err != nil {
			return nil, err
		}
		d.SetKey(key, item)
	}
	return d, nil
}
