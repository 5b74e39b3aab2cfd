package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// A tiny model knows only single bytes, and ignores its prompt. Of the tokens that it may choose, it always takes the one that it likes best.

const (
	modelWidth  = 64
	firstByte   = 3 // after the tokens for unknown text, the start and the end
	vocabulary  = firstByte + 256
	endOfText   = 2
	tinyContext = 16 << 10
)

// The kinds of value in a GGUF file.
const (
	ggufUint32 uint32 = 4 + iota
	ggufInt32
	ggufFloat32
	ggufBool
	ggufString
	ggufArray
)

type ggufWriter struct{ bytes.Buffer }

func (w *ggufWriter) put(values ...any) {
	for _, value := range values {
		if text, isText := value.(string); isText {
			w.put(uint64(len(text)))
			w.WriteString(text)
			continue
		}
		_ = binary.Write(w, binary.LittleEndian, value) // each has a fixed size
	}
}

// tinyModel gives a GGUF file of a model that likes to end, and after that some bytes in their order.
func tinyModel(liked string) []byte {
	names, kinds := []any{"<unk>", "<s>", "</s>"}, []int32{2, 3, 3}
	for b := range 256 {
		names, kinds = append(names, fmt.Sprintf("<0x%02X>", b)), append(kinds, 6)
	}
	facts := [][]any{
		{"general.architecture", ggufString, "llama"}, {"general.file_type", ggufUint32, uint32(0)},
		{"llama.context_length", ggufUint32, uint32(tinyContext)}, {"llama.embedding_length", ggufUint32, uint32(modelWidth)},
		{"llama.block_count", ggufUint32, uint32(1)}, {"llama.feed_forward_length", ggufUint32, uint32(modelWidth)},
		{"llama.attention.head_count", ggufUint32, uint32(1)}, {"llama.attention.head_count_kv", ggufUint32, uint32(1)},
		{"llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(1e-5)},
		{"tokenizer.ggml.model", ggufString, "llama"}, {"tokenizer.ggml.add_space_prefix", ggufBool, false},
		{"tokenizer.chat_template", ggufString, "{% for message in messages %}{{ message.content }}{% endfor %}"},
		append([]any{"tokenizer.ggml.tokens", ggufArray, ggufString, uint64(vocabulary)}, names...),
		{"tokenizer.ggml.token_type", ggufArray, ggufInt32, uint64(vocabulary), kinds},
		{"tokenizer.ggml.scores", ggufArray, ggufFloat32, uint64(vocabulary), make([]float32, vocabulary)},
	}
	// Every token has the same embedding and the block adds nothing, so only the output's rows decide.
	output := make([]float32, vocabulary*modelWidth)
	const step = 100
	output[endOfText*modelWidth] = float32(step * (len(liked) + 1))
	for rank, b := range []byte(liked) {
		output[(firstByte+int(b))*modelWidth] = float32(step * (len(liked) - rank))
	}
	ones := func(rows int) []float32 { return slices.Repeat([]float32{1}, rows*modelWidth) }
	tensors := map[string][]float32{
		"token_embd": ones(vocabulary), "output": output, "output_norm": ones(1), "blk.0.attn_norm": ones(1), "blk.0.ffn_norm": ones(1),
	}
	for name := range strings.FieldsSeq("attn_q attn_k attn_v attn_output ffn_gate ffn_up ffn_down") {
		tensors["blk.0."+name] = make([]float32, modelWidth*modelWidth)
	}

	var file, weights ggufWriter
	const version, alignment, asFloat32 = uint32(3), 32, uint32(0)
	file.put([]byte("GGUF"), version, uint64(len(tensors)), uint64(len(facts)))
	file.put(slices.Concat(facts...)...)
	for name, values := range tensors {
		shape := []uint64{modelWidth}
		if rows := len(values) / modelWidth; rows > 1 {
			shape = append(shape, uint64(rows))
		}
		file.put(name+".weight", uint32(len(shape)), shape, asFloat32, uint64(weights.Len()))
		weights.put(values)
	}
	return slices.Concat(file.Bytes(), make([]byte, -file.Len()&(alignment-1)), weights.Bytes())
}
