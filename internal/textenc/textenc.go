// Package textenc reads text as editors and Windows tools save it.
package textenc

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

// Decode returns data as UTF-8, without a byte order mark. Only UTF-16 is
// converted: any other byte stays as it is, valid or not.
func Decode(data []byte) string {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return string(data[3:])
	case len(data)%2 != 0:
		return string(data)
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return fromUTF16(data[2:], binary.BigEndian)
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if mostlyASCIIUnits(data, order) {
			return fromUTF16(data, order)
		}
	}
	return string(data)
}

// mostlyASCIIUnits recognises UTF-16 that has no byte order mark.
func mostlyASCIIUnits(data []byte, order binary.ByteOrder) bool {
	sample := data[:min(len(data), 4096)]
	ascii := 0
	for i := 0; i < len(sample); i += 2 {
		switch unit := order.Uint16(sample[i:]); {
		case unit == 0:
			return false
		case unit < 0x80:
			ascii++
		}
	}
	return ascii*4 > len(sample)
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
