package textenc

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	for _, text := range []string{"plain\r\n", "é 日本 😀", "\xff\xc3 odd", "a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := Decode([]byte("\ufeff" + text)); got != text {
			t.Errorf("after a BOM: %q", got)
		}
		if got := Decode([]byte("x" + text)); got != "x"+text && !strings.Contains(text, "\x00") {
			t.Errorf("8-bit text became %q", got)
		}
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			for _, lead := range []string{"\ufeff", strings.Repeat("ascii ", len(text)+1)} {
				var data []byte
				for _, unit := range utf16.Encode([]rune(lead + text)) {
					data = order.AppendUint16(data, unit)
				}
				if got := Decode(data); got != strings.TrimPrefix(lead, "\ufeff")+text {
					t.Errorf("%v: %q", order, got)
				}
			}
		}
	})
}
