package tokens

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"fmt"
	"hash/maphash"
	"math"
	"sync"

	"github.com/pkoukk/tiktoken-go-loader/assets"
)

const (
	noRank    = math.MaxInt32
	slotCount = 1 << 19 // over twice the 200,000 tokens
)

// A vocabulary maps tokens to ranks in about 4 MB, where a Go map takes 30.
type vocabulary struct {
	seed  maphash.Seed
	text  string  // every token, in rank order
	ends  []int32 // token r is text[ends[r]:ends[r+1]]
	slots []int32 // open addressing; rank+1, or 0 when free
}

var o200k = sync.OnceValue(func() *vocabulary {
	v, err := load("o200k_base.tiktoken")
	if err != nil {
		panic(fmt.Sprintf("the embedded vocabulary is damaged: %v", err))
	}
	return v
})

func load(name string) (*vocabulary, error) {
	file, err := assets.Assets.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	v := &vocabulary{seed: maphash.MakeSeed(), ends: make([]int32, 1, 200_001), slots: make([]int32, slotCount)}
	text := make([]byte, 0, 1_500_000)
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		encoded, _, _ := bytes.Cut(lines.Bytes(), []byte(" "))
		start := len(text)
		text, err = base64.StdEncoding.AppendDecode(text, encoded)
		if err != nil {
			return nil, err
		}
		slot := maphash.Bytes(v.seed, text[start:]) % slotCount
		for v.slots[slot] != 0 {
			slot = (slot + 1) % slotCount
		}
		v.slots[slot] = int32(len(v.ends))
		v.ends = append(v.ends, int32(len(text)))
	}
	v.text = string(text)
	return v, lines.Err()
}

func (v *vocabulary) rank(token string) int32 {
	for slot := maphash.String(v.seed, token) % slotCount; v.slots[slot] != 0; slot = (slot + 1) % slotCount {
		if next := v.slots[slot]; v.text[v.ends[next-1]:v.ends[next]] == token {
			return next - 1
		}
	}
	return noRank
}
