package yaml

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

// DecodeText returns a file as UTF-8 without a byte order mark. It reads UTF-8
// and, as Windows saves it, UTF-16 with a mark. Errors are of type *Error.
func DecodeText(data []byte) ([]byte, error) {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return fromUTF16(data[2:], binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if utf8.Valid(data) {
		return data, nil
	}
	for offset := 0; ; {
		c, size := utf8.DecodeRune(data[offset:])
		if c == utf8.RuneError && size == 1 {
			return nil, &Error{lineOf(data, offset), fmt.Sprintf("byte 0x%02x is not valid UTF-8; save the file as UTF-8", data[offset])}
		}
		offset += size
	}
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		c, size := rune(order.Uint16(data)), 2
		if utf16.IsSurrogate(c) {
			if len(data) < 4 {
				break
			}
			if c, size = utf16.DecodeRune(c, rune(order.Uint16(data[2:]))), 4; c == utf8.RuneError {
				break
			}
		}
		text, data = utf8.AppendRune(text, c), data[size:]
	}
	if len(data) > 0 {
		return nil, &Error{lineOf(text, len(text)), "the file is UTF-16 and holds half a character"}
	}
	return text, nil
}
